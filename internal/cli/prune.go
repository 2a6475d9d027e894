package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

func pruneCommand(u *ui.UI) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:     "prune",
		Short:   "Remove tcb's build directories, downloads and compiled passes, and list what was removed",
		Example: "  tcb prune\n  tcb prune --all",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withStore(cmd.Context(), u, func(s store.Store) error { return s.Prune(cmd.Context(), all, printRemoved(u)) })
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "remove the toolchains too")
	return cmd
}
