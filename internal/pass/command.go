package pass

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/google/shlex"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/pass/input"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// outputOptions are those by which the user says where a program's result goes.
var outputOptions = []string{"S", "o", "disable-output", "analyze"}

// arguments returns all arguments of the plan's program, and shows them. The result goes to a file if that is not empty, and is
// otherwise discarded unless the user's arguments ask for it.
func (j *Job) arguments(ctx context.Context, u *ui.UI, p Prepared, file string) ([]string, error) {
	var output []string
	asked := firstOption(p.args, outputOptions...) != ""
	switch {
	case file != "" && p.Program == images.Clang:
		return nil, errors.New("this needs the IR that opt or llc leaves, and the plugin runs in clang")
	case file != "" && asked:
		return nil, errors.New("tcb takes the output of opt or llc for itself here; leave out -S, -o and -disable-output")
	case file != "" && p.Program == images.Opt && filepath.Ext(file) != ".bc":
		output = []string{"-S", "-o", file}
	case file != "":
		output = []string{"-o", file}
	case !asked && p.Program == images.Opt:
		output = []string{"-disable-output"}
	case !asked && !slices.ContainsFunc(p.args, func(arg string) bool { return p.Program == images.Clang && strings.HasPrefix(arg, "-o") }):
		output = []string{"-o", os.DevNull}
	case firstOption(p.args, "S") != "" && p.Program != images.Opt && firstOption(p.args, "o") == "":
		output = []string{"-o", "-"}
	}
	args := slices.Concat(p.Args, p.args, output, []string{p.Module.Path})
	if slices.Contains(p.Args, legacyLTO) {
		library, err := discover.Library(ctx, j.memo, j.facts(), ownScripts, "lto_pipeline")
		if err != nil {
			return nil, err
		}
		args = append([]string{"-load", library}, args...)
	}
	switch p.Program {
	case images.LLC:
		args = slices.DeleteFunc(args, func(arg string) bool { return arg == "-S" })
	case images.Clang:
		if len(j.Input.Units) != 1 || !j.Input.NeedsClang() {
			return nil, errors.New("this plugin runs in clang, so its input is one C or C++ file")
		}
		if !j.facts().Has("clang") {
			return nil, fmt.Errorf("%s has no clang of its own; use a packaged toolchain, or add one with: tcb build llvm --version %d --debug --with clang",
				j.Session.Image.Manifest.ShortName(), j.facts().Major())
		}
		args = slices.Concat(p.Args, j.Input.Flags, p.args, output, []string{"-c", compile.Nearby(j.Session.Dir, j.Input.Units[0].Path)})
	}
	u.Note("%s", shellescape.QuoteCommand(append([]string{filepath.Base(p.Program)}, args...)))
	if p.Program == images.Clang {
		return j.frontendArgs(ctx, args)
	}
	return args, nil
}

// loadFirst has a program load a library of tcb's before the plugins. clang's first argument is -cc1.
func loadFirst(program string, args []string, library string) []string {
	if program == images.Clang {
		return slices.Insert(args, 1, "-load", library)
	}
	return slices.Insert(args, 0, "-load", library)
}

// frontendArgs returns the -cc1 arguments that clang's driver would run. The driver may fork for
// them, and then no breakpoint in it is hit.
func (j *Job) frontendArgs(ctx context.Context, args []string) ([]string, error) {
	out, err := j.Session.Output(ctx, append([]string{images.Clang, "-###"}, args...)...)
	if err == nil && !strings.Contains(out, ": error: ") {
		for line := range strings.Lines(out) {
			if words, _ := shlex.Split(line); len(words) > 1 && words[1] == "-cc1" {
				return words[1:], nil
			}
		}
	}
	return nil, fmt.Errorf("clang does not take these arguments:\n%s", strings.TrimSpace(out))
}

// lowering returns the arguments with which llc compiles the input up to the point where a machine pass runs: after instruction
// selection, unless the user's name another with -stop-after or -stop-before. That one is the last.
func lowering(args []string) (flags, rest []string) {
	stop, args := takeOptions(args, "stop-after", "stop-before")
	if stop == nil {
		stop = []string{"-stop-after=finalize-isel"}
	}
	machine, _ := takeOptions(args, "mtriple", "march", "mcpu", "mattr", "relocation-model", "code-model")
	for _, arg := range args {
		if standardPipeline.MatchString(OptionName(arg)) {
			machine = append(machine, arg)
		}
	}
	return append(machine, stop...), args
}

// WithInput returns a prepared job that runs on another file of IR.
func (j *Job) WithInput(ctx context.Context, u *ui.UI, p Prepared, path string) (Prepared, error) {
	p.Module.Path, p.IR = path, path
	if p.Program != images.LLC || p.Module.IsMachineIR() {
		return p, nil
	}
	p.Module.Path = input.Dir + "/input.mir"
	command := slices.Concat([]string{"llc"}, p.Lowering, []string{path, "-o", p.Module.Path})
	u.Note("%s", shellescape.QuoteCommand(command))
	err := j.Session.Call(ctx, session.Command{Args: command, Stdout: u.Err, Stderr: u.Err})
	return p, compile.Explain(err, "llc cannot compile the input to machine IR")
}

// Quiet returns the job without the arguments that say where its result goes.
func (p Prepared) Quiet() Prepared {
	_, p.args = takeOptions(p.args, "o")
	p.args = slices.DeleteFunc(p.args, func(arg string) bool {
		return slices.Contains(outputOptions, OptionName(arg)) && OptionName(arg) != "analyze" || p.Program == images.Clang && strings.HasPrefix(arg, "-o")
	})
	return p
}

// PassArguments are those that name the passes, and the user's other than for the result. They load no plugin.
func (p Prepared) PassArguments() []string {
	_, args := takeOptions(p.Args, "load", "load-pass-plugin")
	return append(args, p.Quiet().args...)
}

// HasOption reports whether the user's arguments have an option.
func (p Prepared) HasOption(name string) bool { return firstOption(p.args, name) != "" }
