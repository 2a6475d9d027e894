package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/diagnose"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

func passBisectCommand(u *ui.UI) *cobra.Command {
	var o programFlags
	var timeout time.Duration
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "bisect [[SOURCE...] INPUT] [-- PROGRAM-ARGS...]",
		Short: "Find the run of a pass that makes the program go wrong",
		Long: "Find the run of a pass that makes the program go wrong.\n" +
			"tcb compares the program's output and exit code with those of the untransformed one, and prints the first change that makes them differ.",
		Example: `  tcb pass bisect sdiv.cpp divide.c
  tcb pass bisect sdiv.cpp divide.c --test '"$PROGRAM" | grep -qx "2 -1"' --debug`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			if timeout <= 0 {
				return project.Usage("--timeout takes a time above zero, such as 30s")
			}
			request, program, stop, err := o.resolve(cmd, u, p, args)
			if err != nil {
				return err
			}
			comparison := diagnose.Comparison{Program: program, Test: o.test, Timeout: timeout}
			return investigate(cmd, u, request, o.debug, func(c diagnose.Case) error { return c.Bisect(cmd.Context(), comparison, asJSON, stop) })
		}),
	}
	o.bind(cmd, u, "stop in that run of the pass", "with --debug, stop at this `place` instead of the pass's first line: FUNCTION or FILE:LINE; repeatable")
	f := cmd.Flags()
	f.StringVar(&o.test, "test", "", "shell `command` that succeeds if the program at $PROGRAM is good, in place of comparing outputs")
	f.DurationVar(&timeout, "timeout", time.Minute, "how long the untransformed program may run; the others get ten times what it took, and 2s more")
	f.BoolVar(&asJSON, "json", false, "print the finding as JSON")
	cmd.MarkFlagsMutuallyExclusive("json", "debug")
	return cmd
}
