package pass

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/abi"
	"github.com/tcb-dev/tcb/internal/session"
)

// Job is a pass to run on an input.
type Job struct {
	Source Source
	Input  Input
	// Built is the plugin, where the source is one.
	Built *abi.Plugin
	// IR is the input as another toolchain's clang compiled it.
	IR      []byte
	Passes  []string
	OptArgs []string
	// InClang has clang run the pass as it compiles the input. OptArgs are then clang's.
	InClang bool
}

// Reads lists what the job's session must see.
func (j Job) Reads() []string { return append(slices.Clone(j.Source.Paths), j.Input.Path) }

// hasOption reports whether opt is given an option, in any spelling.
func (j Job) hasOption(names ...string) bool {
	return slices.ContainsFunc(j.OptArgs, func(arg string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		return strings.HasPrefix(arg, "-") && slices.Contains(names, name)
	})
}

// invocation is a job made ready.
type invocation struct {
	plan
	request request
	answer  answer
	// optArgs are all of opt's arguments.
	optArgs []string
}

// ready builds the pass and derives opt's arguments. output are those that say where the IR goes, if the user's do not.
func (j Job) ready(ctx context.Context, s *session.Session, debug bool, output ...string) (invocation, error) {
	manifest := s.Image.Manifest
	if !manifest.Assertions && j.hasOption("debug", "debug-only") {
		return invocation{}, fmt.Errorf("%s was built without assertions, so its opt has no -debug or -debug-only; a source build has them: tcb build llvm --version %d --debug",
			manifest.ShortName(), manifest.Major())
	}
	if j.Built != nil {
		verdict, err := Check(ctx, s, j.Built)
		if err != nil {
			return invocation{}, err
		}
		if !verdict.Compatible {
			return invocation{}, refusal(s, j.Built.Path, verdict)
		}
	}
	inv := invocation{request: request{Source: j.Source, Input: nearby(s.Dir, j.Input.Path), InputForm: "ir", Passes: j.Passes, Debug: debug}}
	var stdin io.Reader
	if j.IR != nil {
		inv.request.InputForm, stdin = "compiled", bytes.NewReader(j.IR)
	} else if j.Input.NeedsClang {
		inv.request.InputForm = "source"
	}
	a, err := prepare(ctx, s, inv.request, stdin)
	if err != nil {
		return inv, err
	}
	inv.answer = a
	if j.InClang {
		if inv.plan, err = planInClang(manifest.Facts, a.Plugins); err == nil {
			inv.optArgs, err = frontendArgs(ctx, s, slices.Concat(inv.args, []string{"-O2", "-c", inv.request.Input, "-o", "/dev/null"}, j.OptArgs))
		}
		return inv, err
	}
	if inv.plan, err = makePlan(manifest.Facts, a.Plugins, j.Passes, len(j.OptArgs) > 0); err != nil {
		return inv, err
	}
	if j.hasOption("S", "o", "disable-output", "analyze") && slices.Equal(output, noOutput) {
		output = nil
	}
	inv.optArgs = slices.Concat(inv.args, j.OptArgs, output, []string{a.Input.Path})

	if len(a.Input.Functions) == 0 && !inv.moduleOnly {
		s.Host.UI.Note("%s defines no function for the pass to work on", inv.request.Input)
	}
	if inv.hooked {
		s.Host.UI.Note("the plugin names no pass and hooks the standard pipeline, so that is run, at O2")
	}
	if inv.skipsOptnone && len(a.Input.Optnone) > 0 {
		s.Host.UI.Note("the pass skips these functions, which are marked optnone: %s; give the C source as the input, or compile it with -Xclang -disable-O0-optnone", some(a.Input.Optnone))
	}
	s.Host.UI.Note("%s", shellescape.QuoteCommand(append([]string{"opt"}, inv.optArgs...)))
	return inv, nil
}

var noOutput = []string{"-disable-output"}

// nearby writes a path as the user would.
func nearby(dir, path string) string {
	relative, err := filepath.Rel(dir, path)
	switch {
	case err != nil || !filepath.IsLocal(relative):
		return path
	case strings.HasPrefix(relative, "-") || strings.HasPrefix(relative, "@"):
		return "./" + relative
	}
	return relative
}

func some(names []string) string {
	const shown = 20
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// Run runs the pass. With diff it prints what changed in the IR.
func (j Job) Run(ctx context.Context, s *session.Session, diff bool) error {
	const before, after = session.Scratch + "/before.ll", session.Scratch + "/after.ll"
	output := noOutput
	if diff {
		if j.hasOption("S", "o", "disable-output") {
			return errors.New("--diff takes opt's output for itself; leave out -S, -o and -disable-output")
		}
		output = []string{"-S", "-o", after}
	}
	inv, err := j.ready(ctx, s, false, output...)
	if err != nil {
		return err
	}
	if err := attach(ctx, s, append([]string{images.Opt}, inv.optArgs...)); err != nil || !diff {
		return err
	}
	switch err := attach(ctx, s, []string{"diff", "-u", "-F", "^define", "--label", "before", "--label", "after", before, after}); {
	case err == nil:
		s.Host.UI.Note("the pass changed nothing")
	case !errors.Is(err, session.ExitStatus(1)):
		return err
	}
	return nil
}

func attach(ctx context.Context, s *session.Session, args []string) error {
	return s.Call(ctx, session.Command{Args: args, Stdout: s.Host.UI.Out, Stderr: s.Host.UI.Err})
}

func python(script string, args ...string) []string {
	return append([]string{"python3", "-IS", "-X", "pycache_prefix=" + session.Home + "/derived/bytecode", session.Scripts + "/python/" + script}, args...)
}

// EmitIR compiles a C or C++ input with a session's clang.
func EmitIR(ctx context.Context, s *session.Session, input Input) ([]byte, error) {
	var ir bytes.Buffer
	err := s.Run(ctx, python("emit_ir.py", input.Path), nil, &ir, s.Host.UI.Err)
	return ir.Bytes(), err
}
