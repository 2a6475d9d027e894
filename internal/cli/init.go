package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/config"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/scaffold"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

func initCommand() *cobra.Command {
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
			return runInit(cmd.Context(), editor)
		},
	}
	cmd.Flags().StringVar(&editor, "editor", "", "also set up `vscode` or nvim")
	completeWith(cmd, "editor", "vscode", "nvim")
	return cmd
}

func runInit(ctx context.Context, editor string) error {
	display := ui.Standard().Display
	p := scaffold.Project{Wrote: func(path string) { fmt.Println(path) }, Note: display.Note, Command: ownCommand()}
	if err := p.WriteConfig(); err != nil {
		return err
	}
	file, err := config.Find()
	if err != nil || editor == "" {
		return err
	}
	if err := scaffold.Editors[editor](p, file); err != nil || len(file.Pass.Source) == 0 {
		return err
	}
	if err := indexPass(ctx, file); err != nil && ctx.Err() == nil {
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
func indexPass(ctx context.Context, file config.File) error {
	var o sourceFlags
	names := o.complete(file)
	source, err := o.source(names)
	if err != nil {
		return err
	}
	if r := recipeFor(file, toolchains.LLVM); r != nil && os.Getenv("TCB_TOOLCHAIN") == "" {
		err = withStore(ctx, func(s store.Store) error {
			if err := r.pin(ctx); err != nil {
				return err
			}
			if spec, err := r.resolveFor(ctx, s); err != nil || !s.Has(ctx, spec) {
				return errors.Join(err, errors.New("the toolchain is not built"))
			}
			return nil
		})
	}
	if err != nil {
		return err
	}
	return o.toolchain.with(ctx, nil, func(s store.Store, image images.Image) error {
		return inSession(ctx, s, image, source.Paths, func(open *session.Session) error { return pass.Index(ctx, open, source) })
	})
}
