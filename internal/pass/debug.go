package pass

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/ianlancetaylor/demangle"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

const loadScript = "command script import " + session.Scripts + "/lldb/lldb_pass.py"

// Debuggers maps each debugger's name to its command line.
var Debuggers = map[string][]string{
	"gdb":  {"gdb", "-q", "-ex", "python import gdb_pass; gdb_pass.main()"},
	"lldb": {"lldb-16", "--source-quietly", "-o", loadScript, "-o", "tcb-start"},
}

// Stop says where to stop and what to do there.
type Stop struct {
	Debugger string
	// Function limits stops to one IR function.
	Function string
	// Breaks replace the stop at the pass's entry.
	Breaks []debugger.Breakpoint
	// So does a Value, such as %sum, with the Event "created" or "erased".
	Event, Value string
	// AtCrash asks for no stop but a crash.
	AtCrash bool
	// Run, unless it is 0, limits the stop at the entry to the run of that number, as in Recording.
	Run      int
	Commands []string
	Batch    bool
}

func (stop Stop) atEntry() bool { return len(stop.Breaks) == 0 && stop.Value == "" && !stop.AtCrash }

// Planner makes a debugger's plan, at the start and at each rerun. Its messages go to u.
type Planner func(ctx context.Context, u *ui.UI) (debugger.Plan, error)

// Debug runs the pass in a debugger, to its first stop.
func (j *Job) Debug(ctx context.Context, stop Stop) error {
	return j.DebugWith(ctx, stop, images.Bin+"/"+cmp.Or(j.In, "opt"), func(ctx context.Context, u *ui.UI) (debugger.Plan, error) {
		plan, _, err := j.debugPlan(ctx, u, stop, stop.atEntry())
		return plan, err
	})
}

// newServer answers a debugger's script.
func (j *Job) newServer() *debugger.Server {
	server := debugger.NewServer(j.life)
	server.Origin = func(stack string) string { return j.origin(j.debugged, Stack(stack)) }
	j.Session.Listen(debugger.Port, server.Serve)
	return server
}

// DebugWith runs a plan in a debugger. That reads the symbols of the program that is likely to run while the plan is made.
func (j *Job) DebugWith(ctx context.Context, stop Stop, likely string, planner Planner) error {
	s, server := j.Session, j.newServer()
	server.Rebuild = func(messages io.Writer) (debugger.Plan, error) {
		return planner(j.life, ui.New(nil, messages, messages))
	}
	foreground, err := s.Start(ctx, append([]string{"env", "TCB_PROGRAM=" + likely}, Debuggers[stop.Debugger]...), !stop.Batch)
	if err != nil {
		return err
	}
	plan, err := planner(ctx, s.Host.UI)
	if err != nil {
		return err
	}
	server.SetPlan(plan)
	var interrupted atomic.Int32
	foreground.OnSignal = func(signal os.Signal) {
		// At a prompt, an interrupt only stops the program.
		if stop.Batch || signal != os.Interrupt {
			interrupted.Store(int32(session.SignalStatus(signal)))
			signal = syscall.SIGKILL
		}
		s.Signal(signal)
	}
	err = foreground.Wait(ctx)
	status, _ := errors.AsType[session.ExitStatus](err)
	switch {
	case interrupted.Load() != 0:
		return session.ExitStatus(interrupted.Load())
	case status > 128:
		return compile.Explain(err, "%s was ended by signal %d", stop.Debugger, status-128)
	case err == nil && stop.Batch && !server.Stopped():
		return fmt.Errorf("%s ended before the program had stopped", stop.Debugger)
	}
	return err
}

// DebugIn runs the pass for an editor.
func (j *Job) DebugIn(ctx context.Context, stop Stop, editor session.Editor) error {
	s := j.Session
	plan, prepared, err := j.debugPlan(ctx, s.Host.UI, stop, false)
	if err != nil {
		return err
	}
	j.closeSiblings()
	j.writeCommands(ctx, prepared.Built.Commands)
	j.newServer().SetPlan(plan)
	return editor(ctx, session.Adapter{
		Session: s, Command: []string{"lldb-vscode-16"}, Request: "launch",
		Arguments: map[string]any{
			"program": plan.Program, "args": plan.Args, "cwd": s.Dir, "env": plan.Env,
			"initCommands": []string{loadScript},
		},
	})
}

// debugPlan builds the pass, and says what a debugger is to run. needsEntry says that the pass's entry is the only stop.
func (j *Job) debugPlan(ctx context.Context, u *ui.UI, stop Stop, needsEntry bool) (plan debugger.Plan, p Prepared, err error) {
	if err := debugger.OneLine(slices.Concat(j.Args, j.Passes)...); err != nil {
		return plan, p, err
	}
	compiled := j.startHelpers()
	if p, err = j.Prepare(ctx, u); err != nil {
		return plan, p, err
	}
	if note := p.unregisteredNote(); note != "" {
		u.Note("%s", note)
	}
	if plan, err = stop.plan(p, j.facts(), needsEntry); err != nil {
		return plan, p, err
	}
	if plan.Args, err = j.arguments(ctx, u, p, ""); err != nil {
		return plan, p, err
	}
	h, err := compiled()
	if err == nil {
		err = j.addHelpers(ctx, &plan, p, stop, h)
	}
	if err == nil {
		j.debugged = p.Plan
	}
	return plan, p, err
}

