package diagnose

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/ir"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Comparison says how the transformed program is judged.
type Comparison struct {
	Program
	// Test, unless it is empty, is a shell command that succeeds for a good program.
	Test string
	// Timeout limits the untransformed program's run.
	Timeout time.Duration
}

// Culprit is the first run of a pass after which the program differs.
type Culprit struct {
	Pass string `json:"pass"`
	// Function is empty if a module pass's change to no one function is to blame.
	Function string `json:"function,omitempty"`
	Run      int    `json:"run"`
	Runs     int    `json:"runs"`
	// Difference says how the program then differs.
	Difference  string `json:"difference"`
	Diff        string `json:"diff"`
	ProgramRuns int    `json:"program_runs"`

	wholeModule bool
}

type bisection struct {
	builder
	Comparison
	observer *observer
	original behaviour
	step     *ui.Step
}

// Bisect finds the run of the pass that changes what the program does. With a stop, it then debugs that run.
func (c Case) Bisect(ctx context.Context, comparison Comparison, asJSON bool, stop *pass.Stop) error {
	p, err := c.PrepareRun(ctx)
	if err != nil {
		return err
	}
	if !p.SeesEveryRun() {
		return errors.New("bisecting needs to see each run of the pass, and the symbols do not show where it starts; name single passes with --pass, and give yours as source")
	}
	b := &bisection{Comparison: comparison, observer: &observer{session: c.Session, command: append([]string{programPath}, comparison.Args...)}}
	if comparison.Test != "" {
		b.observer.command = slices.Concat([]string{"sh", "-c", comparison.Test, "sh"}, b.observer.command)
	}
	if !c.UI.InputIsTerminal() && stop == nil {
		b.observer.stdin = c.UI.In
	}
	if b.builder, err = c.newBuilder(ctx, p, comparison.Links); err != nil {
		return err
	}
	culprit, err := b.find(ctx)
	if err != nil {
		return err
	}
	culprit.ProgramRuns = b.observer.runs
	if asJSON {
		return c.UI.JSON(culprit)
	}
	fmt.Fprint(c.UI.Out, culprit.text())
	if stop == nil {
		c.UI.Note("the program was run %d times; to stop in that run of the pass, add --debug", culprit.ProgramRuns)
		return nil
	}
	if stop.Run = culprit.Run; !culprit.wholeModule || len(stop.Breaks) > 0 {
		stop.Function = culprit.Function
	}
	return c.Job.Debug(ctx, *stop)
}

func (c Culprit) text() string {
	var on string
	if c.Function != "" {
		on = ", on " + functionName(c.Function)
	}
	return fmt.Sprintf("The program first differs after run %d of %d: the pass %s%s.\nThen %s.\n%s", c.Run, c.Runs, c.Pass, on, c.Difference, c.Diff)
}

func (b *bisection) find(ctx context.Context) (culprit Culprit, err error) {
	o, err := b.apply(ctx, b.p, pass.Launch{Output: b.resultPath(), UI: &ui.UI{Out: b.UI.Err}, Recording: &pass.Recording{}})
	if err != nil {
		return culprit, err
	}
	runs := slices.DeleteFunc(o.Events, func(e pass.Event) bool { return e.Kind != pass.RunStarts })
	b.step = b.UI.Start("compare the programs")
	defer b.step.Drop()
	if err := b.observeOriginal(ctx); err != nil {
		return culprit, err
	}
	whole, err := b.judge(ctx, b.resultPath())
	switch {
	case err != nil:
		return culprit, err
	case whole == "" && b.Test != "":
		return culprit, errors.New("the transformed program passes the test too, so there is nothing to find")
	case whole == "":
		return culprit, errors.New("the two programs do not differ in output or exit code; give arguments after -- that show the fault, or a --test")
	}
	count, difference, err := firstBad(len(runs), whole, func(count int) (string, error) {
		b.step.Status(fmt.Sprintf("with %d of %d runs", count, len(runs)))
		return b.judgeRuns(ctx, count)
	})
	if err != nil {
		return culprit, err
	}
	if count == 0 {
		return culprit, fmt.Errorf("the program differs also when every run of your pass is left out: %s. So the cause is in doInitialization or doFinalization, "+
			"or in LLVM's passes, which may change a program that has undefined behaviour", difference)
	}
	run := runs[count-1]
	culprit = Culprit{Pass: run.Pass, Function: run.Function, Run: count, Runs: len(runs), Difference: difference, wholeModule: run.WholeModule}
	err = b.describe(ctx, &culprit)
	return culprit, err
}

// firstBad finds the least count that gives a difference, when the last is known to give one.
func firstBad(last int, difference string, try func(count int) (string, error)) (int, string, error) {
	for good := -1; last-good > 1; {
		middle := (good + last) / 2
		switch found, err := try(middle); {
		case err != nil:
			return 0, "", err
		case found == "":
			good = middle
		default:
			last, difference = middle, found
		}
	}
	return last, difference, nil
}

