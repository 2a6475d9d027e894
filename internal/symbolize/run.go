// Package symbolize resolves the addresses in a stack dump or Android tombstone to functions and source lines.
package symbolize

import (
	"context"
	"embed"
	"fmt"
	"io"
	"os"
	"slices"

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
func Run(ctx context.Context, u *ui.UI, p *project.Project, request Request) error {
	done := u.Wait("look for binaries")
	binaries, err := findBinaries(p.AbsAll(request.Binaries))
	done()
	if err != nil {
		return err
	}
	lines, err := readInput(ctx, u, p, request.Dump)
	if err != nil {
		return err
	}
	var places map[*Frame][]frames.Frame
	if slices.ContainsFunc(lines, func(line Line) bool { return line.Frame != nil }) {
		places, err = resolveInSession(ctx, u, p, request.SessionFlags, lines, binaries)
	}
	if err != nil {
		if len(binaries) > 0 || request.Toolchain != "" || len(request.Env)+len(request.Mount) > 0 || ctx.Err() != nil {
			return err
		}
		u.Note("the frames are only demangled, since %v", err)
	}
	return WriteDump(u.Out, lines, places)
}

func readInput(ctx context.Context, u *ui.UI, p *project.Project, name string) (lines []Line, err error) {
	from := u.In
	if name != "-" {
		if from, err = os.Open(p.Abs(name)); err != nil {
			return nil, fmt.Errorf("cannot read the dump: %w", err)
		}
		defer from.Close()
	} else if u.InputIsTerminal() {
		u.Note("paste the dump, and end it with Ctrl-D")
	}
	// A read of stdin cannot be interrupted, but a read of this pipe can.
	read, write := io.Pipe()
	defer context.AfterFunc(ctx, func() { write.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := io.Copy(write, from)
		write.CloseWithError(err)
	}()
	return ReadDump(read)
}

func resolveInSession(ctx context.Context, u *ui.UI, p *project.Project, flags project.SessionFlags, lines []Line, binaries []binary) (_ map[*Frame][]frames.Frame, err error) {
	request, err := p.Session(flags, u.Display)
	if err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, u.Display, store.Options{Cache: request.Toolchain.Cache})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	image, err := request.Toolchain.Choose(ctx, s, project.Needs{AllowLLDB: true})
	if err != nil && request.Toolchain.Name == "" && len(binaries) > 0 {
		// Any LLDB can read the user's own binaries.
		image, err = s.AnyDebugger(ctx)
	}
	if err != nil {
		return nil, err
	}
	spec := request.Spec(image)
	spec.Scripts = frames.Scripts(scripts)
	for _, b := range binaries {
		spec.Reads = append(spec.Reads, session.WithNeighbours(b.path)...)
	}
	open, err := project.Host(s, u).Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer open.CloseInto(&err)
	defer u.Start("symbolize").Drop()
	return resolver{open, binaries}.resolve(ctx, lines)
}