// Start returns the part of a plan that follows from the stop alone.
func (stop Stop) Start(program string) debugger.Plan {
	return debugger.Plan{
		Program: program, Env: []string{}, Entries: []debugger.Entry{}, Batch: stop.Batch,
		Breaks: append([]debugger.Breakpoint{}, stop.Breaks...), Commands: append([]string{}, stop.Commands...),
	}
}

func (stop Stop) plan(p Prepared, facts images.Facts, needsEntry bool) (plan debugger.Plan, err error) {
	plan = stop.Start(p.Program)
	atEntry := stop.atEntry()
	if atEntry {
		plan.Entries = p.Entries()
	}
	builtin := !slices.ContainsFunc(p.Passes, func(pass Planned) bool { return pass.Library != "" })
	switch {
	case len(plan.Entries) == 0 && needsEntry && builtin:
		return plan, errors.New("this pipeline has no single place where it starts; name a pass with --pass, or a place with --break")
	case len(plan.Entries) == 0 && needsEntry:
		return plan, errors.New("the plugin's symbols do not show where the pass starts; name a place with --break, or give the pass's source")
	case stop.Function == "":
		return plan, nil
	case p.Program == images.Clang && !p.Passes[0].Hooked:
		return plan, errors.New("a plugin for clang's front end works on no IR function, so --function does not apply; give --break a condition instead")
	case atEntry && p.moduleOnly():
		return plan, errors.New("a module pass runs once for all functions, so --function needs a --break at a place that works on one function")
	case builtin && !facts.DebugInfo:
		return plan, fmt.Errorf("--function needs the symbols of LLVM's own pass, which this toolchain lacks; build them with: tcb build llvm --version %d --debug", facts.Major())
	case len(p.Module.Functions) == 0:
		return plan, fmt.Errorf("the input defines no function %s, nor any other", stop.Function)
	}
	plan.Function, err = findFunction(stop.Function, p.Module.Functions)
	return plan, err
}

// findFunction takes an IR name, with or without its @, or the C++ name of a function that has no overloads.
func findFunction(name string, functions []string) (string, error) {
	// A function with no name cannot be told from the others.
	functions = slices.DeleteFunc(slices.Clone(functions), func(function string) bool { return function == "" })
	var matches []string
	for _, function := range functions {
		if name == function || name == "@"+function {
			return function, nil
		}
		// A first byte of 1 marks a name from an asm label.
		if "\x01"+name == function || name == demangle.Filter(function, demangle.NoParams) || name == demangle.Filter(function) {
			matches = append(matches, function)
		}
	}
	switch len(matches) {
	case 0:
		return "", fmt.Errorf("the input defines no function %s; it has: %s", name, some(functions))
	case 1:
		return matches[0], nil
	}
	return "", fmt.Errorf("%s is overloaded; choose one of: %s", name, some(matches))
}

// makePrinter returns the function that prints IR for a debugger.
func makePrinter(ctx context.Context, s *session.Session, m *memo.Memo) (debugger.Entry, error) {
	library, err := discover.Library(ctx, m, s.Image.Manifest.Facts, ownScripts, "ir_printer")
	if err != nil {
		return debugger.Entry{}, err
	}
	exports, err := exported(s, library)
	return exports["tcb_describe"], err
}

// exported returns the symbols of one of tcb's own libraries, by name.
func exported(s *session.Session, library string) (map[string]debugger.Entry, error) {
	path, _ := s.Mounts.OnHost(library)
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	entries := map[string]debugger.Entry{}
	for _, symbol := range symbols {
		entries[symbol.Name] = debugger.Entry{Library: library, Symbol: symbol.Name, Address: symbol.Value}
	}
	return entries, err
}

// WithPrinters returns the spec of a session in which a gdb that the user starts prints IR too.
func WithPrinters(spec session.Spec) session.Spec {
	if spec.Image.Manifest.Product != images.LLVM {
		return spec
	}
	spec.Scripts = append(slices.Clone(spec.Scripts), scripts...)
	spec.Started = func(s *session.Session) {
		life, end := context.WithCancel(context.Background())
		m := memo.New(s, "")
		server := debugger.NewServer(life)
		server.Printer = func() (debugger.Entry, error) {
			defer m.Close()
			return makePrinter(life, s, m)
		}
		s.Listen(debugger.Port, server.Serve)
		s.Defer(func() {
			end()
			m.Close()
		})
	}
	return spec
}
