package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/scaffold"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

func initCommand(u *ui.UI) *cobra.Command {
	var editor string
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Write a tcb.toml for the project in this folder, and an editor's launch entries",
		Example: "  tcb init\n  tcb init --editor vscode",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if editor != "" && scaffold.Editors[editor] == nil {
				return usage("--editor takes vscode or nvim, not %q", editor)
			}
			return runInit(cmd.Context(), u, editor)
		},
	}
	cmd.Flags().StringVar(&editor, "editor", "", "also set up `vscode` or nvim")
	completeWith(cmd, "editor", "vscode", "nvim")
	return cmd
}

func runInit(ctx context.Context, u *ui.UI, editor string) error {
	display := u.Display
	w := scaffold.Project{Wrote: func(path string) { fmt.Fprintln(u.Out, path) }, Note: display.Note, Command: ownCommand()}
	if err := w.WriteConfig(); err != nil {
		return err
	}
	p, err := project.Load(".")
	if err != nil {
		return err
	}
	file, err := p.File()
	if err != nil || editor == "" {
		return err
	}
	if err := scaffold.Editors[editor](w, file); err != nil || len(file.Pass.Source) == 0 {
		return err
	}
	if err := indexPass(ctx, u, p, file); err != nil && ctx.Err() == nil {
		display.Note("clangd will find LLVM's headers after the first debug session, or: tcb pass build")
	}
	return ctx.Err()
}

// ownCommand is how an editor starts tcb: by name if that finds it, which holds for the whole team, and otherwise by its path.
func ownCommand() []string {
	self, err := os.Executable()
	found, _ := exec.LookPath("tcb")
	a, _ := os.Stat(self)
	b, _ := os.Stat(found)
	if err != nil || os.SameFile(a, b) {
		// VS Code wants a path.
		return []string{"/usr/bin/env", "tcb"}
	}
	return []string{self}
}

// indexPass writes compile_commands.json, unless that would first build a toolchain.
func indexPass(ctx context.Context, u *ui.UI, p *project.Project, file project.File) error {
	var o sourceFlags
	names := o.complete(file)
	source, err := o.source(names)
	if err != nil {
		return err
	}
	request, err := p.Session(o.toolchain, u.Display)
	if r := request.Toolchain.Recipe; err == nil && r != nil {
		err = withStore(ctx, u, func(s store.Store) error {
			s.Shared = request.Toolchain.Cache
			pinned, err := r.Pin(ctx, u.Display)
			if err != nil {
				return err
			}
			if spec, err := pinned.SpecFor(ctx, s); err != nil || !s.Has(ctx, spec) {
				return errors.Join(err, errors.New("the toolchain is not built"))
			}
			return nil
		})
	}
	if err != nil {
		return err
	}
	s, image, closeStore, err := openToolchain(ctx, u, p, o.toolchain, project.Needs{})
	if err != nil {
		return err
	}
	defer closeStore()
	return inSession(ctx, s, image, source.Paths, func(open *session.Session) error { return pass.Index(ctx, open, source) })
}
