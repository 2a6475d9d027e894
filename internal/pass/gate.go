package pass

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/session"
)

// gateList is for gate.c. It has the IR function's name and a NUL, and then a door on each line: its address, whether it has a
// result, its unit, and its library or "-" for the program. The address 0 only loads the library.
const gateList = session.Work + "/gate"

// gateText returns nil if one of the passes may start without going through a known door.
func gateText(plan Plan, function string) []byte {
	var doors []discover.Door
	for _, library := range plan.Libraries {
		doors = append(doors, discover.Door{Library: library, Unit: "none"})
	}
	for _, pass := range plan.Passes {
		if len(pass.Doors) == 0 {
			return nil
		}
		for _, door := range pass.Doors {
			if door.Library = cmp.Or(door.Library, pass.Library, "-"); !slices.Contains(doors, door) {
				doors = append(doors, door)
			}
		}
	}
	text := []byte(function + "\x00")
	for _, door := range doors {
		hasResult := 0
		if door.HasResult {
			hasResult = 1
		}
		text = fmt.Appendf(text, "%d %d %s %s\n", door.Address, hasResult, door.Unit, door.Library)
	}
	return text
}

// addGate has the program itself pass over the other functions than the plan's, which the debugger would take long to do.
func (j *Job) addGate(ctx context.Context, plan *debugger.Plan, p Prepared) error {
	text := gateText(p.Plan, plan.Function)
	if plan.Function == "" || text == nil {
		return nil
	}
	library, err := j.memo.Native(ctx, ownScripts, memo.Native{Name: "gate.so", Args: []string{
		compile.CC, "-w", "-O1", "-fPIC", "-shared", "-Wl,-z,nodelete", `-DLIST="` + gateList + `"`, session.Scripts + "/native/gate.c",
	}})
	if err != nil {
		return err
	}
	exports, err := exported(j.Session, library)
	if err != nil {
		return err
	}
	plan.Gate = &debugger.Gate{Moved: exports["tcb_gate_moved"], IsOpen: exports["tcb_gate_is_open"], Functions: []string{}}
	for _, entry := range p.Entries() {
		plan.Gate.Functions = append(plan.Gate.Functions, entry.Function)
	}
	plan.Args = loadFirst(plan.Program, plan.Args, library)
	return j.view().WriteFile(gateList, text, 0o644)
}
