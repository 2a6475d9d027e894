package lit

import (
	"fmt"
	"slices"
	"time"

	"github.com/tcb-dev/tcb/internal/pass"
)

// evidence is what tcb knows of a test, besides lit's result.
type evidence struct {
	text     text
	ownSuite bool
	timeout  time.Duration
	// refusal is why a wrapper did not run a command. With `not` or XFAIL, lit takes that for a success.
	refusal error
	// loadFailure is why one of the project's plugins cannot be loaded.
	loadFailure error
	// outcomes has one for each of the user's passes that a command asked for.
	outcomes []pass.Outcome
}

// judge fails a test that passed only because the pass did not run, and adds what explains a result.
func (e evidence) judge(r Result) Result {
	fail := func(reason string) Result {
		if !r.Status.Failed() {
			r.Status = Fail
		}
		r.Reason = reason
		return r
	}
	has := func(outcome pass.Outcome) bool { return slices.Contains(e.outcomes, outcome) }
	const notHeld = "no pipeline of the test held the pass, so it did not run"
	switch problem := e.text.encodingProblem(r.Path); {
	case r.Status == Unsupported:
	case problem != "":
		r.Output = ""
		return fail(problem)
	case e.refusal != nil:
		return fail(e.refusal.Error())
	case r.Status == Timeout:
		return fail(fmt.Sprintf("the test ran for more than %v; allow more with --timeout DURATION", e.timeout))
	case r.Status.Failed() || r.Status == ExpectedFail || has(pass.Ran) || has(pass.Unknown):
	case has(pass.Idle):
		r.Warning = "the pass did not run, since it had nothing to work on: the input has no function or loop for it, or they are marked optnone"
	// A project's own suite may well check that a hook stays out of a pipeline.
	case has(pass.NotHeld) && (e.ownSuite || e.text.expectsError()):
		r.Warning = notHeld
	case has(pass.NotHeld):
		return fail(notHeld + "; run the pipeline that the plugin hooks, as -passes='default<O2>' for the new pass manager or -O2 for the legacy one")
	case e.loadFailure != nil:
		return fail("the test ran none of your passes, and " + e.loadFailure.Error())
	default:
		r.Warning = "the test ran none of your passes"
	}
	if !r.Status.Failed() {
		r.Output = ""
	}
	return r
}
