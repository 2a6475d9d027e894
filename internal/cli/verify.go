package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
)

func verifyCommand(u *ui.UI) *cobra.Command {
	var o project.BuilderFlags
	var source string
	cmd := &cobra.Command{
		Use:               "verify IMAGE",
		Short:             "Rebuild a toolchain from its manifest without cached steps, and compare the result with the image",
		Example:           "  tcb verify llvm-14-packaged\n  tcb verify llvm-9-debug --source ~/llvm-project",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeToolchain(u),
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			ctx := cmd.Context()
			if err := o.Check(); err != nil {
				return err
			}
			u.SetMode(o.Progress)
			s, err := store.Open(ctx, u.Display, p.Builder(o))
			if err != nil {
				return err
			}
			defer s.Close()
			image, err := newest(ctx, s, args[0])
			if err != nil {
				return err
			}
			c, err := s.Verify(ctx, image, source, o.Jobs)
			if err != nil {
				return err
			}
			for _, line := range c.Differences {
				fmt.Fprintln(u.Out, line)
			}
			if len(c.Differences) > 0 {
				return fmt.Errorf("%s is not what its sources give; remove it, and replace any shared copy with: tcb build … --no-cache --push", image.Tag)
			}
			layers := "and so are its layers' digests"
			if !c.SameLayers {
				layers = "though its layers were written otherwise"
			}
			fmt.Fprintf(u.Out, "%s is what its sources give: all %d files are the same, %s\n", image.Tag, c.Files, layers)
			return nil
		}),
	}
	bindBuilder(cmd, &o)
	cmd.Flags().StringVar(&source, "source", "", "`tarball`, URL, checkout, prefix or NDK that the image was built from, unless that is a pinned release")
	return cmd
}
