package pass

import (
	"slices"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/internal/pass/discover"
)

func TestDoors(t *testing.T) {
	own := Planned{Library: "/a b/p.so", Pass: discover.Pass{Name: "mine", Doors: []discover.Door{{Address: 16, Unit: "Loop", HasResult: true}}}}
	builtin := Planned{Pass: discover.Pass{Doors: []discover.Door{{Address: 32, Unit: "Function"}}}}
	for _, c := range []struct {
		plan  Plan
		want  string
		whole bool
	}{
		{Plan{Libraries: []string{"/a b/p.so"}, Passes: []Planned{own, own}}, "0 0 none /a b/p.so\n16 1 Loop /a b/p.so\n", true},
		{Plan{Passes: []Planned{builtin}}, "32 0 Function -\n", true},
		// A pass with no known door could be missed behind a closed gate.
		{Plan{Passes: []Planned{own, {Library: "/q.so"}}}, "16 1 Loop /a b/p.so\n", false},
		{Plan{}, "", false},
	} {
		if got := string(c.plan.doorList()); got != c.want || c.plan.SeesEveryRun() != c.whole {
			t.Errorf("got %q, want %q; whole: %v", got, c.want, c.plan.SeesEveryRun())
		}
	}
}

func TestEventsGetTheirRunsPassAndFunction(t *testing.T) {
	plan := Plan{Passes: []Planned{{Library: "/p.so", Pass: discover.Pass{Name: "mine", Doors: []discover.Door{{Address: 16, Unit: "Function"}}}}}}
	report := strings.NewReplacer(";", "\x00", "\n", "\x00\x00").Replace(`event=run;door=0;function=a=b
event=run;door=0;function=
event=silent;run=1
event=crash;run=0;signal=11;at=;freed=0:5 ;erased=1;freed_in=1
event=crash;run=99;signal=6;at=0:7 0:9
event=cha`)
	want := []Event{
		{Kind: RunStarts, Run: 1, Pass: "mine", Function: "a=b"},
		{Kind: RunStarts, Run: 2, Pass: "mine"},
		{Kind: Silent, Run: 1, Pass: "mine", Function: "a=b"},
		{Kind: Crashed, Signal: 11, Pass: "mine", Function: "a=b", Freed: "0:5 ", Erased: true},
		{Kind: Crashed, Run: 99, Signal: 6, At: "0:7 0:9"},
		{Kind: "cha"},
	}
	if got := parseEvents([]byte(report), plan); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
