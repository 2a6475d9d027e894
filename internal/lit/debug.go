package lit

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/pass/input"
)

// debug runs a command of the first failed test in a debugger, as tcb pass debug would.
func (r *runner) debug(ctx context.Context, suite Suite) error {
	failed := slices.DeleteFunc(slices.Clone(suite.Tests), func(test Result) bool { return !test.Status.Failed() })
	if len(failed) == 0 {
		r.ui.Note("no test fails, so there is nothing to debug; to stop in the pass all the same, use: tcb pass debug SOURCE INPUT")
		return nil
	}
	for _, test := range failed {
		if c, ok := r.suspect(test); ok {
			r.ui.Note("debugging %s", test.Name)
			if err := r.adopt(ctx, c); err != nil {
				return err
			}
			return r.job.Debug(ctx, r.Stop)
		}
	}
	return fmt.Errorf("cannot debug %s: it failed before opt or llc ran one of your passes; correct what its output shows, or use: tcb pass debug SOURCE INPUT", failed[0].Name)
}

// suspect returns a test's last command that runs one of the user's passes. lit ends a test at the RUN line that fails.
func (r *runner) suspect(test Result) (call, bool) {
	for _, c := range slices.Backward(r.wrappers.callsOf(test.id)) {
		if c.refusal != nil || c.isClang() || len(c.plan.Passes) == 0 && !c.plan.unwatched {
			continue
		}
		// A command gets no input if the one before it in a pipeline has crashed.
		if piped, _ := r.view.ReadFile(c.stdin, nil); len(piped) > 0 || inputIndex(c, r.wrappers.exists) >= 0 {
			return c, true
		}
	}
	return call{}, false
}

// adopt makes a test's command the job's request.
func (r *runner) adopt(ctx context.Context, c call) error {
	path, args := c.stdin, c.args
	if i := inputIndex(c, r.wrappers.exists); i >= 0 {
		path, args = r.view.Resolve(c.abs(args[i])), slices.Delete(slices.Clone(args), i, i+1)
	}
	// The job tells machine IR by its suffix.
	if languages, _ := takeValues(args, "x"); slices.Contains(languages, "mir") && filepath.Ext(path) != ".mir" {
		content, err := r.view.ReadFile(path, nil)
		if err != nil {
			return err
		}
		path = workDir + "/input.mir"
		if err := r.view.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	major := r.wrappers.facts.Major()
	var catalogue pass.Catalogue
	if c.program == "opt" && c.plan.manager == discover.Legacy {
		var err error
		if catalogue, err = r.job.Discover(ctx, r.built.Built, selectionOf(c.program, major, args).flags); err != nil {
			return err
		}
	}
	r.job.Input = input.Input{Units: []input.Unit{{Path: path}}}
	r.job.Manager = c.plan.manager
	r.job.Passes, r.job.Args = splitPasses(c.program, major, args, func(flag string) bool {
		_, builtin := catalogue.Builtin[discover.Legacy][flag]
		return builtin || slices.ContainsFunc(c.plan.Passes, func(own pass.Planned) bool { return own.Name == flag })
	})
	return nil
}

// splitPasses turns a command's arguments into values of --pass, in their order, and the arguments that follow "--".
// It leaves out those that the job supplies itself. isPass tells a legacy pass from an option.
func splitPasses(program string, major int, args []string, isPass func(flag string) bool) (passes, rest []string) {
	_, args = takeValues(args, "load", "load-pass-plugin", "o", "x")
	passes, args = takeValues(args, pipelineOptions(program, major)...)
	byFlags := program == "opt" && len(passes) == 0
	for _, arg := range args {
		switch name := pass.OptionName(arg); {
		case arg == "-" || slices.Contains([]string{"S", "disable-output", "enable-new-pm"}, name):
		case byFlags && name == "std-link-opts":
			passes = append(passes, "lto<O2>")
		case byFlags && !strings.Contains(arg, "=") && (standardFlag.MatchString(name) || isPass(name)):
			passes = append(passes, name)
		default:
			rest = append(rest, arg)
		}
	}
	return passes, rest
}
