package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/scaffold"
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
			return scaffold.Init(cmd.Context(), u, p.Dir, editor)
		}),
	}
	cmd.Flags().StringVar(&editor, "editor", "", "also set up this `editor`: vscode or nvim")
	completeWith(cmd, "editor", "vscode", "nvim")
	return cmd
}
