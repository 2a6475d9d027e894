package project

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/abi"
	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/input"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// Pass is the [pass] table.
type Pass struct {
	Source, Pass, Define, CXXFlag, CFlag, Load, Args, Break []string
	// Input is a string, or a list of them.
	Input                  any
	Function, Debugger, In string
	Sanitize               bool
	Test                   []string
	// Link and ProgramArgs are for the program that the input becomes.
	Link        []string
	ProgramArgs []string `toml:"program-args"`
}

func (t Pass) inputs() (names []string, ok bool) {
	values, isList := t.Input.([]any)
	if !isList && t.Input != nil && t.Input != "" {
		values = []any{t.Input}
	}
	for _, value := range values {
		name, isText := value.(string)
		if !isText {
			return nil, false
		}
		names = append(names, name)
	}
	return names, true
}

// PassFlags are the arguments and flags of the pass commands. Each command binds those that it takes.
type PassFlags struct {
	SessionFlags
	// Positional is SOURCE... and, for a command that runs the pass, INPUT. Args follow "--".
	Positional, Args                                 []string
	Define, CXXFlag, CFlag, Input, Load, Pass, Break []string
	In, Function, Debugger, Created, Erased          string
	Commands                                         []string
	Batch, Sanitize, Crash                           bool
}

// PassJob is a pass command, resolved.
type PassJob struct {
	Session
	Request pass.Request
	Stop    pass.Stop

	// file is the tcb.toml whose [pass] table applies, if any does.
	file File
}

// PassBuild resolves a command that only compiles.
func (p *Project) PassBuild(flags PassFlags, display *ui.Display) (job PassJob, err error) {
	var file File
	if len(flags.Positional) == 0 {
		if file, err = p.File(); err != nil {
			return job, err
		}
	}
	if err := p.passSource(&job.Request, flags, flags.Positional, file); err != nil {
		return job, err
	}
	switch source := job.Request.Source; source.Kind {
	case compile.None:
		return job, Usage("give the pass's source, or name it in tcb.toml, which tcb init writes")
	case compile.Plugin:
		return job, Usage("%s is built already; check it with: tcb pass check %[1]s", compile.Nearby(p.Dir, source.Paths[0]))
	}
	job.Session, err = p.Session(flags.SessionFlags, display)
	return job, err
}

// PassRun resolves a command that runs a pass. The [pass] table describes the file's own source, so it does not apply to another.
func (p *Project) PassRun(flags PassFlags, display *ui.Display) (job PassJob, err error) {
	var file File
	if len(flags.Positional) < 2 {
		if file, err = p.File(); err != nil {
			return job, err
		}
	}
	table, r := file.Pass, &job.Request
	inputs, ok := table.inputs()
	if !ok {
		return job, Usage("%s: input takes a string in quotes, or a list of them", file.Path)
	}
	var sources []string
	inputs = file.AbsAll(inputs)
	listed := inputs
	if last := len(flags.Positional) - 1; last >= 0 {
		sources, inputs, listed, table.Function = flags.Positional[:last], flags.Positional[last:], nil, ""
	}
	inputs = slices.Concat(inputs, flags.Input)
	r.Args, r.GivenArgs, r.Passes, r.In = flags.Args, flags.Args, flags.Pass, cmp.Or(flags.In, table.In)
	r.Sanitize, job.file = flags.Sanitize || table.Sanitize, file
	if err := p.passArgs(r, file); err != nil {
		return job, err
	}
	r.TakePipeline()
	// LLVM's own passes need no source, also in a project that has one.
	r.BuiltinOnly = len(sources) == 0 && (len(r.Passes) > 0 || len(table.Source) == 0)
	r.Passes = Or(r.Passes, table.Pass)
	if err := p.checkListed(file, slices.Concat(listed, file.AbsAll(table.Load))); err != nil {
		return job, err
	}
	if len(inputs) == 0 || len(sources)+len(table.Source)+len(r.Passes) == 0 {
		return job, Usage("give the pass's source and then the input, or name them in tcb.toml, which tcb init writes; for a pass of LLVM's, give the input and --pass NAME")
	}
	if err := p.passSource(r, flags, sources, file); err != nil {
		return job, err
	}
	if r.Input, err = input.Find(p.Dir, inputs); err != nil {
		return job, err
	}
	if err := p.passInput(r, flags, file); err != nil {
		return job, err
	}
	if job.Stop, err = passStop(flags, table); err != nil {
		return job, err
	}
	job.Session, err = p.Session(flags.SessionFlags, display)
	return job, err
}

