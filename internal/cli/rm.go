package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

func rmCommand(u *ui.UI) *cobra.Command {
	return &cobra.Command{
		Use:               "rm IMAGE...",
		Short:             "Remove toolchains",
		Example:           "  tcb rm llvm-14-packaged",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeToolchain(u),
		RunE: func(cmd *cobra.Command, names []string) error {
			return withStore(cmd.Context(), u, func(s store.Store) error {
				var chosen []images.Image
				for _, name := range names {
					found, err := s.Find(cmd.Context(), name)
					switch {
					case err != nil:
						return err
					case len(found) > 1:
						return fmt.Errorf("%s fits several images; name one by its tag:\n%s", name, store.Listing(found))
					case !images.Own(found[0].Tag, found[0].Manifest):
						return fmt.Errorf("tcb did not make %s; remove it with: docker rmi %[1]s", name)
					}
					chosen = append(chosen, found[0])
				}
				return s.Remove(cmd.Context(), chosen, printRemoved(u))
			})
		},
	}
}

func printRemoved(u *ui.UI) func(string) {
	return func(what string) { fmt.Fprintln(u.Out, "removed", what) }
}
