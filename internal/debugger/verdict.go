package debugger

import "slices"

// Event is a script's report that the program has stopped for the first time in a run, or has ended.
type Event struct {
	// Stopped says that the run has had a stop, now or earlier.
	Stopped bool `json:"stopped"`
	Ended   bool `json:"ended"`
	// Breakpoints are those that tcb set and the user has left enabled.
	Breakpoints []Status `json:"breakpoints"`
}

// Status is how a breakpoint has fared.
type Status struct {
	Name      string `json:"name"`
	Locations int    `json:"locations"`
	Hits      int    `json:"hits"`
	// Entry marks one of several places where a pass may start. A hit on any of them is enough.
	Entry bool `json:"entry"`
}

// Verdict says what an event means to the user.
type Verdict struct {
	Notes []string `json:"notes"`
	// OK is false if the program ended without a stop.
	OK bool `json:"ok"`
}

// Judge gives the verdict on an event, by the same rules in every debugger.
func Judge(event Event) Verdict {
	verdict := Verdict{Notes: []string{}, OK: event.Stopped || !event.Ended}
	entered := slices.ContainsFunc(event.Breakpoints, func(b Status) bool { return b.Entry && b.Hits > 0 })
	for _, b := range event.Breakpoints {
		switch {
		case b.Hits > 0 || b.Entry && entered:
		case b.Locations > 0 && event.Ended:
			verdict.Notes = append(verdict.Notes, "the breakpoint "+b.Name+" was never hit")
		// A breakpoint without code is reported once: at the first stop, or at the end if there was none.
		case b.Locations == 0 && event.Stopped != event.Ended:
			verdict.Notes = append(verdict.Notes, "the breakpoint "+b.Name+" matches no code")
		}
	}
	if !verdict.OK {
		verdict.Notes = append(verdict.Notes, "the program ended without stopping")
	}
	return verdict
}
