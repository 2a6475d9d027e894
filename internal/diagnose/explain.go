package diagnose

import (
	"context"
	"errors"
	"io"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Case is a pass and an input to look into.
type Case struct {
	*pass.Job
	UI *ui.UI
	// Arguments are the user's, as far as every pass command takes them, without those for opt.
	Arguments []string
}

// command writes another pass command for the same case.
func (c Case) command(verb string, flags ...string) string {
	words := slices.Concat([]string{"tcb", "pass", verb}, c.Arguments, flags)
	if len(c.GivenArgs) > 0 {
		words = slices.Concat(words, []string{"--"}, c.GivenArgs)
	}
	return shellescape.QuoteCommand(words)
}

// checks is the recording that finds faults.
func checks(p pass.Prepared) pass.Recording {
	return pass.Recording{Verify: !p.HasOption("disable-verify"), Honest: true, Poison: true}
}

// replayed is a run whose output the user does not see.
type replayed struct {
	pass.Result
	finding  *Finding
	messages string
}

func (c Case) replay(ctx context.Context, p pass.Prepared, output string, recording pass.Recording) (r replayed, err error) {
	var messages tail
	u := ui.New(nil, &messages, &messages)
	u.SetMode("quiet")
	r.Result, err = c.Job.Run(ctx, p.Quiet(), pass.Launch{Output: output, UI: u, Recording: &recording})
	r.messages = messages.String()
	r.finding = c.find(r.Result, r.messages)
	return r, err
}

func (c Case) find(r pass.Result, messages string) *Finding {
	return find(r.Events, messages, func(stack pass.Stack) []discover.Place { return c.Places(r.Plan, stack) })
}

// complete adds the line that a finding lacks, which takes one more run, and the command that stops there.
func (c Case) complete(ctx context.Context, p pass.Prepared, f *Finding) error {
	if f.run != 0 && len(p.Libraries) > 0 && (f.Kind == InvalidIR || f.Kind == SilentChange) {
		r, err := c.replay(ctx, p, "", pass.Recording{Blame: f.run, Verify: f.Kind == InvalidIR, Poison: true})
		if err != nil {
			return err
		}
		for _, e := range r.Events {
			// Where the offending value was made says more than a change to another.
			if line := c.Places(p.Plan, e.At); e.Kind == pass.Blamed && len(line) > 0 && (e.Named || len(f.Stack) == 0) {
				f.blame(line)
			}
		}
	}
	if f.Pass != "" || f.isUsers() || f.Kind == Crash {
		f.Debug = c.command("debug", f.stopFlags(c)...)
	}
	return nil
}

// blame takes the lines that changed a value, from the last. It keeps the callers if that is the one that created the value.
func (f *Finding) blame(lines []discover.Place) {
	const maxEarlier = 2
	switch f.Earlier = lines[1:min(len(lines), 1+maxEarlier)]; {
	case f.Kind == SilentChange:
		f.Stack, f.verb = lines[:1], "first changed"
	case len(f.Stack) == 0 || f.Stack[0] != lines[0]:
		f.Stack, f.verb = lines[:1], "last changed"
	}
}

// outcome is a run that the user has seen.
type outcome struct {
	pass.Result
	// finding is nil if the run passed, or its failure could not be explained.
	finding *Finding
}

// apply runs the pass with its messages shown, and explains a failure. The error is nil only if all went well.
func (c Case) apply(ctx context.Context, p pass.Prepared, launch pass.Launch) (outcome, error) {
	o, err := c.attempt(ctx, p, launch)
	c.report(o.finding)
	return o, err
}

func (c Case) report(f *Finding) {
	if f != nil {
		c.UI.Print("tcb: " + f.text(c) + "\n")
	}
}

// attempt is apply, but leaves the finding to be reported.
func (c Case) attempt(ctx context.Context, p pass.Prepared, launch pass.Launch) (o outcome, err error) {
	var messages tail
	filter := &dumpFilter{to: c.UI.Err}
	stdout := c.UI.Out
	if launch.UI != nil {
		stdout = launch.UI.Out
	}
	launch.UI = &ui.UI{Out: stdout, Err: io.MultiWriter(filter, &messages), Display: c.UI.Display}
	recording := checks(p)
	if launch.Recording != nil {
		recording.Print = launch.Recording.Print
	}
	if c.Sanitize {
		launch.Recording = &recording
	}
	if o.Result, err = c.Job.Run(ctx, p, launch); err != nil {
		return o, errors.Join(err, filter.release())
	}
	if o.Status == 1 && p.Module.Unchecked && !slices.Contains(o.Outcomes, pass.Ran) {
		if err := c.Render(ctx, p, beforePath); err != nil {
			return o, err
		}
	}
	notes, failure := o.Verdict()
	if c.Sanitize {
		o.finding = c.find(o.Result, messages.String())
		if !p.SeesEveryRun() {
			notes = append(notes, "tcb cannot see where each run of this pass starts, so it may miss a use of an erased value or an unreported change")
		}
	} else if o.needsExplaining() {
		r, err := c.replay(ctx, p, "", recording)
		if err != nil {
			return o, err
		}
		o.finding, o.Events = r.finding, r.Events
	}
	if err := c.showDump(ctx, o, filter); err != nil {
		return o, err
	}
	if filter.inLine && o.finding != nil {
		c.UI.Print("\n")
	}
	for _, note := range notes {
		c.UI.Note("%s", note)
	}
	if o.finding == nil {
		if o.Status > 128 && o.needsExplaining() && !c.Sanitize {
			c.UI.Note("the crash did not happen again in a second run, as when memory is misused; try: %s", c.command("run", "--sanitize"))
		}
		return o, failure
	}
	if err := c.complete(ctx, p, o.finding); err != nil {
		return o, err
	}
	if failure == nil {
		failure = session.ExitStatus(1)
	}
	return o, failure
}

// needsExplaining is false for a run that passed, that was killed, or that opt refused before any pass ran.
func (o outcome) needsExplaining() bool {
	started := slices.ContainsFunc(o.Outcomes, func(each pass.Outcome) bool { return each == pass.Ran || each == pass.Unknown })
	return o.Status != 0 && o.Status != session.Killed && (started || o.Status > 128)
}

// showDump prints LLVM's account of a crash that is not the user's, which takes another run for the names of its frames.
func (c Case) showDump(ctx context.Context, o outcome, filter *dumpFilter) error {
	switch {
	case !filter.inDump || o.Status == 0:
	case o.finding != nil && o.finding.isUsers():
		return nil
	default:
		again := &dumpFilter{to: io.Discard}
		if _, err := c.Job.Run(ctx, o.Quiet(), pass.Launch{UI: ui.New(nil, io.Discard, again), Symbols: true}); err != nil {
			return err
		}
		if again.inDump {
			filter.held = again.held
		}
	}
	return filter.release()
}

// Debug is pass.Job.Debug. With Sanitize and no other place to stop, it first looks for a fault, and then stops at that.
func (c Case) Debug(ctx context.Context, stop pass.Stop) error {
	if !c.Sanitize || len(stop.Breaks) > 0 || stop.Value != "" {
		return c.Job.Debug(ctx, stop)
	}
	p, err := c.PrepareRun(ctx)
	if err != nil {
		return err
	}
	r, err := c.replay(ctx, p, "", checks(p))
	if err != nil {
		return err
	}
	f := r.finding
	if f == nil {
		c.UI.Note("--sanitize finds no fault with this input")
		return c.Job.Debug(ctx, stop)
	}
	if err := c.complete(ctx, p, f); err != nil {
		return err
	}
	f.Debug, stop.Function = "", ""
	c.report(f)
	// If LLVM used the object, the user's line is the one that erased it.
	usedByLLVM := f.Kind == UseAfterFree && len(f.Stack) == 0
	if usedByLLVM {
		f.Stack = []discover.Place{*f.Freed}
	}
	switch {
	case !usedByLLVM && (f.Kind == Crash || f.Kind == UseAfterFree || f.Kind == BadAccess):
		stop.AtCrash = true
	case len(f.Stack) > 0:
		if stop.Breaks, err = debugger.ParseBreakpoints([]string{c.Where(f.Stack[0])}); err != nil {
			return err
		}
		fallthrough
	default:
		if stop.Run = f.run; !f.wholeModule {
			stop.Function = f.Function
		}
	}
	return c.Job.Debug(ctx, stop)
}
