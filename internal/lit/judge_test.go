package lit

import (
	"encoding/xml"
	"errors"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/internal/pass"
)

func TestJudge(t *testing.T) {
	ran, idle, notHeld := []pass.Outcome{pass.NotHeld, pass.Ran}, []pass.Outcome{pass.Idle}, []pass.Outcome{pass.NotHeld}
	for name, c := range map[string]struct {
		evidence
		lit, want       Status
		reason, warning string
	}{
		"ran once":        {evidence: evidence{outcomes: ran}, lit: Pass, want: Pass},
		"idle":            {evidence: evidence{outcomes: idle}, lit: Pass, want: Pass, warning: "nothing to work on"},
		"not held":        {evidence: evidence{outcomes: notHeld}, lit: Pass, want: Fail, reason: "did not run"},
		"own suite":       {evidence: evidence{outcomes: notHeld, ownSuite: true}, lit: Pass, want: Pass, warning: "did not run"},
		"expected error":  {evidence: evidence{outcomes: notHeld, text: "; RUN: not opt"}, lit: Pass, want: Pass, warning: "did not run"},
		"no pass":         {lit: Pass, want: Pass, warning: "none of your passes"},
		"plugin left out": {evidence: evidence{loadFailure: errors.New("will not load")}, lit: Pass, want: Fail, reason: "will not load"},
		"refused":         {evidence: evidence{refusal: errors.New("refused")}, lit: ExpectedFail, want: Fail, reason: "refused"},
		"BOM":             {evidence: evidence{text: bom + "; RUN: not opt", outcomes: ran}, lit: Pass, want: Fail, reason: "byte order mark"},
		"UTF-16":          {evidence: evidence{text: "\xff\xfe;\x00"}, lit: Unresolved, want: Unresolved, reason: "UTF-16"},
	} {
		matches := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if got := c.judge(Result{Path: "a.ll", Status: c.lit}); got.Status != c.want || !matches(got.Reason, c.reason) || !matches(got.Warning, c.warning) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestVerdict(t *testing.T) {
	with := func(status Status) Suite { return Suite{Tests: []Result{{Status: status}}} }
	for i, c := range []struct {
		suites []Suite
		passes bool
	}{
		{[]Suite{with(ExpectedFail), with(Unsupported)}, true},
		{[]Suite{with(Unsupported)}, false},
		{[]Suite{with(Pass), with("XPASS")}, false},
		{[]Suite{with(Pass), {Error: "does not compile"}}, false},
	} {
		if err := (Report{c.suites}).verdict(); (err == nil) != c.passes {
			t.Errorf("case %d gives %v", i, err)
		}
	}
}

func TestJUnitTakesAnyText(t *testing.T) {
	const name = `a "b" <&>.ll`
	content, err := xml.Marshal(Suite{Tests: []Result{{Name: name, Status: Fail, Output: "]]>\x00\x1b\xff end"}}}.junit())
	var read junitSuite
	if err := errors.Join(err, xml.Unmarshal(content, &read)); err != nil {
		t.Fatal(err)
	}
	if c := read.Cases[0]; read.Failures != 1 || c.Name != name || !strings.HasSuffix(c.Failure.Text, " end") {
		t.Errorf("got %s", content)
	}
}
