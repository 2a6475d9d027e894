package pass

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/session"
)

// The file $TCB_WATCH has an address and a library on each line; the address 0 only loads the library.
// watcher.c answers in $TCB_WATCH.hits, with a byte for each line: '0' once it watches the function, and '1' once that is reached.
const watchList = session.Work + "/watch"

type watched struct {
	library string
	address uint64
}

// watch is the functions whose hits tell whether a plan's passes ran.
type watch []watched

func watchFor(plan Plan) (w watch) {
	for _, library := range plan.Libraries {
		w = append(w, watched{library, 0})
	}
	for _, pass := range plan.Passes {
		for _, address := range slices.Concat(pass.Runs, pass.Adds) {
			if function := (watched{pass.Library, address}); !slices.Contains(w, function) {
				w = append(w, function)
			}
		}
	}
	return w
}

// startWatch writes the file that $TCB_WATCH is to name. Once the program has ended, outcomes judges each of the plan's passes.
// hasWork says that the input defines a function.
func (j *Job) startWatch(plan Plan, file string, hasWork bool) (outcomes func() []Outcome, err error) {
	w, view := watchFor(plan), j.View()
	outcomes = func() (all []Outcome) {
		hits, _ := view.ReadFile(file+".hits", nil)
		for _, pass := range plan.Passes {
			all = append(all, w.outcome(pass, string(hits), hasWork))
		}
		return all
	}
	return outcomes, errors.Join(view.WriteFile(file, w.list(), 0o644), view.WriteFile(file+".hits", nil, 0o644))
}

func (w watch) list() []byte {
	var text []byte
	for _, function := range w {
		text = fmt.Appendf(text, "%d %s\n", function.address, function.library)
	}
	return text
}

// Outcome says what became of a pass in a run.
type Outcome string

// The outcomes. A pass is Idle if the pipeline held it and the input gave it nothing to work on.
const (
	Ran     Outcome = "ran"
	Idle    Outcome = "idle"
	NotHeld Outcome = "not held"
	Unknown Outcome = "unknown"
)

// outcome judges a pass by the watcher's answer. hasWork says that the input defines a function.
func (w watch) outcome(pass Planned, hits string, hasWork bool) Outcome {
	states := func(addresses []uint64) (text string) {
		for _, address := range addresses {
			if i := slices.Index(w, watched{pass.Library, address}); i < len(hits) {
				text += hits[i : i+1]
			}
		}
		return text
	}
	runs, adds := states(pass.Runs), states(pass.Adds)
	switch {
	case strings.Contains(runs, "1"):
		return Ran
	case len(pass.Runs) == 0 || strings.Count(runs, "0") < len(pass.Runs):
		return Unknown
	case strings.Contains(adds, "1"):
		return Idle
	case len(pass.Adds) > 0 || pass.Hooked && hasWork:
		return NotHeld
	}
	return Idle
}
