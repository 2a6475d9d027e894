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
		return nil, errors.New("--diff compares IR before and after opt or llc, and this plugin runs in clang")
	case file != "" && asked:
		return nil, errors.New("--diff takes the output of opt or llc for itself; leave out -S, -o and -disable-output")
	case file != "" && p.Program == images.Opt:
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

// toMachineIR has llc compile the input up to the point where a machine pass runs: after instruction selection, unless the
// arguments name another with -stop-after or -stop-before. It returns the other arguments.
func (j *Job) toMachineIR(ctx context.Context, u *ui.UI, module input.Module, args []string) (input.Module, []string, error) {
	stop, args := takeOptions(args, "stop-after", "stop-before")
	if module.IsMachineIR() {
		return module, args, nil
	}
	if stop == nil {
		stop = []string{"-stop-after=finalize-isel"}
	}
	machine, _ := takeOptions(args, "mtriple", "march", "mcpu", "mattr", "relocation-model", "code-model")
	for _, arg := range args {
		if standardPipeline.MatchString(optionName(arg)) {
			machine = append(machine, arg)
		}
	}
	const path = input.Dir + "/input.mir"
	command := slices.Concat([]string{"llc"}, machine, stop, []string{module.Path, "-o", path})
	u.Note("%s", shellescape.QuoteCommand(command))
	err := j.Session.Call(ctx, session.Command{Args: command, Stdout: u.Err, Stderr: u.Err})
	module.Path = path
	return module, args, compile.Explain(err, "llc cannot compile the input to machine IR")
}