// compilerFlags returns the given flags or else the file's, with absolute paths, and what a session must mount for them.
func (p *Project) compilerFlags(given, listed []string, file File) (flags, reads []string, err error) {
	if len(given) > 0 {
		flags, reads = compile.ResolveFlags(p.Dir, given)
		return flags, reads, nil
	}
	flags, reads = compile.ResolveFlags(file.Dir(), listed)
	return flags, reads, p.checkListed(file, reads)
}

// checkListed applies the rules of the file's mounts to the paths that its other keys make visible.
func (p *Project) checkListed(file File, paths []string) error {
	for _, path := range paths {
		resolved, missing := filepath.EvalSymlinks(path)
		if missing != nil {
			continue
		}
		if err := (mount{path: resolved}).checkListed(p.Root, path); err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return nil
}

func (p *Project) passSource(r *pass.Request, flags PassFlags, names []string, file File) (err error) {
	if err := p.checkListed(file, file.AbsAll(file.Pass.Source)); err != nil {
		return err
	}
	if r.Source, err = compile.FindSource(p.Dir, Or(names, file.AbsAll(file.Pass.Source))); err != nil {
		return err
	}
	r.Source.Defines = Or(flags.Define, file.Pass.Define)
	if r.Source.Flags, r.BuildReads, err = p.compilerFlags(flags.CXXFlag, file.Pass.CXXFlag, file); err != nil {
		return err
	}
	switch changed := len(r.Source.Defines)+len(r.Source.Flags) > 0; {
	case r.Source.Kind == compile.Plugin && changed:
		return Usage("%s is built already, so -D and --cxxflag cannot change it", compile.Nearby(p.Dir, r.Source.Paths[0]))
	case r.Source.Kind == compile.None && changed:
		return Usage("-D and --cxxflag are for a pass's source, and there is none; the flags of a C input go in --cflag")
	case r.Source.Kind == compile.Files:
		return nil
	}
	var named []string
	for _, define := range r.Source.Defines {
		name, value, ok := strings.Cut(define, "=")
		if !ok || name == "" || strings.HasPrefix(name, "-") {
			return Usage("for a project, -D takes NAME=VALUE, not %q", define)
		}
		// A value may be a path, or hold flags that name some.
		words := strings.FieldsFunc(value, func(r rune) bool { return r == ' ' || r == ';' })
		_, reads := compile.ResolveFlags(r.Source.Paths[0], append([]string{value}, words...))
		named = append(named, reads...)
	}
	r.BuildReads = append(r.BuildReads, named...)
	if len(flags.Define) == 0 {
		return p.checkListed(file, named)
	}
	return nil
}

func (p *Project) passInput(r *pass.Request, flags PassFlags, file File) (err error) {
	var reads []string
	if r.Input.Flags, reads, err = p.compilerFlags(flags.CFlag, file.Pass.CFlag, file); err != nil {
		return err
	}
	r.RunReads = append(r.RunReads, reads...)
	switch {
	case !slices.Contains([]string{"", "opt", "clang", "llc"}, r.In):
		return Usage("--in takes opt, clang or llc, not %q", r.In)
	case r.In == "clang" && (!r.Input.NeedsClang() || len(r.Input.Units) > 1):
		return Usage("--in clang takes one C or C++ file as the input")
	case len(flags.CFlag) > 0 && !r.Input.NeedsClang():
		return Usage("--cflag is for a C or C++ input, and this input is IR already")
	}
	for _, name := range Or(flags.Load, file.AbsAll(file.Pass.Load)) {
		path, _, err := compile.FindFile(p.Dir, name)
		if err != nil {
			return err
		}
		r.Loads = append(r.Loads, path)
	}
	built := r.Loads
	if r.Source.Kind == compile.Plugin {
		built = slices.Concat(built, r.Source.Paths)
	}
	_, err = ReadPlugins(built)
	return err
}

// ReadPlugins refuses what cannot be a plugin, with no engine.
func ReadPlugins(paths []string) (plugins []*abi.Plugin, err error) {
	for _, path := range paths {
		plugin, err := abi.ReadPlugin(abi.Host{}, path)
		if err != nil {
			return nil, err
		}
		plugins = append(plugins, plugin)
	}
	return plugins, nil
}

// passArgs takes the file's arguments if the command line has none, and finds the files and directories that they name.
// The file's may be written only inside the project.
func (p *Project) passArgs(r *pass.Request, file File) error {
	listed := len(r.Args) == 0
	if listed {
		r.Args = file.argsFrom(p.Dir)
	}
	for _, path := range session.NamedFiles(p.Dir, r.Args) {
		resolved, missing := filepath.EvalSymlinks(path)
		if !listed || session.Within(cmp.Or(resolved, path), p.Root) {
			r.Named = append(r.Named, path)
		} else if missing == nil {
			r.RunReads = append(r.RunReads, path)
		}
	}
	for _, arg := range r.Args {
		_, value, _ := strings.Cut(arg, "=")
		for _, path := range session.FilesAmong(p.Dir, []string{arg, value, strings.TrimPrefix(arg, "-I")}) {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				r.RunReads = append(r.RunReads, path)
			}
		}
	}
	if listed {
		return p.checkListed(file, r.RunReads)
	}
	return nil
}

