package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/pass/discover"
	"github.com/tcb-dev/tcb/internal/session"
)

// Result is what a run gave, besides the program's own output.
type Result struct {
	Prepared
	// Status is the program's exit code, or 128 and the signal that ended it.
	Status session.ExitStatus
	// Outcomes has one for each of the plan's passes.
	Outcomes []Outcome
}

const beforePath, afterPath = session.Work + "/before", session.Work + "/after"

// Run prepares the job and runs it, with the program's output on the session's streams. With diff, it then prints what changed in the IR.
func (j *Job) Run(ctx context.Context, diff bool) (r Result, err error) {
	u := j.Session.Host.UI
	watcher := ahead(j, j.watcher)
	if r.Prepared, err = j.Prepare(ctx, u); err != nil {
		return r, err
	}
	var output string
	if diff {
		output = afterPath
	}
	args, err := j.arguments(ctx, u, r.Prepared, output)
	if err != nil {
		return r, err
	}
	var rendered func() (string, error)
	if diff {
		rendered = ahead(j, func(ctx context.Context) (string, error) { return beforePath, j.renderInput(ctx, r.Prepared) })
	}
	library, err := watcher()
	w := watchFor(r.Plan)
	if err := errors.Join(err, j.view().WriteFile(watchList, w.list(), 0o644), j.view().WriteFile(watchList+".hits", nil, 0o644)); err != nil {
		return r, err
	}
	// The other containers end while the program runs.
	j.closeSiblings()
	args = append([]string{r.Program}, loadFirst(r.Program, args, library)...)
	err = j.Session.Call(ctx, session.Command{Args: args, Env: []string{"TCB_WATCH=" + watchList}, Stdout: u.Out, Stderr: u.Err})
	if errors.As(err, &r.Status) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	hits, _ := j.view().ReadFile(watchList+".hits", nil)
	for _, pass := range r.Passes {
		r.Outcomes = append(r.Outcomes, w.outcome(pass, string(hits), len(r.Module.Functions) > 0))
	}
	if diff {
		err = j.printDiff(ctx, rendered)
	}
	return r, err
}

// renderInput writes the input to beforePath, as the program prints it when no pass has run.
func (j *Job) renderInput(ctx context.Context, p Prepared) error {
	if p.Program != images.LLC {
		return j.reader(j.Session.Host.UI).Render(ctx, p.Module, beforePath)
	}
	out, err := j.Session.Output(ctx, "llc", "-run-pass=none", p.Module.Path, "-o", beforePath)
	return compile.Explain(err, "llc cannot print the input: %s", out)
}

func (j *Job) printDiff(ctx context.Context, rendered func() (string, error)) error {
	u := j.Session.Host.UI
	before, err := rendered()
	if err != nil {
		return err
	}
	args := []string{"diff", "-u", "-F", `^\(define\|name:\)`, "--label", "before", "--label", "after", before, afterPath}
	switch err := j.Session.Call(ctx, session.Command{Args: args, Stdout: u.Out, Stderr: u.Err}); {
	case err == nil:
		u.Note("the pass changed nothing")
	case !errors.Is(err, session.ExitStatus(1)):
		return compile.Explain(err, "cannot compare the IR")
	}
	return nil
}

// Verdict returns what the user should be told of a run, and an error if it failed or the pipeline never held a pass.
func (r Result) Verdict() (notes []string, err error) {
	switch {
	case r.Status == session.Killed:
		return []string{"the program was killed, perhaps for lack of memory; see what the engine has with: tcb doctor"}, r.Status
	case r.Status > 128 && len(r.Unregistered) > 0:
		return []string{r.unregisteredNote()}, r.Status
	case r.Status != 0:
		return nil, r.Status
	}
	// Of several plugins that hook pipelines, one is enough.
	held := slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o != NotHeld })
	for i, pass := range r.Passes {
		name := pass.Name
		if pass.Hooked {
			name = "the pass"
		}
		switch outcome := r.Outcomes[i]; {
		case outcome == NotHeld && !pass.Hooked:
			return notes, fmt.Errorf("the pipeline never held %s: the plugin's callback accepts the name, but adds no pass", name)
		case outcome == NotHeld && !held:
			return notes, fmt.Errorf("the pipeline %s never held the pass, so it did not run; name the one that it hooks with --pass (default<O0> to default<O3>, or lto<O2>), and give any option or variable that its callback tests", pass.Name)
		case outcome == Idle || outcome == Unknown && len(r.Module.Functions) == 0 && !r.moduleOnly():
			if note := fmt.Sprintf("%s did not run, since it had nothing to work on: %s", name, r.whyIdle(pass)); !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
		}
	}
	return notes, nil
}

func (r Result) whyIdle(pass Planned) string {
	switch {
	case len(r.Module.Functions) == 0:
		return "the input defines no function"
	case len(r.Module.Optnone) == len(r.Module.Functions):
		return "every function of the input is marked optnone"
	case pass.Level == discover.Loop:
		return "the input has no loop"
	}
	return "no function or loop of the input reached it, or an option had opt skip it"
}
