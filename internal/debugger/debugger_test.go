package debugger

import (
	"fmt"
	"testing"

	"github.com/tcb-dev/tcb/internal/debugger/debuggertest"
)

func TestPythonTypesAreCurrent(t *testing.T) {
	want := PythonTypes(fmt.Sprintf("\nPORT = %d\n", Port), Breakpoint{}, Status{}, Event{}, Verdict{}, Entry{}, Gate{}, Plan{}, Request{}, Reply{})
	debuggertest.CheckPython(t, "scripts/python/messages.py", want)
}

func TestBreakpointGrammar(t *testing.T) {
	for text, want := range map[string]Breakpoint{
		"llvm::Pass::run":                {Function: "llvm::Pass::run"},
		" my dir/a b.cpp:12 ":            {File: "my dir/a b.cpp", Line: 12},
		"a.cpp:3 if N > 1 && if_ready":   {File: "a.cpp", Line: 3, Condition: "N > 1 && if_ready"},
		"verify\tif  Name == \"x if y\"": {Function: "verify", Condition: `Name == "x if y"`},
		"f(int, char)":                   {Function: "f(int, char)"},
	} {
		want.Text = text
		if got, err := ParseBreakpoints([]string{text}); err != nil || got[0] != want {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "if x", "a.cpp:0", "f if", "f\nshell true"} {
		if _, err := ParseBreakpoints([]string{text}); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestVerdicts(t *testing.T) {
	hit, missed, absent := Status{"hit", 1, 1, false}, Status{"missed", 1, 0, false}, Status{"absent", 0, 0, false}
	for _, c := range []struct {
		event Event
		want  string
	}{
		{Event{true, false, []Status{hit, missed, absent}}, "{[the breakpoint absent matches no code] true}"},
		{Event{true, true, []Status{hit, missed, absent}}, "{[the breakpoint missed was never hit] true}"},
		{Event{false, true, []Status{missed, absent}}, "{[the breakpoint missed was never hit the breakpoint absent matches no code the program ended without stopping] false}"},
		{Event{true, true, []Status{{"one", 1, 2, true}, {"other", 1, 0, true}}}, "{[] true}"},
	} {
		if got := fmt.Sprint(Judge(c.event)); got != c.want {
			t.Errorf("%+v: got %s", c.event, got)
		}
	}
}