// argsFrom returns the file's arguments as they hold in another directory. A path in them is the value of -o, or exists.
func (f File) argsFrom(dir string) []string {
	args := slices.Clone(f.Pass.Args)
	for i, arg := range args {
		prefix, value := "", arg
		if name, rest, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			prefix, value = name+"=", rest
		} else if rest, ok := strings.CutPrefix(arg, "-I"); ok {
			prefix, value = "-I", rest
		}
		_, missing := os.Stat(f.Abs(value))
		isOutput := prefix == "-o=" || i > 0 && args[i-1] == "-o"
		if dir != f.Dir() && value != "-" && (isOutput || missing == nil && (prefix == "-I" || strings.ContainsAny(value, "./"))) {
			args[i] = prefix + f.Abs(value)
		}
	}
	return args
}

func passStop(flags PassFlags, table Pass) (stop pass.Stop, err error) {
	stop = pass.Stop{Debugger: cmp.Or(flags.Debugger, table.Debugger, "gdb"), Function: cmp.Or(flags.Function, table.Function), Commands: flags.Commands, Batch: flags.Batch}
	if pass.Debuggers[stop.Debugger] == nil {
		return stop, Usage("--debugger takes gdb or lldb, not %q", stop.Debugger)
	}
	switch stop.AtCrash = flags.Crash; {
	case flags.Created != "":
		stop.Event, stop.Value = "created", flags.Created
	case flags.Erased != "":
		stop.Event, stop.Value = "erased", flags.Erased
	case flags.Crash:
		stop.Function = ""
	default:
		if stop.Breaks, err = debugger.ParseBreakpoints(Or(flags.Break, table.Break)); err != nil {
			return stop, UsageError{err}
		}
	}
	if stop.Value != "" && !strings.ContainsAny(stop.Value[:1], "%@") {
		stop.Value = "%" + stop.Value
	}
	if len(stop.Value) == 1 {
		return stop, Usage("--%s takes the name of a value, such as %%sum, %%5 or @table", stop.Event)
	}
	return stop, nil
}

// Open finds the job's toolchain and starts its session. Unless there is an error, the caller must defer the job's CloseInto.
func (j PassJob) Open(ctx context.Context, u *ui.UI, debugging bool) (*pass.Job, error) {
	needs := Needs{Debugger: debugging}
	if j.Request.Input.NeedsClang() {
		needs.Tools = []string{"clang"}
	}
	s, image, err := j.Toolchain.Open(ctx, u.Display, needs)
	if err != nil {
		return nil, err
	}
	j.Request.Named = slices.Concat(j.Request.Named, session.NamedFiles(j.Dir, j.Stop.Commands))
	job, err := pass.Open(ctx, Host(s, u), j.Spec(image), j.Request)
	if err != nil {
		s.Close()
		return nil, err
	}
	job.AfterClose = s.Close
	job.Lender = func(ctx context.Context) (images.Image, error) {
		major := image.Manifest.Major()
		if release, _ := toolchains.Find(major); !release.Packaged {
			return images.Image{}, fmt.Errorf("a C or C++ input needs a clang %d, which %s lacks and Debian does not package; give IR, or build a toolchain that borrows one with: tcb build llvm --version %[1]d --debug",
				major, image.Manifest.ShortName())
		}
		return s.Choose(ctx, "llvm-"+strconv.Itoa(major)+"-packaged", nil)
	}
	return job, nil
}
