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
	"github.com/tcb-dev/tcb/internal/ui"
)

// Result is what a run gave, besides the program's own output.
type Result struct {
	Prepared
	// Status is the program's exit code, or 128 and the signal that ended it.
	Status session.ExitStatus
	// Outcomes has one for each of the plan's passes.
	Outcomes []Outcome
	// Events are the recorder's, if there was one.
	Events []Event
}

// Launch says how a prepared job is run.
type Launch struct {
	// Output is a file for the resulting IR, which is bitcode if the name ends in .bc. If it is empty, the user's arguments decide.
	Output string
	// UI gets the command and the program's output.
	UI *ui.UI
	// Symbols lets LLVM look up the frames of a crash, which may take seconds.
	Symbols bool
	// Recording is nil for a plain run.
	Recording *Recording
}

// PrepareRun is Prepare for a job that is then Run.
func (j *Job) PrepareRun(ctx context.Context) (Prepared, error) {
	ahead(j, j.watcher)
	return j.Prepare(ctx, j.Session.Host.UI)
}

func (j *Job) watcher(ctx context.Context) (string, error) { return j.cLibrary(ctx, "watcher") }

// Run runs the program. Its failure is no error, but the result's Status.
func (j *Job) Run(ctx context.Context, p Prepared, launch Launch) (r Result, err error) {
	r.Prepared = p
	args, err := j.arguments(ctx, launch.UI, p, launch.Output)
	if err != nil {
		return r, err
	}
	watcher, watcherErr := j.watcher(ctx)
	outcomes, err := j.startWatch(p.Plan, watchList, len(p.Module.Functions) > 0)
	if err := errors.Join(watcherErr, err); err != nil {
		return r, err
	}
	command := session.Command{Env: []string{"TCB_WATCH=" + watchList}, Stdout: launch.UI.Out, Stderr: launch.UI.Err}
	if !launch.Symbols && p.Program != images.Clang && !p.HasOption("disable-symbolication") {
		args = append([]string{"-disable-symbolication"}, args...)
	}
	if launch.Recording == nil || launch.Recording.Blame == 0 {
		args = loadFirst(p.Program, args, watcher)
	}
	if launch.Recording == nil {
		command.Args = slices.Concat(j.wrapper(), []string{p.Program}, args)
	} else if err := j.addRecorder(ctx, &command, p, args, *launch.Recording); err != nil {
		return r, err
	}
	// The other containers end while the program runs.
	j.closeSiblings()
	if err := j.Session.Call(ctx, command); err != nil && !errors.As(err, &r.Status) {
		return r, err
	}
	r.Outcomes = outcomes()
	if launch.Recording != nil {
		r.Events, err = j.readEvents(p.Plan)
	}
	return r, err
}

// Render writes the input to a file, as the program prints it when no pass has run.
func (j *Job) Render(ctx context.Context, p Prepared, file string) error {
	if p.Program != images.LLC {
		return j.reader(j.Session.Host.UI).Render(ctx, p.Module, file)
	}
	out, err := j.Session.Output(ctx, "llc", "-run-pass=none", p.Module.Path, "-o", file)
	return compile.Explain(err, "llc cannot print the input: %s", out)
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
