package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

func passRunCommand(u *ui.UI) *cobra.Command {
	var o project.PassFlags
	var diff bool
	cmd := &cobra.Command{
		Use:   "run [[SOURCE...] INPUT] [-- OPT-ARGS...]",
		Short: "Run a pass on IR, on a C or C++ file, or on all files of a compile_commands.json",
		Example: `  tcb pass run count.cpp two.ll
  tcb pass run . two.c --pass mem2reg --pass fold --diff
  tcb pass run count.cpp build/compile_commands.json
  tcb pass run count.so two.ll -- -S -o out.ll`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) (err error) {
			request, err := resolvePass(cmd, u, p, o, args)
			if err != nil {
				return err
			}
			job, err := request.Open(cmd.Context(), u, false)
			if err != nil {
				return err
			}
			defer job.CloseInto(&err)
			result, err := job.Run(cmd.Context(), diff)
			if err != nil {
				return err
			}
			notes, err := result.Verdict()
			for _, note := range notes {
				u.Note("%s", note)
			}
			return err
		}),
	}
	bindPassRun(cmd, u, &o)
	cmd.Flags().BoolVar(&diff, "diff", false, "print what the pass changed in the IR")
	return cmd
}
