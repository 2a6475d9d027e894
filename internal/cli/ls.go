package cli

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

func lsCommand(u *ui.UI) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "ls",
		Short:   "List the toolchains, newest first",
		Example: "  tcb ls",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withStore(cmd.Context(), u, func(s store.Store) error {
				list, err := s.Images(cmd.Context())
				if err != nil {
					return err
				}
				if asJSON {
					return u.JSON(list)
				}
				table := tabwriter.NewWriter(u.Out, 0, 0, 2, ' ', 0)
				fmt.Fprintln(table, "TOOLCHAIN\tLLVM\tARCH\tSIZE\tIMAGE")
				for _, image := range list {
					m := image.Manifest
					fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", m.ShortName(), m.LLVMVersion, m.Arch, store.Size(image.Size), image.Tag)
				}
				return table.Flush()
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list as JSON, with the manifests")
	return cmd
}

// completeToolchain offers the engine's toolchains.
func completeToolchain(u *ui.UI) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		_ = withStore(cmd.Context(), u, func(s store.Store) error {
			list, err := s.Images(cmd.Context())
			for _, image := range list {
				names = append(names, image.Manifest.ShortName(), image.Tag)
			}
			return err
		})
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