func (b *bisection) observeOriginal(ctx context.Context) (err error) {
	if err := b.build(ctx, b.p.Module.Path); err != nil {
		return err
	}
	if b.original, err = b.observer.observe(ctx, b.Timeout, maxOutput); err != nil {
		return err
	}
	switch {
	case b.original.cutOff != "":
		return fmt.Errorf("the untransformed program does not end: %s; give it less to do, or more time with --timeout", b.original.cutOff)
	case b.Test != "" && b.original.status != 0:
		return fmt.Errorf("the untransformed program fails the test, with exit code %d; the test gets the program as $PROGRAM, and must succeed for a good one\n%s",
			int(b.original.status), strings.TrimSpace(string(b.original.stderr[:min(len(b.original.stderr), 2000)])))
	}
	difference, err := b.compare(ctx)
	if err == nil && difference != "" {
		err = fmt.Errorf("the untransformed program is not repeatable: in a second run %s; give a --test that ignores what varies", difference)
	}
	return err
}

// compare runs the program that was built last.
func (b *bisection) compare(ctx context.Context) (difference string, err error) {
	limit := 2*max(len(b.original.stdout), len(b.original.stderr)) + spareOutput
	if b.Test != "" {
		limit = maxOutput
	}
	now, err := b.observer.observe(ctx, 10*b.original.took+spareTime, limit)
	switch {
	case b.Test == "" || now.cutOff != "":
		return now.difference(b.original), err
	case now.status != 0:
		return fmt.Sprintf("the test fails with exit code %d", int(now.status)), err
	}
	return "", err
}

func (b *bisection) judge(ctx context.Context, module string) (difference string, err error) {
	if err := b.build(ctx, module); err != nil {
		return "", err
	}
	return b.compare(ctx)
}

// limited writes the module as the pipeline leaves it when only the first runs of the pass are made.
func (b *bisection) limited(ctx context.Context, count int, output string, printed int) (replayed, error) {
	r, err := b.replay(ctx, b.p, output, pass.Recording{Limited: true, Limit: count, Print: printed})
	if err == nil && r.Status != 0 {
		err = buildFailure{fmt.Sprintf("the pipeline fails when only the first %d runs of the pass are made, so they cannot be told apart", count), r.messages}
	}
	return r, err
}

func (b *bisection) judgeRuns(ctx context.Context, count int) (string, error) {
	if _, err := b.limited(ctx, count, b.resultPath(), 0); err != nil {
		return "", err
	}
	return b.judge(ctx, b.resultPath())
}

// describe adds the diff, and the function if the run changed several.
func (b *bisection) describe(ctx context.Context, culprit *Culprit) error {
	r, err := b.limited(ctx, culprit.Run, afterPath, culprit.Run)
	if err != nil {
		return err
	}
	changes := changesIn(r.Events)
	functions := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.Name == "" })
	// A function pass may have changed another function than its own.
	byFiles := b.p.Program == images.LLC || len(changes) == 0
	if byFiles || len(functions) > 1 {
		if _, err := b.limited(ctx, culprit.Run-1, beforePath, 0); err != nil {
			return err
		}
	}
	var name string
	switch {
	case byFiles:
		var diff strings.Builder
		err := Case{Job: b.Job, UI: &ui.UI{Out: &diff, Err: b.UI.Err, Display: b.UI.Display}}.compareFiles(ctx, beforePath, afterPath)
		culprit.Diff = diff.String()
		return err
	case len(functions) == 1:
		name = functions[0].Name
	case len(functions) > 1:
		if name, err = b.narrow(ctx, culprit); err != nil {
			return err
		}
	}
	if name != "" {
		culprit.Function = ir.Unquote(name[1:])
	}
	for _, change := range changes {
		if name == "" || change.Name == name || len(functions) == 1 {
			culprit.Diff += change.diff()
		}
	}
	return nil
}

// narrow takes back the run's changes to some functions, to find the first whose change matters. It returns nothing if the changes
// depend on each other.
func (b *bisection) narrow(ctx context.Context, culprit *Culprit) (name string, err error) {
	before, beforeErr := b.View().ReadFile(beforePath, nil)
	after, afterErr := b.View().ReadFile(afterPath, nil)
	mixer, ok := ir.NewMixer(ir.Parse(string(before)), ir.Parse(string(after)))
	if err := errors.Join(beforeErr, afterErr); err != nil || !ok {
		return "", err
	}
	name, err = blameFunction(mixer, culprit.Difference, func(isChanged func(index int) bool) (string, error) {
		const mixed = programDir + "/mixed.ll"
		b.step.Status("with some functions as they were")
		if err := b.View().WriteFile(mixed, []byte(mixer.With(isChanged).String()), 0o644); err != nil {
			return "", err
		}
		return b.judge(ctx, mixed)
	})
	if errors.As(err, new(buildFailure)) {
		return "", nil
	}
	return name, err
}

// blameFunction takes care not to blame a function that only fails because its callers are as they were. whole is the difference
// that all changes give.
func blameFunction(mixer ir.Mixer, whole string, try func(isChanged func(index int) bool) (string, error)) (string, error) {
	count, difference, err := firstBad(len(mixer.Functions), whole, func(count int) (string, error) {
		return try(func(i int) bool { return i < count })
	})
	if err != nil || count == 0 {
		return "", err
	}
	sameOutput := count < len(mixer.Functions) && difference == whole && strings.HasPrefix(whole, "line ")
	if first := mixer.Functions[count-1]; sameOutput || mixer.HasSameCalls(first) {
		return first, nil
	}
	// A function is to blame if the program is right with all other changes.
	const maxTries = 20
	for suspect := count - 1; suspect < min(len(mixer.Functions), count+maxTries); suspect++ {
		if difference, err := try(func(i int) bool { return i != suspect }); difference == "" || err != nil {
			return mixer.Functions[suspect], err
		}
	}
	return "", nil
}
