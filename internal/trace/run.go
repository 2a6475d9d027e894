// Package trace runs a program under LLDB and records every call path by which it reaches some functions.
package trace

import (
	"context"
	"embed"
	"slices"

	"github.com/tcb-dev/tcb/internal/frames"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

//go:embed scripts
var scripts embed.FS

// The default and the largest number of hits that are recorded for each name.
const DefaultHits, MaxHits = 200, 100_000

// Request says what to trace. lldb_trace.py reads it too.
type Request struct {
	Command []string `json:"command"`
	To      []string `json:"to"`
	// From is empty to trace from main.
	From  string `json:"start"`
	Limit int    `json:"limit"`
}

// Check refuses an incomplete request.
func (r Request) Check() error {
	switch {
	case len(r.Command) == 0 || len(r.To) == 0 || slices.Contains(r.To, ""):
		return project.Usage("give functions and then a command, as in: tcb trace --to ParseAST -- clang -c two.c")
	case r.Limit < 1 || r.Limit > MaxHits:
		return project.Usage("--limit takes a number from 1 to %d", MaxHits)
	}
	return nil
}

// Run traces a command in a session of its own. The command's output goes to stderr.
func Run(ctx context.Context, u *ui.UI, settings project.Session, request Request) (_ Trace, err error) {
	s, image, err := settings.Toolchain.Open(ctx, u.Display, project.Needs{Tools: request.Command[:1], Debugger: true})
	if err != nil {
		return Trace{}, err
	}
	defer s.Close()
	spec := settings.Spec(image)
	spec.Scripts = frames.Scripts(scripts)
	spec.Reads = append(spec.Reads, session.WithNeighbours(session.FilesAmong(spec.Dir, request.Command)...)...)
	spec.Named = session.NamedFiles(spec.Dir, request.Command[1:])
	open, err := project.Host(s, u).Open(ctx, spec)
	if err != nil {
		return Trace{}, err
	}
	defer open.CloseInto(&err)
	defer u.Start("trace " + request.Command[0]).Drop()
	stdin := u.In
	if u.InputIsTerminal() {
		stdin = nil
	}
	var r recording
	if err := frames.Ask(ctx, open, "lldb_trace", request, stdin, &r); err != nil {
		return Trace{}, err
	}
	trace := r.tree(request)
	trace.toolchain = image.Manifest
	trace.suggestNames(open.Files(ctx), r.Modules)
	return trace, ctx.Err()
}
