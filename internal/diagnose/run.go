package diagnose

import (
	"context"
	"errors"
	"fmt"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Show says what tcb pass run is to print or write besides the program's own output.
type Show struct {
	Diff bool
	// View is the path of a page to write, or empty.
	View string
	// JSON prints the finding to stdout, and sends the program's stdout to stderr.
	JSON bool
}

const beforePath, afterPath = session.Work + "/before", session.Work + "/after"

// Run runs the pass, and explains a failure.
func (c Case) Run(ctx context.Context, show Show) error {
	p, err := c.PrepareRun(ctx)
	if err != nil {
		return err
	}
	// Whole files are compared where that shows only the user's changes, since they also have the attributes and the metadata.
	byRun := p.Program == images.Opt && (show.View != "" || show.Diff && p.Mixed && p.SeesEveryRun())
	var launch pass.Launch
	switch {
	case show.View != "" && p.Program != images.Opt:
		return errors.New("--view draws the IR of a pass that runs in opt; for a machine pass, use --diff")
	case show.View != "" && !p.SeesEveryRun():
		return errors.New("--view needs to see each run of the pass, and the symbols do not show where it starts; name single passes with --pass, and give yours as source")
	case show.Diff:
		launch.Output = afterPath
	}
	if byRun {
		launch.Recording = &pass.Recording{Print: pass.AllRuns}
	}
	if show.JSON {
		launch.UI = &ui.UI{Out: c.UI.Err}
	}
	o, failure := c.attempt(ctx, p, launch)
	defer c.report(o.finding)
	if failure != nil && o.Status == 0 && o.finding == nil {
		return failure
	}
	// An opt that fails writes no file.
	if show.Diff && !byRun && o.finding != nil && o.Status != 0 && p.Program == images.Opt {
		r, err := c.replay(ctx, p, "", pass.Recording{Verify: true, Print: pass.AllRuns})
		if err != nil {
			return err
		}
		o.Events, byRun = r.Events, true
	}
	return c.show(ctx, o, show, byRun, failure)
}

func (c Case) show(ctx context.Context, o outcome, show Show, byRun bool, failure error) (err error) {
	changes := changesIn(o.Events)
	switch {
	case show.Diff && byRun && len(changes) == 0 && failure == nil:
		c.UI.Note("the pass changed nothing in the functions that it was run on, and no global variable")
	case show.Diff && byRun:
		for _, change := range changes {
			fmt.Fprint(c.UI.Out, change.diff())
		}
	case show.Diff && o.Status == 0:
		if err = c.Render(ctx, o.Prepared, beforePath); err == nil {
			err = c.compareFiles(ctx, beforePath, afterPath)
		}
	}
	if err == nil && show.View != "" {
		err = c.writeView(ctx, show.View, changes, o.finding)
	}
	if err == nil && show.JSON {
		err = c.UI.JSON(map[string]any{"status": o.Status, "finding": o.finding})
	}
	if err != nil {
		return err
	}
	return failure
}

func (c Case) compareFiles(ctx context.Context, before, after string) error {
	args := []string{"diff", "-u", "-F", `^\(define\|name:\)`, "--label", "before", "--label", "after", before, after}
	switch err := c.Session.Call(ctx, session.Command{Args: args, Stdout: c.UI.Out, Stderr: c.UI.Err}); {
	case err == nil:
		c.UI.Note("the pass changed nothing")
	case !errors.Is(err, session.ExitStatus(1)):
		return compile.Explain(err, "cannot compare the IR")
	}
	return nil
}
