package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/stack"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

type symbolizeFlags struct {
	toolchain project.SessionFlags
	binaries  []string
}

func symbolizeCommand(u *ui.UI) *cobra.Command {
	var o symbolizeFlags
	cmd := &cobra.Command{
		Use:   "symbolize [FILE]",
		Short: "Give the frames of a stack dump or a tombstone their functions and lines",
		Example: `  tcb symbolize crash.txt --toolchain llvm-9-debug
  adb logcat -d | tcb symbolize --binary build/`,
		Args: cobra.MaximumNArgs(1),
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			return o.run(cmd.Context(), u, p, append(args, "-")[0])
		}),
	}
	bindSession(cmd, u, &o.toolchain)
	cmd.Flags().StringArrayVar(&o.binaries, "binary", nil, "an unstripped program or library, or a folder with some, at this `path`")
	return cmd
}

func (o *symbolizeFlags) run(ctx context.Context, u *ui.UI, p *project.Project, name string) error {
	display := u.Display
	done := u.Wait("look for binaries")
	binaries, err := stack.FindBinaries(o.binaries)
	if done(); err != nil {
		return err
	}
	lines, err := readDump(ctx, u, name, display)
	if err != nil {
		return err
	}
	var places map[*stack.Frame][]stack.Place
	if slices.ContainsFunc(lines, func(line stack.Line) bool { return line.Frame != nil }) {
		places, err = o.resolve(ctx, u, p, lines, binaries)
	}
	if asked := len(binaries) > 0 || o.toolchain.Toolchain != ""; err != nil && (asked || ctx.Err() != nil) {
		return err
	} else if err != nil {
		display.Note("the frames are only demangled, since %v", err)
	}
	return stack.WriteDump(u.Out, lines, places)
}

func readDump(ctx context.Context, u *ui.UI, name string, display *ui.Display) (lines []stack.Line, err error) {
	var from io.ReadCloser = u.In
	if name != "-" {
		if from, err = os.Open(name); err != nil {
			return nil, fmt.Errorf("cannot read the dump: %w", err)
		}
		defer from.Close()
	} else if term.IsTerminal(int(u.In.Fd())) {
		display.Note("paste the dump, and end it with Ctrl-D")
	}
	// A read of stdin cannot be interrupted, but one of this pipe can.
	read, write := io.Pipe()
	defer context.AfterFunc(ctx, func() { write.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := io.Copy(write, from)
		write.CloseWithError(err)
	}()
	return stack.ReadDump(read)
}

func (o *symbolizeFlags) resolve(ctx context.Context, u *ui.UI, p *project.Project, lines []stack.Line, binaries []stack.Binary) (places map[*stack.Frame][]stack.Place, err error) {
	var reads []string
	for _, b := range binaries {
		reads = append(reads, b.Path)
	}
	request, err := p.Session(o.toolchain, u.Display)
	if err != nil {
		return nil, err
	}
	err = withStore(ctx, u, func(s store.Store) error {
		s.Shared = request.Toolchain.Cache
		var image images.Image
		if image, err = request.Toolchain.Choose(ctx, s, project.Needs{AllowLLDB: true}); err != nil && request.Toolchain.Name == "" && len(binaries) > 0 {
			image, err = s.AnyDebugger(ctx)
		}
		if err != nil {
			return err
		}
		return inSession(ctx, s, image, reads, func(open *session.Session) error {
			defer s.Display.Start("symbolize").Drop()
			places, err = stack.Symbolizer{Session: open, Binaries: binaries, Note: s.Display.Note}.Resolve(ctx, lines)
			return err
		})
	})
	return places, err
}
