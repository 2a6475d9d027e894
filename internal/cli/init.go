package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/scaffold"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

func initCommand(u *ui.UI) *cobra.Command {
	var editor string
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Write a tcb.toml for the project in the current directory, and optionally launch entries for an editor",
		Example: "  tcb init\n  tcb init --editor vscode",
		Args:    cobra.NoArgs,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, _ []string) error {
			return scaffold.Init(cmd.Context(), u, p.Dir, editor, indexPass)
		}),
	}
	cmd.Flags().StringVar(&editor, "editor", "", "also set up this `editor`: vscode or nvim")
	completeWith(cmd, "editor", "vscode", "nvim")
	return cmd
}

// indexPass is a scaffold.Indexer.
func indexPass(ctx context.Context, u *ui.UI, p *project.Project) error {
	var o sourceFlags
	file, err := p.File()
	if err != nil {
		return err
	}
	source, err := o.source(p, o.complete(file))
	if err != nil {
		return err
	}
	s, spec, closeStore, err := openToolchain(ctx, u, p, o.toolchain, project.Needs{})
	if err != nil {
		return err
	}
	defer closeStore()
	return inSession(ctx, project.Host(s, u), spec, source.Paths, func(open *session.Session) error { return pass.Index(ctx, open, source) })
}
