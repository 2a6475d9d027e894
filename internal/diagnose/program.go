package diagnose

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Program says how the input becomes a program, and how that is run.
type Program struct {
	// Links are files, or libraries as -lNAME.
	Links []string
	Args  []string
}

// Every version of a program has the same path, since it may print that.
const programDir = session.Work + "/program"
const programPath = programDir + "/a.out"

// builder turns versions of a module into programs.
type builder struct {
	Case
	p pass.Prepared
	// objects are the Links, compiled.
	objects []string
}

// resultPath is where a run leaves the module.
func (b builder) resultPath() string {
	if b.p.Program == images.LLC {
		return programDir + "/result.mir"
	}
	return programDir + "/result.bc"
}

func (c Case) newBuilder(ctx context.Context, p pass.Prepared, links []string) (builder, error) {
	b := builder{Case: c, p: p}
	machine := c.Machine()
	switch triple := p.Module.Triple; {
	case p.Program == images.Clang:
		return b, errors.New("tcb links what opt or llc leaves, and this plugin runs in clang; leave out --in clang, or build the program in tcb shell")
	case triple != "" && (!strings.HasPrefix(triple, machine) || !strings.Contains(triple, "linux") || strings.Contains(triple, "android")):
		return b, fmt.Errorf("the input is for %s, and a program runs here only on %s Linux", triple, machine)
	}
	if err := c.View().Reset(programDir); err != nil {
		return b, err
	}
	for i, link := range links {
		object := fmt.Sprintf("%s/%d.o", programDir, i)
		var err error
		switch suffix := strings.ToLower(filepath.Ext(link)); {
		case compile.IsC(link) || compile.IsCXX(link):
			language := "c"
			if compile.IsCXX(link) {
				language = "c++"
			}
			// A -std for the input's language may not fit this file's.
			flags := slices.DeleteFunc(slices.Clone(c.Input.Flags), func(flag string) bool {
				return strings.HasPrefix(flag, "-std=") && strings.Contains(flag, "++") != (language == "c++")
			})
			err = b.tool(ctx, compile.Nearby(c.Session.Dir, link)+" does not compile; its -I and -D go in --cflag",
				slices.Concat([]string{compile.CC, "-g", "-c"}, flags, []string{"-x", language, link, "-o", object})...)
		case suffix == ".ll" || suffix == ".bc":
			err = b.compileIR(ctx, link, object)
		case strings.HasSuffix(link, ".so") || strings.Contains(link, ".so."):
			b.objects, object = append(b.objects, "-Xlinker", "-rpath="+filepath.Dir(link)), link
		default:
			object = link
		}
		if err != nil {
			return b, err
		}
		b.objects = append(b.objects, object)
	}
	return b, nil
}

// buildFailure is a tool's refusal, with its messages.
type buildFailure struct{ what, messages string }

func (f buildFailure) Error() string { return f.what + ":\n" + strings.TrimRight(f.messages, "\n") }

func (b builder) tool(ctx context.Context, failure string, args ...string) error {
	messages, err := b.Session.Output(ctx, args...)
	if errors.As(err, new(session.ExitStatus)) {
		return buildFailure{failure, messages}
	}
	return err
}

// compileIR generates code with no optimisation, so that the program does what the IR says.
func (b builder) compileIR(ctx context.Context, module, object string) error {
	facts := b.Session.Image.Manifest.Facts
	args := []string{"llc", "-filetype=obj", "-O0"}
	switch borrowed, _, _ := strings.Cut(facts.BorrowedClang, "."); {
	case filepath.Ext(module) == ".mir":
		args = []string{"llc", "-filetype=obj"}
		for _, flag := range b.p.Lowering {
			args = append(args, strings.Replace(flag, "-stop-", "-start-", 1))
		}
	// A debug llc is many times slower.
	case facts.DebugInfo && borrowed == fmt.Sprint(facts.Major()):
		args = []string{images.Clang, "-c", "-w", "-fno-pic", "-Xclang", "-disable-llvm-passes", "-x", "ir"}
	}
	return b.tool(ctx, "cannot generate code", append(args, module, "-o", object)...)
}

// build makes programPath.
func (b builder) build(ctx context.Context, module string) error {
	const object = programDir + "/module.o"
	if err := b.compileIR(ctx, module, object); err != nil {
		return err
	}
	return b.tool(ctx, "the program does not link; give what it lacks with --link FILE or --link=-lNAME", slices.Concat(
		[]string{compile.CXX, "-fuse-ld=lld-16", "-no-pie", "-rdynamic", "-Wl,--as-needed", object}, b.objects, []string{"-o", programPath},
	)...)
}

// transform applies the pass and builds the program. The pass's own stdout goes to stderr, to keep it apart from the program's.
func (c Case) transform(ctx context.Context, program Program) error {
	p, err := c.Prepare(ctx, c.UI)
	if err != nil {
		return err
	}
	b, err := c.newBuilder(ctx, p, program.Links)
	if err != nil {
		return err
	}
	if _, err := c.apply(ctx, p, pass.Launch{Output: b.resultPath(), UI: &ui.UI{Out: c.UI.Err}}); err != nil {
		return err
	}
	return b.build(ctx, b.resultPath())
}

// Exec runs the transformed program, after keeping a copy if output is not empty. With a stop, it does so in a debugger.
func (c Case) Exec(ctx context.Context, program Program, output string, stop *pass.Stop) error {
	if err := c.transform(ctx, program); err != nil {
		return err
	}
	if output != "" {
		content, err := c.View().ReadFile(programPath, nil)
		if err == nil {
			err = pass.ReplaceFile(output, content, 0o777)
		}
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", output, err)
		}
	}
	if stop == nil {
		return c.Session.Attach(ctx, append([]string{programPath}, program.Args...))
	}
	if err := debugger.OneLine(program.Args...); err != nil {
		return err
	}
	if len(stop.Breaks) == 0 && !stop.AtCrash {
		stop.Breaks = []debugger.Breakpoint{{Text: "main", Function: "main"}}
	}
	isBuilt := true
	return c.DebugWith(ctx, *stop, programPath, func(ctx context.Context, u *ui.UI) (plan debugger.Plan, err error) {
		if !isBuilt {
			err = Case{c.Job, u, c.Arguments}.transform(ctx, program)
		}
		isBuilt, plan = false, stop.Start(programPath)
		plan.Args = append([]string{}, program.Args...)
		return plan, err
	})
}
