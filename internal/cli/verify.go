package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/store"
)

func verifyCommand() *cobra.Command {
	var o builderFlags
	var source string
	cmd := &cobra.Command{
		Use:               "verify IMAGE",
		Short:             "Build a toolchain again from its manifest, with no cached step, and compare",
		Example:           "  tcb verify llvm-14-packaged\n  tcb verify llvm-9-debug --source ~/llvm-project",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeToolchain,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return o.with(ctx, true, func(s store.Store) error {
				image, err := newest(ctx, s, args[0])
				if err != nil {
					return err
				}
				c, err := s.Verify(ctx, image, source, o.jobs)
				if err != nil {
					return err
				}
				for _, line := range c.Differences {
					fmt.Println(line)
				}
				if len(c.Differences) > 0 {
					return fmt.Errorf("%s is not what its sources give; remove it, and replace any shared copy with: tcb build … --no-cache --push", image.Tag)
				}
				layers := map[bool]string{true: "and so are its layers' digests", false: "though its layers were written otherwise"}[c.SameLayers]
				fmt.Printf("%s is what its sources give: all %d files are the same, %s\n", image.Tag, c.Files, layers)
				return nil
			})
		},
	}
	o.bind(cmd)
	cmd.Flags().StringVar(&source, "source", "", "the `tarball`, URL, checkout, prefix or NDK that it was built from, if that is not in the catalogue")
	return cmd
}
