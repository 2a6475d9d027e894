package pass

import (
	"testing"

	"github.com/tcb-dev/tcb/internal/pass/discover"
)

func TestGateText(t *testing.T) {
	own := Planned{Library: "/a b/p.so", Pass: discover.Pass{Doors: []discover.Door{{Address: 16, Unit: "Loop", HasResult: true}}}}
	builtin := Planned{Pass: discover.Pass{Doors: []discover.Door{{Address: 32, Unit: "Function"}}}}
	for _, c := range []struct {
		plan Plan
		want string
	}{
		{Plan{Libraries: []string{"/a b/p.so"}, Passes: []Planned{own, own}}, "a\nb\x000 0 none /a b/p.so\n16 1 Loop /a b/p.so\n"},
		{Plan{Passes: []Planned{builtin}}, "a\nb\x0032 0 Function -\n"},
		// A pass with no known door could be missed behind a closed gate.
		{Plan{Passes: []Planned{own, {Library: "/q.so"}}}, ""},
	} {
		if got := string(gateText(c.plan, "a\nb")); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
