package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/doctor"
	"github.com/tcb-dev/tcb/internal/ui"
)

func doctorCommand(u *ui.UI) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check that this machine can build and debug",
		Example: "  tcb doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d := doctor.Examine(cmd.Context(), u)
			if asJSON {
				if err := u.JSON(d); err != nil {
					return err
				}
			} else {
				d.Print(u.Out)
			}
			if !d.OK {
				return ExitStatus(1)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return cmd
}
