package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

func passRunCommand(u *ui.UI) *cobra.Command {
	var o jobFlags
	var diff bool
	cmd := &cobra.Command{
		Use:   "run [SOURCE... INPUT] [-- OPT-ARGS...]",
		Short: "Run a pass on a .ll, .bc, .c or .cpp file",
		Example: `  tcb pass run count.cpp two.ll
  tcb pass run . two.c --pass mem2reg --pass fold --diff
  tcb pass run count.so two.ll -- -S -o out.ll`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			own, optArgs := splitAtDash(cmd, args)
			if _, err := o.complete(p, &own, &optArgs); err != nil {
				return err
			}
			return o.with(cmd.Context(), u, p, own, optArgs, false, func(job pass.Job, open *session.Session) error { return job.Run(cmd.Context(), open, diff) })
		}),
	}
	o.bind(cmd, u)
	cmd.Flags().BoolVar(&diff, "diff", false, "print what the pass changed in the IR")
	return cmd
}
