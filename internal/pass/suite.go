package pass

import (
	"context"
	"slices"

	"github.com/tcb-dev/tcb/internal/pass/compile"
)

// Suite is a job that is ready for many runs of opt or llc, whose command lines come from tests.
type Suite struct {
	Catalogue
	Built compile.Result
	// BuildDir holds what a project's build system has generated.
	BuildDir string

	job     *Job
	watcher string
}

// PrepareSuite builds all of the source, and lists its passes.
func (j *Job) PrepareSuite(ctx context.Context) (s Suite, err error) {
	s.job = j
	j.prepareProbe()
	watcher := ahead(j, j.watcher)
	if s.Built, _, err = j.Compile(ctx, j.Session.Host.UI, nil); err != nil {
		return s, err
	}
	if s.Catalogue, err = j.Discover(ctx, s.Built, nil); err != nil {
		return s, err
	}
	if err := s.clash(); err != nil {
		return s, err
	}
	if s.watcher, err = watcher(); err != nil {
		return s, err
	}
	s.BuildDir, err = compile.LinkBack(j.View(), s.Built.Libraries)
	return s, err
}

// Watch returns a plan's command line, changed so that the program records in a file which of the plan's passes it runs.
// Once the program has ended, outcomes reads that record.
func (s Suite) Watch(plan Plan, file string) (command []string, outcomes func() []Outcome, err error) {
	outcomes, err = s.job.startWatch(plan, file, true)
	command = slices.Concat([]string{"/usr/bin/env", "TCB_WATCH=" + file, plan.Program}, loadFirst(plan.Program, slices.Clone(plan.Args), s.watcher))
	return command, outcomes, err
}

// PipelineNames lists the passes that a value of -passes names, and reports whether it holds a standard pipeline such as default<O2>.
// A value with bad syntax names none.
func PipelineNames(value string) (named []string, standard bool) {
	pipeline, _ := parsePipeline([]string{value})
	return namedPasses(pipeline), slices.ContainsFunc(names(pipeline), standardPipeline.MatchString)
}
