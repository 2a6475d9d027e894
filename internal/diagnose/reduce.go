package diagnose

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/ir"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Reduction says what a smaller input must still do, and where it goes.
type Reduction struct {
	Output string
	// Match, unless it is empty, is a text that the run must print.
	Match   string
	Timeout time.Duration
	JSON    bool
}

// reducedMark is the last of the comments that head a reduced file.
const reducedMark = "; Reduced by tcb pass reduce."

// IsReduced reports whether a file is one that Reduce wrote.
func IsReduced(path string) bool {
	text, _ := os.ReadFile(path)
	return strings.Contains(string(text), "\n"+reducedMark+"\n")
}

const candidatePath = session.Work + "/reduce/input.ll"

type reducer struct {
	Case
	Reduction
	p         pass.Prepared
	recording pass.Recording
	// goal is nil if the run only has to print the Match.
	goal  *Finding
	tried map[[sha256.Size]byte]bool
	step  *ui.Step
	// lines is the length of the Output, or 0 before it is written.
	lines int
}

// Reduce shrinks the input while it gives the same failure. The Output always has the smallest so far.
func (c Case) Reduce(ctx context.Context, reduction Reduction) error {
	p, err := c.PrepareRun(ctx)
	switch {
	case err != nil:
		return err
	case p.Program == images.Clang:
		return errors.New("tcb reduces the IR that opt or llc reads, and this plugin runs in clang; leave out --in clang")
	case strings.HasSuffix(strings.ToLower(p.IR), ".mir"):
		return errors.New("tcb reduces IR, and the input is machine IR; give the IR or the C file that it came from")
	}
	r := &reducer{Case: c, Reduction: reduction, p: p, recording: checks(p), tried: map[[sha256.Size]byte]bool{}, step: c.UI.Start("reduce")}
	r.recording.Timeout, r.recording.Honest = reduction.Timeout, c.Sanitize
	err = r.reduce(ctx)
	r.step.Drop()
	shown := compile.Nearby(c.Session.Dir, r.Output)
	switch {
	case err != nil && r.lines > 0:
		c.UI.Print(fmt.Sprintf("tcb: %s has the smallest input so far, of %d lines\n", shown, r.lines))
		return err
	case err != nil:
		return err
	case reduction.JSON:
		return c.UI.JSON(map[string]any{"output": r.Output, "lines": r.lines, "runs": len(r.tried), "finding": r.goal})
	}
	c.UI.Note("reduced to %d lines in %d runs", r.lines, len(r.tried))
	_, err = fmt.Fprintln(c.UI.Out, shown)
	return err
}

func (r *reducer) reduce(ctx context.Context) error {
	began := time.Now()
	first, err := r.replay(ctx, r.p, "", r.recording)
	if err != nil {
		return err
	}
	if r.goal = first.finding; r.goal == nil && first.Status != 0 && r.Match == "" {
		return fmt.Errorf("the run fails outside any pass, so say with --match what it must print:\n%s", strings.TrimSpace(first.messages))
	} else if r.goal == nil && r.Match == "" {
		return errors.New("the pass does not fail on this input; for a misuse of memory add --sanitize, for a message add --match TEXT, and for a wrong program use: tcb pass bisect")
	} else if !r.matches(first) {
		return fmt.Errorf("the run does not print %q", r.Match)
	}
	if r.goal != nil {
		r.UI.Note("keeping this failure: %s", r.goal.headline(r))
	}
	// A smaller input that hangs is then of no use, and need not be waited for.
	if r.goal == nil || r.goal.Kind != Hang {
		r.recording.Timeout = min(r.Timeout, 2*time.Since(began)+time.Second)
	}
	start, err := r.start(ctx)
	if err != nil {
		return err
	}
	if _, err = ir.Shrink(start, func(m ir.Module) (bool, error) { return r.keep(ctx, m) }); err != nil {
		return err
	}
	if r.goal != nil && slices.Contains([]Kind{UseAfterFree, BadAccess, SilentChange}, r.goal.Kind) {
		r.UI.Note("the RUN line may pass all the same; to see the fault, give the file to: tcb pass run --sanitize")
	}
	return nil
}

