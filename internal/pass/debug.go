package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/session"
)

// Debuggers maps each debugger's name to its command line.
var Debuggers = map[string][]string{
	"gdb":  {"gdb", "-q", "-ex", "python import gdb_pass; gdb_pass.main()"},
	"lldb": {"lldb-16", "--source-quietly", "-o", "command script import " + session.Scripts + "/lldb/lldb_pass.py", "-o", "tcb-start"},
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
	if err := oneLine(slices.Concat(j.OptArgs, j.Passes, opts.Breaks)...); err != nil {
		return err
	}
	// The debugger reads opt's symbols while the pass compiles.
	program := images.Opt
	if j.InClang {
		program = images.Clang
	}
	debugger, err := s.Start(ctx, append([]string{"env", "TCB_PROGRAM=" + program}, Debuggers[opts.Debugger]...), !opts.Batch)
	if err != nil {
		return err
	}
	inv, err := j.ready(ctx, s, true, noOutput...)
	if err != nil {
		return err
	}
	plan := debugPlan{DebugOptions: opts, Args: inv.optArgs, Request: inv.request}
	if len(opts.Breaks) == 0 {
		if plan.Entries = inv.entries; len(plan.Entries) == 0 {
			return errors.New("the plugin's symbols do not show where the pass starts; name a place with --break, or give the pass's source")
		}
		if opts.Function != "" && inv.moduleOnly {
			return errors.New("a module pass runs once for all functions, so --function needs a --break at a place that works on one function")
		}
	}
	if opts.Function != "" {
		if plan.Function, err = findFunction(opts.Function, inv.functions); err != nil {
			return err
		}
	}
	if err := s.SendPlan(plan); err != nil {
		return err
	}
	return debugger.Wait(ctx)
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
