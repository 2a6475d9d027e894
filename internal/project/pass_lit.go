package project

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tcb-dev/tcb/internal/lit"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// TestFlags are the arguments and flags of tcb pass test. Toolchains takes the place of Toolchain.
type TestFlags struct {
	PassFlags
	Toolchains    []string
	Update, Debug bool
	Timeout       time.Duration
}

// testFolders are the usual names of a project's directory of tests.
var testFolders = []string{"test", "tests"}

// PassTest resolves tcb pass test. The [pass] table applies only if the arguments name no source.
func (p *Project) PassTest(flags TestFlags, u *ui.UI) (r lit.Request, err error) {
	if err := flags.check(); err != nil {
		return r, err
	}
	var file File
	sources, names := p.splitTestArgs(flags.Positional)
	if len(sources) == 0 {
		if file, err = p.File(); err != nil {
			return r, err
		}
		if len(file.Pass.Source) == 0 {
			return r, Usage("give the pass's source and then the tests, as in: tcb pass test count.cpp test; or name the source in tcb.toml, which tcb init writes")
		}
	}
	if err := p.checkListed(file, file.AbsAll(slices.Concat(file.Pass.Test, file.Pass.Load))); err != nil {
		return r, err
	}
	var job PassJob
	if err := p.passSource(&job.Request, flags.PassFlags, sources, file); err != nil {
		return r, err
	}
	// A test compiles its own input, so the file's flags for that do not apply.
	file.Pass.CFlag = nil
	if err := p.passInput(&job.Request, flags.PassFlags, file); err != nil {
		return r, err
	}
	if names = Or(names, file.AbsAll(file.Pass.Test)); len(names) == 0 {
		names = p.defaultTests(job.Request.Source, file)
	}
	for _, name := range names {
		path, _, err := compile.FindFile(p.Dir, name)
		if err != nil {
			return r, err
		}
		r.Paths = append(r.Paths, path)
	}
	job.Request.RunReads = append(job.Request.RunReads, session.WithNeighbours(r.Paths...)...)
	// The file's function is one of the file's input.
	file.Pass.Function = ""
	if job.Stop, err = passStop(flags.PassFlags, file.Pass); err != nil {
		return r, err
	}
	r.Update, r.Debug, r.Timeout, r.Stop = flags.Update, flags.Debug, flags.Timeout, job.Stop
	r.Toolchains, err = p.testToolchains(job, flags, u)
	return r, err
}

func (f TestFlags) check() error {
	switch {
	case f.Timeout < 0:
		return Usage("--timeout takes a duration such as 30s, or 0 for no limit, not %v", f.Timeout)
	case slices.Contains(f.Toolchains, ""):
		return Usage("--toolchain takes the name of an image; see: tcb ls")
	case f.Debug && len(f.Toolchains) > 1:
		return Usage("--debug takes one toolchain; give only the --toolchain on which the test fails")
	case !f.Debug && (f.Batch || f.Debugger != "" || f.Function != "" || len(f.Commands)+len(f.Break) > 0):
		return Usage("-x, --batch, --debugger, --function and --break are for the debugger; add --debug")
	}
	return nil
}

// splitTestArgs tells SOURCE from the PATHs. Several C++ files may make one source, and tcb.toml's source may be left out.
func (p *Project) splitTestArgs(args []string) (sources, paths []string) {
	count := 0
	for count < len(args) && compile.IsCXX(args[count]) && !lit.IsTest(p.Abs(args[count])) {
		count++
	}
	if count > 0 || len(args) == 0 {
		return args[:count], args[count:]
	}
	source, err := compile.FindSource(p.Dir, args[:1])
	isTest := lit.IsTest(p.Abs(args[0]))
	isPath := err != nil && isTest
	if len(p.file.Pass.Source) > 0 || p.fileErr != nil {
		// A directory of tests may have a CMakeLists.txt too.
		isPath = err != nil || isTest || slices.Contains(testFolders, filepath.Base(source.Paths[0])) && source.Paths[0] != p.Root
	}
	if isPath {
		return nil, args
	}
	return args[:1], args[1:]
}

// defaultTests returns the project's directories of tests, or else the whole project.
func (p *Project) defaultTests(source compile.Source, file File) (paths []string) {
	whole, beside := p.Dir, filepath.Dir(source.Paths[0])
	if file.Path != "" {
		whole = p.Root
	}
	if source.Kind == compile.CMake || source.Kind == compile.Make {
		beside = source.Paths[0]
		if file.Path == "" {
			whole = beside
		}
	}
	for _, dir := range []string{beside, whole} {
		for _, name := range testFolders {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
		if len(paths) > 0 {
			return paths
		}
	}
	return []string{whole}
}

func (p *Project) testToolchains(job PassJob, flags TestFlags, u *ui.UI) (all []lit.Toolchain, err error) {
	names := Or(flags.Toolchains, []string{""})
	flags.Toolchain = names[0]
	if job.Session, err = p.Session(flags.SessionFlags, u.Display); err != nil {
		return nil, err
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			continue
		}
		own := job
		if name != "" {
			own.Toolchain.Name = name
		}
		all = append(all, lit.Toolchain{Name: own.Toolchain.Name, Open: func(ctx context.Context) (*pass.Job, error) { return own.Open(ctx, u, flags.Debug) }})
	}
	return all, nil
}