func (r *reducer) matches(run replayed) bool {
	return strings.Contains(run.messages, r.Match) || run.finding != nil && strings.Contains(run.finding.Message, r.Match)
}

// start returns the input as text. If the failure allows, that has only the function at fault, no debug information, and a name for
// each value, since numbers may have no gaps.
func (r *reducer) start(ctx context.Context) (ir.Module, error) {
	const extracted, rendered = session.Work + "/reduce/function.bc", session.Work + "/reduce/start.ll"
	if err := r.View().Reset(session.Work + "/reduce"); err != nil {
		return nil, err
	}
	inputs := []string{r.p.IR}
	if r.goal != nil && r.goal.Function != "" {
		if _, err := r.Session.Output(ctx, "llvm-extract", "-func="+r.goal.Function, r.p.IR, "-o", extracted); err == nil {
			inputs = []string{extracted, r.p.IR}
		}
	}
	namer := "-passes=instnamer"
	if facts := r.Session.Image.Manifest.Facts; facts.LegacyPasses && len(facts.LegacyFlags) == 0 {
		namer = "-instnamer"
	}
	for _, input := range inputs {
		for _, flags := range [][]string{{namer, "-strip-debug"}, {namer}, nil} {
			messages, err := r.Session.Output(ctx, slices.Concat([]string{"opt", "-S", input, "-o", rendered}, flags, r.ReadingFlags())...)
			if err != nil {
				return nil, compile.Explain(err, "opt cannot print the input: %s", messages)
			}
			text, err := r.View().ReadFile(rendered, nil)
			if err != nil {
				return nil, err
			}
			m := ir.Parse(string(text))
			if fails, err := r.keep(ctx, m); fails || err != nil {
				return m, err
			}
		}
	}
	return nil, errors.New("the failure does not happen again once the input has been printed as text, as when it depends on addresses; try --sanitize")
}

// keep writes a module to the Output if it still fails.
func (r *reducer) keep(ctx context.Context, m ir.Module) (bool, error) {
	text := m.String()
	key := sha256.Sum256([]byte(text))
	if r.tried[key] {
		return false, nil
	}
	r.tried[key] = true
	r.step.Status(fmt.Sprintf("%d lines after %d runs", r.lines, len(r.tried)))
	if err := r.View().WriteFile(candidatePath, []byte(text), 0o644); err != nil {
		return false, err
	}
	p, err := r.WithInput(ctx, ui.New(nil, io.Discard, io.Discard), r.p, candidatePath)
	if err != nil {
		return false, ctx.Err()
	}
	run, err := r.replay(ctx, p, "", r.recording)
	// opt refuses an invalid module before any pass runs, and may quote the Match as it does.
	refused := run.Status != 0 && strings.Contains(run.messages, candidatePath+":")
	if err != nil || refused || !r.matches(run) || r.goal != nil && !r.goal.sameAs(run.finding) {
		return false, err
	}
	text = r.head() + text
	if err := pass.ReplaceFile(r.Output, []byte(text), 0o666); err != nil {
		return false, fmt.Errorf("cannot write %s: %w", r.Output, err)
	}
	r.lines = strings.Count(text, "\n")
	return true, nil
}

// head is a RUN line for tcb pass test, which loads the plugins.
func (r *reducer) head() string {
	quote := func(args []string) string {
		return strings.NewReplacer("%", "%%", "\n", " ").Replace(shellescape.QuoteCommand(args))
	}
	args := slices.DeleteFunc(r.p.PassArguments(), func(arg string) bool { return slices.Contains(r.Session.Image.Manifest.LegacyFlags, arg) })
	command := "opt " + quote(args) + " -disable-output %s"
	if r.p.Program == images.LLC {
		command = "llc " + quote(r.p.Lowering) + " %s -o - | llc -x mir " + quote(args) + " -o /dev/null"
	}
	return "; RUN: " + command + "\n" + reducedMark + "\n"
}
