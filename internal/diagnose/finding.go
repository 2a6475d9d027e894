// Package diagnose finds the bug in a pass. It builds on pass.Job.Run: it repeats a failing run with a recorder, compares programs,
// shrinks inputs and draws changes.
package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/ianlancetaylor/demangle"

	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/discover"
)

// Kind is a kind of fault.
type Kind string

// The kinds of fault.
const (
	Crash        Kind = "crash"
	Hang         Kind = "hang"
	FatalError   Kind = "fatal-error"
	InvalidIR    Kind = "invalid-ir"
	UseAfterFree Kind = "use-after-free"
	BadAccess    Kind = "bad-access"
	SilentChange Kind = "silent-change"
)

// Finding is a fault that a run of the pass has shown.
type Finding struct {
	Kind Kind `json:"kind"`
	// Pass is empty if the fault showed outside the runs of the user's passes, and Function if no one IR function is known.
	Pass     string `json:"pass,omitempty"`
	Function string `json:"function,omitempty"`
	// Message is the verifier's, an assertion's, the sanitizer's, or a signal's name.
	Message string `json:"message,omitempty"`
	// Stack has the user's own line first, and then its callers. It is empty if the fault showed in LLVM alone.
	Stack []discover.Place `json:"stack,omitempty"`
	// Earlier are the lines that changed the same invalid IR before, from the latest.
	Earlier []discover.Place `json:"earlier,omitempty"`
	// Freed is where the memory in use was freed. Erased says that it was IR.
	Freed  *discover.Place `json:"freed,omitempty"`
	Erased bool            `json:"erased,omitempty"`
	// Debug is a command that stops there.
	Debug string `json:"debug,omitempty"`

	// run is the number of the run, or 0. verb says what the first line of the Stack did to invalid IR.
	run         int
	wholeModule bool
	verb        string
}

var kinds = map[pass.EventKind]Kind{
	pass.Crashed: Crash, pass.Hung: Hang, pass.GaveUp: FatalError, pass.InvalidIR: InvalidIR, pass.BadMemory: BadAccess, pass.Silent: SilentChange,
}

var failedCheck = regexp.MustCompile("(?m)(Assertion `.*' failed\\.|UNREACHABLE executed.*|terminate called .*)$")

// find reads a recorder's events. messages are the program's stderr. It returns nil if nothing went wrong.
//
// A change that the pass denied is the finding only if no fault showed in the pass itself, since it may be the cause of one in LLVM.
func find(events []pass.Event, messages string, places func(pass.Stack) []discover.Place) (found *Finding) {
	for _, e := range events {
		kind, isFault := kinds[e.Kind]
		if !isFault {
			continue
		}
		f := &Finding{
			Kind: kind, Pass: e.Pass, Function: e.Function, Message: strings.TrimSpace(e.Message), Stack: places(e.At),
			run: e.Run, wholeModule: e.WholeModule, verb: "created",
		}
		if freed := places(e.Freed); len(freed) > 0 {
			f.Kind, f.Freed, f.Erased, f.Message = UseAfterFree, &freed[0], e.Erased, ""
		} else if checks := failedCheck.FindAllString(messages, -1); kind == Crash && e.Signal == int(syscall.SIGABRT) && checks != nil {
			f.Message = checks[len(checks)-1]
		} else if kind == Crash {
			f.Message = signalNames[e.Signal]
		}
		if found == nil || f.isUsers() {
			found = f
		}
		if kind != SilentChange {
			break
		}
	}
	return found
}

// The numbers are Linux's, also where tcb itself runs on another system.
var signalNames = map[int]string{4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}

// isUsers reports whether the user's code is known to be at fault.
func (f *Finding) isUsers() bool {
	return len(f.Stack) > 0 || f.Freed != nil || f.Kind == SilentChange || f.Kind == InvalidIR && f.Pass != ""
}

var changingParts = regexp.MustCompile(`[%@]("[^"]*"|[-\w.$]+)|'[^']*'|\d+`)

