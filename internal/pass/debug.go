package pass

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/session"
)

const loadScript = "command script import " + session.Scripts + "/lldb/lldb_pass.py"

// Debuggers maps each debugger's name to its command line.
var Debuggers = map[string][]string{
	"gdb":  {"gdb", "-q", "-ex", "python import gdb_pass; gdb_pass.main()"},
	"lldb": {"lldb-16", "--source-quietly", "-o", loadScript, "-o", "tcb-start"},
}

// DebugOptions say where to stop and what to do there.
type DebugOptions struct {
	Debugger string `json:"-"`
	// Function limits stops to one IR function.
	Function string `json:"function"`
	// Breaks replace the stop at the pass's entry.
	Breaks   []string `json:"breaks"`
	Commands []string `json:"commands"`
	Batch    bool     `json:"batch"`
}

// debugPlan is what gdb_pass.py and lldb_pass.py wait for.
type debugPlan struct {
	DebugOptions
	Args    []string `json:"args"`
	Entries []entry  `json:"entries"`
	// Request lets rerun build the pass again.
	Request request `json:"request"`
}

// Debug runs the pass in a debugger, to its first stop.
func (j Job) Debug(ctx context.Context, s *session.Session, opts DebugOptions) error {
	// The debugger reads opt's symbols while the pass compiles.
	debugger, err := s.Start(ctx, append([]string{"env", "TCB_PROGRAM=" + j.program()}, Debuggers[opts.Debugger]...), !opts.Batch)
	if err != nil {
		return err
	}
	if _, err := j.sendPlan(ctx, s, opts, len(opts.Breaks) == 0); err != nil {
		return err
	}
	if s.Image.Manifest.DebugInfo {
		s.Host.UI.Note("%s reads LLVM's symbols, which takes some seconds", opts.Debugger)
	}
	return debugger.Wait(ctx)
}

// DebugIn runs the pass for an editor.
func (j Job) DebugIn(ctx context.Context, s *session.Session, opts DebugOptions, editor session.Editor) error {
	inv, err := j.sendPlan(ctx, s, opts, false)
	if err != nil {
		return err
	}
	writeCommands(ctx, s, j.Source, inv.answer.Commands)
	return editor(ctx, session.Adapter{
		Session: s, Command: []string{"lldb-vscode-16"}, Request: "launch",
		Arguments: map[string]any{
			"program": j.program(), "args": inv.optArgs, "cwd": s.Dir, "env": []string{"LD_PRELOAD=" + inv.answer.Printer},
			"initCommands": []string{loadScript},
		},
	})
}

func (j Job) program() string {
	if j.InClang {
		return images.Clang
	}
	return images.Opt
}

// sendPlan builds the pass, and tells the session's debugger what to run. needsEntry says that the pass's entry is the only stop.
func (j Job) sendPlan(ctx context.Context, s *session.Session, opts DebugOptions, needsEntry bool) (invocation, error) {
	if err := oneLine(slices.Concat(j.OptArgs, j.Passes, opts.Breaks)...); err != nil {
		return invocation{}, err
	}
	inv, err := j.ready(ctx, s, true, noOutput...)
	if err != nil {
		return inv, err
	}
	plan := debugPlan{DebugOptions: opts, Args: inv.optArgs, Request: inv.request}
	if len(opts.Breaks) == 0 {
		if plan.Entries = inv.entries; len(plan.Entries) == 0 && needsEntry {
			return inv, errors.New("the plugin's symbols do not show where the pass starts; name a place with --break, or give the pass's source")
		}
		if opts.Function != "" && inv.moduleOnly {
			return inv, errors.New("a module pass runs once for all functions, so --function needs a --break at a place that works on one function")
		}
	}
	if opts.Function != "" {
		if plan.Function, err = findFunction(opts.Function, inv.answer.Input.Functions); err != nil {
			return inv, err
		}
	}
	text, err := json.Marshal(plan)
	if err != nil {
		return inv, err
	}
	path, _ := s.Mounts.OnHost(session.Work + "/plan.json")
	return inv, os.WriteFile(path, append(text, '\n'), 0o600)
}

// findFunction takes an IR name, with or without its @, or the C++ name of a function that has no overloads.
func findFunction(name string, functions []string) (string, error) {
	var matches []string
	for _, function := range functions {
		if name == function || name == "@"+function {
			return function, nil
		}
		if name == demangle.Filter(function, demangle.NoParams) || name == demangle.Filter(function) {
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
