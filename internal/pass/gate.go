package pass

import (
	"context"
	"errors"
	"fmt"

	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/session"
)

// gateList is for gate.c. It starts with four texts, each ended by a NUL: the IR function's name; "created" or "erased"; the value's
// name; and the wanted run's number, with whether freed memory is poisoned. The list of doors follows.
const gateList = session.Work + "/gate"

func gateText(plan Plan, function string, stop Stop, poison bool) []byte {
	return fmt.Appendf(nil, "%s\x00%s\x00%s\x00%d %d\x00%s", function, stop.Event, stop.Value, stop.Run, bit(poison), plan.doorList())
}

// helpers are tcb's libraries in a debugged program.
type helpers struct {
	printer    debugger.Entry
	heap, gate string
}

// startHelpers compiles them in the background, if the image is new.
func (j *Job) startHelpers() func() (helpers, error) {
	printer := ahead(j, func(ctx context.Context) (debugger.Entry, error) { return makePrinter(ctx, j.Session, j.memo) })
	return ahead(j, func(ctx context.Context) (h helpers, err error) {
		if h.heap, err = j.heap(ctx); err != nil {
			return h, err
		}
		if h.gate, err = j.cLibrary(ctx, "gate", "-O1", "-gline-tables-only", "-Wl,-z,nodelete", `-DLIST="`+gateList+`"`); err != nil {
			return h, err
		}
		h.printer, err = printer()
		return h, err
	})
}

// addHelpers has the program itself pass over other functions than the plan's, which the debugger would take long to do, look for
// the value of --created or --erased, and record where the pass makes values.
func (j *Job) addHelpers(ctx context.Context, plan *debugger.Plan, p Prepared, stop Stop, h helpers) error {
	inHeap, heapErr := exported(j.Session, h.heap)
	inGate, gateErr := exported(j.Session, h.gate)
	if err := errors.Join(heapErr, gateErr, j.View().WriteFile(gateList, gateText(p.Plan, plan.Function, stop, j.Sanitize), 0o644)); err != nil {
		return err
	}
	plan.Printer, plan.Origin = h.printer, inHeap["tcb_origin"]
	plan.Env = j.environment(h.heap, h.printer.Library)
	plan.Args = loadFirst(plan.Program, plan.Args, h.gate)
	switch doors, whole := p.doors(); {
	case stop.Value != "" && len(doors) == 0:
		return fmt.Errorf("the plugin's symbols do not show where the pass starts, which --%s needs; give the pass's source", stop.Event)
	case stop.Value != "":
		library, err := discover.Library(ctx, j.memo, j.facts(), ownScripts, "values")
		entry := inHeap["tcb_value_stop"]
		entry.Function = fmt.Sprintf("where %s is %s", stop.Value, stop.Event)
		plan.Args, plan.Entries, plan.Function = loadFirst(plan.Program, plan.Args, library), []debugger.Entry{entry}, ""
		return err
	case whole && (plan.Function != "" || stop.Run != 0):
		plan.Gate = &debugger.Gate{Moved: inGate["tcb_gate_moved"], IsOpen: inGate["tcb_gate_is_open"], Functions: []string{}}
		for _, entry := range p.Entries() {
			plan.Gate.Functions = append(plan.Gate.Functions, entry.Function)
		}
	}
	return nil
}
