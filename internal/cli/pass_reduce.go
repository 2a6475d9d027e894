package cli

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/diagnose"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

func passReduceCommand(u *ui.UI) *cobra.Command {
	var o project.PassFlags
	var reduction diagnose.Reduction
	cmd := &cobra.Command{
		Use:   "reduce [[SOURCE...] INPUT] [-- OPT-ARGS...]",
		Short: "Shrink an input on which a pass crashes, hangs or leaves invalid IR, and print the small file's path",
		Example: `  tcb pass reduce calls.cpp build/compile_commands.json -o test/wide-call.ll
  tcb pass reduce check.cpp big.ll --match 'unsupported type'`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			if reduction.Timeout < time.Millisecond {
				return project.Usage("--timeout takes a time above zero, such as 2s")
			}
			if reduction.Output == "" {
				return project.Usage("-o takes the name of a file")
			}
			request, err := resolvePass(cmd, u, p, o, args)
			if err != nil {
				return err
			}
			if reduction.Output, err = p.PassOutput(request, reduction.Output); err != nil {
				return err
			}
			if _, err := os.Stat(reduction.Output); err == nil && !cmd.Flags().Changed("output") && !diagnose.IsReduced(reduction.Output) {
				return project.Usage("reduced.ll exists and was not written by tcb, so it is not overwritten; name the output with -o")
			}
			return investigate(cmd, u, request, false, func(c diagnose.Case) error { return c.Reduce(cmd.Context(), reduction) })
		}),
	}
	bindPassRun(cmd, u, &o)
	f := cmd.Flags()
	f.StringVarP(&reduction.Output, "output", "o", "reduced.ll", "`file` for the reduced input")
	f.StringVar(&reduction.Match, "match", "", "`text` that the run must still print; with it, the run need not fail")
	f.DurationVar(&reduction.Timeout, "timeout", 10*time.Second, "how long one run of the pass may take before it counts as a hang")
	f.BoolVar(&reduction.JSON, "json", false, "print the result and the failure as JSON")
	return cmd
}
