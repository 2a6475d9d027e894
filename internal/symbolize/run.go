// Package symbolize resolves the addresses in a stack dump or Android tombstone to functions and source lines.
package symbolize

import (
	"context"
	"embed"
	"fmt"
	"os"

	"github.com/tcb-dev/tcb/internal/frames"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

//go:embed scripts
var scripts embed.FS

// Request is the command line of `tcb symbolize`. Its paths may be relative to the project's directory.
type Request struct {
	project.SessionFlags
	// Dump is the file to read, or "-" for stdin.
	Dump     string
	Binaries []string
}

// Run prints a dump with its frames resolved. If the user named no binary and no toolchain, a missing engine or
// toolchain is not an error, since demangling needs neither.
func Run(ctx context.Context, u *ui.UI, p *project.Project, request Request) (err error) {
	done := u.Wait("look for binaries")
	binaries, err := openLibrary(p.AbsAll(request.Binaries), p.Root)
	done()
	defer binaries.close()
	if err != nil {
		return err
	}
	from := u.In
	if request.Dump != "-" {
		if from, err = os.Open(p.Abs(request.Dump)); err != nil {
			return fmt.Errorf("cannot read the dump: %w", err)
		}
		defer from.Close()
	} else if u.InputIsTerminal() {
		u.Note("paste the dump, and end it with Ctrl-D")
	}
	info, err := from.Stat()
	if err != nil {
		return fmt.Errorf("cannot read the dump: %w", err)
	}
	r := &run{Request: request, ui: u, project: p, resolver: resolver{library: binaries, said: map[string]bool{}}}
	defer r.closeInto(&err)
	if err := eachPart(ctx, from, !info.Mode().IsRegular(), func(text string) error { return r.write(ctx, text) }); err != nil {
		return err
	}
	if !r.sawFrame {
		u.Note("no stack frame was recognised; the manual lists the forms that tcb reads")
	}
	return nil
}

// run opens its session when the first frame comes.
type run struct {
	Request
	resolver
	parser
	ui       *ui.UI
	project  *project.Project
	sawFrame bool
	// closeStore is nil until the engine is reached.
	closeStore func()
}

func (r *run) closeInto(err *error) {
	if r.session != nil {
		r.session.CloseInto(err)
	}
	if r.closeStore != nil {
		r.closeStore()
	}
}

func (r *run) write(ctx context.Context, text string) error {
	lines, err := r.parse(text)
	if err != nil {
		return err
	}
	modules := modulesOf(lines)
	for _, module := range modules {
		r.library.search(module)
	}
	if len(modules) > 0 && !r.sawFrame {
		r.sawFrame = true
		if err := r.open(ctx); err != nil {
			if len(r.Binaries) > 0 || r.Toolchain != "" || len(r.Env)+len(r.Mount) > 0 || ctx.Err() != nil {
				return err
			}
			r.ui.Note("the frames are only demangled, since %v", err)
		}
	}
	var places map[*Frame][]frames.Frame
	if len(modules) > 0 && r.session != nil {
		step := r.ui.Start("symbolize")
		places, err = r.resolve(ctx, lines)
		step.Drop()
	}
	if err != nil {
		return err
	}
	return WriteDump(r.ui.Out, lines, places)
}

func (r *run) open(ctx context.Context) error {
	request, err := r.project.Session(r.SessionFlags, r.ui.Display)
	if err != nil {
		return err
	}
	s, err := store.Open(ctx, r.ui.Display, store.Options{Cache: request.Toolchain.Cache})
	if err != nil {
		return err
	}
	r.closeStore = s.Close
	image, err := request.Toolchain.Choose(ctx, s, project.Needs{AllowLLDB: true})
	if err != nil && request.Toolchain.Name == "" && len(r.library.binaries) > 0 {
		// Any LLDB can read the user's own binaries.
		image, err = s.AnyDebugger(ctx)
	}
	if err != nil {
		return err
	}
	spec := request.Spec(image)
	spec.Scripts = frames.Scripts(scripts)
	for _, b := range r.library.binaries {
		if b.member == nil {
			spec.Reads = append(spec.Reads, session.WithNeighbours(b.path)...)
		}
	}
	if r.library.unpacked != "" {
		spec.Reads = append(spec.Reads, r.library.unpacked)
	}
	r.session, err = project.Host(s, r.ui).Open(ctx, spec)
	return err
}
