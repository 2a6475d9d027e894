package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/diagnose"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

func passRunCommand(u *ui.UI) *cobra.Command {
	var o project.PassFlags
	var show diagnose.Show
	cmd := &cobra.Command{
		Use:   "run [[SOURCE...] INPUT] [-- OPT-ARGS...]",
		Short: "Run a pass on IR, on a C or C++ file, or on all files of a compile_commands.json",
		Long:  "Run a pass on IR, on a C or C++ file, or on all files of a compile_commands.json.\nAfter a failure, tcb names the pass, the IR function and your line.",
		Example: `  tcb pass run count.cpp two.ll
  tcb pass run . two.c --pass mem2reg --pass fold --diff
  tcb pass run count.cpp build/compile_commands.json
  tcb pass run count.so two.ll -- -S -o out.ll`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			request, err := resolvePass(cmd, u, p, o, args)
			if err != nil {
				return err
			}
			if show.View, err = p.PassOutput(request, show.View); err != nil {
				return err
			}
			return investigate(cmd, u, request, false, func(c diagnose.Case) error { return c.Run(cmd.Context(), show) })
		}),
	}
	bindPassRun(cmd, u, &o)
	f := cmd.Flags()
	f.BoolVar(&show.Diff, "diff", false, "print what your pass changed in the IR")
	f.StringVar(&show.View, "view", "", "write an HTML `file` that shows each change as a diff and as control-flow graphs")
	f.BoolVar(&show.JSON, "json", false, "print the exit status and what was found of a failure as JSON; the program's stdout goes to stderr")
	cmd.MarkFlagsMutuallyExclusive("diff", "json")
	return cmd
}
