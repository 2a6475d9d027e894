package pass

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/session"
)

// Recording says what recorder.cpp is to do around each run of a pass. A run is one call of the pass, on a function, a loop, an
// SCC or the module. Runs are numbered from 1.
type Recording struct {
	// Limited skips the runs after the first Limit.
	Limited bool
	Limit   int
	// Verify checks the IR after each run, and Honest that a run which reports no change has made none.
	Verify, Honest bool
	// Poison makes a use of freed memory crash, or be seen by the sanitizer.
	Poison bool
	// Print is the run whose change is wanted, or AllRuns.
	Print int
	// Blame is a run that leaves invalid IR, or without Verify one that denies its change. The program finds the line, and ends.
	Blame int
	// Timeout, unless it is 0, is the time from the start of a run after which the program counts as hung.
	Timeout time.Duration
}

// AllRuns is for Recording.Print.
const AllRuns = -1

// EventKind says what the recorder saw.
type EventKind string

// The kinds of Event.
const (
	RunStarts EventKind = "run"
	Changed   EventKind = "change"
	Blamed    EventKind = "blame"
	Crashed   EventKind = "crash"
	Hung      EventKind = "hang"
	GaveUp    EventKind = "error"
	BadMemory EventKind = "memory"
	InvalidIR EventKind = "invalid"
	Silent    EventKind = "silent"
)

// Event is an entry of the recorder's report. There it is fields of the form KEY=VALUE, each ended by a NUL, and then another NUL.
type Event struct {
	Kind EventKind
	// Run is 0 outside a run. Pass and Function are that run's, or else those of the run that made or freed the object in question.
	Run            int
	Pass, Function string
	// WholeModule says that the pass is not run on one function at a time.
	WholeModule bool
	Signal      int
	Message     string
	// At is where it happened, or where invalid IR was made. Freed is where the memory in use was freed, which was IR if Erased is set.
	At, Freed Stack
	Erased    bool
	// Named says, for Blamed, that the line changed a value that the verifier names.
	Named         bool
	Before, After string
}

// Stack holds the frames that are in plugins, from the innermost, each as PLUGIN:ADDRESS with the plugin's index in Plan.Libraries.
type Stack string

// The recorder reads this path with the suffixes .doors and .lines, and writes it with .report.
const recordFiles = session.Work + "/record"

func (j *Job) addRecorder(ctx context.Context, command *session.Command, p Prepared, args []string, r Recording) error {
	heap := ahead(j, j.heap)
	recorder, err := discover.Library(ctx, j.memo, j.facts(), ownScripts, "recorder")
	preload, heapErr := heap()
	if !r.Limited {
		r.Limit = -1
	}
	request := fmt.Appendf(nil, "%d %d %d %d %d %d %d\n%s", r.Limit, r.Blame, r.Print, r.Timeout.Milliseconds(), bit(r.Verify), bit(r.Honest), bit(r.Poison), p.doorList())
	if err := errors.Join(err, heapErr, j.View().WriteFile(recordFiles+".doors", request, 0o644), j.View().WriteFile(recordFiles+".report", nil, 0o644)); err != nil {
		return err
	}
	command.Args = slices.Concat(j.wrapper(preload), []string{p.Program}, loadFirst(p.Program, args, recorder))
	command.Env = append(command.Env, "TCB_RECORD="+recordFiles)
	if r.Blame == 0 {
		return nil
	}
	var starts []byte
	for i, library := range p.Libraries {
		for _, address := range j.lines(library).Starts() {
			starts = fmt.Appendf(starts, "%d:%d\n", i, address)
		}
	}
	return j.View().WriteFile(recordFiles+".lines", starts, 0o644)
}

func (j *Job) readEvents(plan Plan) ([]Event, error) {
	report, err := j.View().ReadFile(recordFiles+".report", nil)
	return parseEvents(report, plan), err
}

func parseEvents(report []byte, plan Plan) (events []Event) {
	doors, _ := plan.doors()
	runs := []Event{{}}
	for record := range bytes.SplitSeq(report, []byte{0, 0}) {
		fields := map[string]string{}
		for field := range strings.SplitSeq(string(record), "\x00") {
			key, value, _ := strings.Cut(field, "=")
			fields[key] = value
		}
		number := func(key string) int {
			value, _ := strconv.Atoi(fields[key])
			return max(value, 0)
		}
		e := Event{
			Kind: EventKind(fields["event"]), Run: number("run"), Function: fields["function"], Signal: number("signal"), Message: fields["message"],
			At: Stack(fields["at"]), Freed: Stack(fields["freed"]), Erased: number("erased") == 1, Before: fields["before"], After: fields["after"],
			Named: number("named") == 1,
		}
		related := e.Run
		if related == 0 {
			related = max(number("made_in"), number("freed_in"))
		}
		switch {
		case e.Kind == RunStarts && number("door") < len(doors):
			d := doors[number("door")]
			e.Run, e.Pass, e.WholeModule = len(runs), d.pass, d.Unit == "Module"
			runs = append(runs, e)
		case related < len(runs):
			e.Pass, e.WholeModule = runs[related].Pass, runs[related].WholeModule
			if e.Function == "" {
				e.Function = runs[related].Function
			}
		}
		if e.Kind != "" {
			events = append(events, e)
		}
	}
	return events
}