// sameAs reports whether two inputs show the same fault. A hang may be caught on any line of its loop.
func (f *Finding) sameAs(other *Finding) bool {
	signature := func(f *Finding) string {
		message, _, _ := strings.Cut(f.Message, "\n")
		if !strings.HasPrefix(message, "Assertion") {
			message = changingParts.ReplaceAllString(message, "")
		}
		stack := f.Stack[:min(1, len(f.Stack))]
		if f.Kind == Hang || f.Kind == InvalidIR {
			stack = nil
		}
		return fmt.Sprint(f.Kind, f.Pass, message, stack, f.Freed)
	}
	return other != nil && signature(f) == signature(other)
}

// wording writes places for a reader.
type wording interface {
	Where(discover.Place) string
	Describe(discover.Place) string
}

// functionName writes an IR function's name, with its C++ name if it has one.
func functionName(name string) string {
	if plain := demangle.Filter(name, demangle.NoParams); plain != name {
		return fmt.Sprintf("@%s (%s)", name, plain)
	}
	return "@" + strings.TrimPrefix(name, "\x01")
}

func (f *Finding) headline(w wording) string {
	who, on := strings.TrimSpace("the pass "+f.Pass), ""
	if f.Function != "" {
		on = " in " + functionName(f.Function)
	}
	if f.Pass == "" && !f.isUsers() {
		who = "LLVM"
	}
	switch f.Kind {
	case InvalidIR:
		if !f.isUsers() {
			return "the IR is invalid" + on + ", though no run of your pass left it so; look at doInitialization and doFinalization, and at LLVM's passes"
		}
		return who + " left invalid IR" + on
	case SilentChange:
		return who + " changed the IR" + on + ", and reported that it had not"
	case UseAfterFree:
		what, verb := "freed memory", "freed"
		if f.Erased {
			what, verb = "an erased value", "erased"
		}
		if len(f.Stack) == 0 {
			return fmt.Sprintf("%s left a pointer to %s%s: %s at %s, used later by LLVM", who, what, on, verb, w.Where(*f.Freed))
		}
		return fmt.Sprintf("%s used %s%s: %s at %s, used at %s", who, what, on, verb, w.Where(*f.Freed), w.Where(f.Stack[0]))
	case BadAccess:
		return who + " made a bad memory access" + on
	case Hang:
		return who + " hangs" + on
	case FatalError:
		return who + " ended with an error" + on
	}
	return who + " crashed" + on
}

// text is a few lines for the end of a run.
func (f *Finding) text(w wording) string {
	const maxMessageLines, maxCallers = 8, 4
	lines := []string{f.headline(w)}
	if f.Message != "" {
		message := strings.Split(f.Message, "\n")
		lines = append(lines, message[:min(len(message), maxMessageLines)]...)
	}
	if f.Freed != nil {
		lines = append(lines, w.Describe(*f.Freed))
	}
	for i, place := range slices.Compact(f.Stack[:min(len(f.Stack), 1+maxCallers)]) {
		switch {
		case i > 0:
			lines = append(lines, "called from "+w.Describe(place))
		case f.Kind == UseAfterFree:
			lines = append(lines, w.Describe(place))
		case f.Kind == InvalidIR || f.Kind == SilentChange:
			lines = append(lines, f.verb+" at "+w.Describe(place))
		default:
			lines = append(lines, "at "+w.Describe(place))
		}
	}
	for _, place := range f.Earlier {
		lines = append(lines, "before that at "+w.Describe(place))
	}
	if f.Debug != "" {
		lines = append(lines, "to stop there: "+f.Debug)
	}
	return strings.Join(lines, "\n  ")
}

// stopFlags are those with which tcb pass debug stops at the fault.
func (f *Finding) stopFlags(w wording) (flags []string) {
	switch {
	case f.Kind == UseAfterFree || f.Kind == BadAccess:
		return []string{"--sanitize"}
	case f.Kind == Crash:
		return []string{"--crash"}
	case f.Function != "" && !f.wholeModule:
		flags = []string{"--function", f.Function}
	}
	if len(f.Stack) > 0 {
		flags = append(flags, "--break", w.Where(f.Stack[0]))
	}
	return flags
}
