package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/diagnose"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

// bindPassStop binds the flags that say where a pass is stopped, in a terminal or an editor.
func bindPassStop(cmd *cobra.Command, u *ui.UI, o *project.PassFlags) {
	bindPassRun(cmd, u, o)
	f := cmd.Flags()
	f.StringVar(&o.Function, "function", "", "stop only while the pass works on the IR function of this `name`")
	f.StringArrayVar(&o.Break, "break", nil, "stop at this `place` instead of the pass's first line: FUNCTION or FILE:LINE, optionally followed by: if CONDITION; repeatable")
	f.StringVar(&o.Created, "created", "", "stop where the pass creates the `value` that has this name in its output, such as %sum, %5 or @table")
	f.StringVar(&o.Erased, "erased", "", "stop where the pass erases the `value` that has this name in its input")
	f.BoolVar(&o.Crash, "crash", false, "stop only when the program crashes")
	cmd.MarkFlagsMutuallyExclusive("break", "created", "erased", "crash")
}

func passDebugCommand(u *ui.UI) *cobra.Command {
	var o project.PassFlags
	cmd := &cobra.Command{
		Use:   "debug [[SOURCE...] INPUT] [-- OPT-ARGS...]",
		Short: "Stop in a debugger on the first line of a pass",
		Long:  "Stop in a debugger on the first line of a pass.\nAt the prompt, `print F` shows IR, `origin I` says who made a value, and `rerun` recompiles the pass and starts again.",
		Example: `  tcb pass debug count.cpp two.ll
  tcb pass debug count.cpp two.ll --function square --batch -x bt -x 'print F'
  tcb pass debug two.ll --pass instcombine`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			request, err := resolvePass(cmd, u, p, o, args)
			if err != nil {
				return err
			}
			return investigate(cmd, u, request, true, func(c diagnose.Case) error { return c.Debug(cmd.Context(), request.Stop) })
		}),
	}
	bindPassStop(cmd, u, &o)
	bindPrompt(cmd, &o)
	return cmd
}

// bindPrompt binds the flags of a debugger in a terminal.
func bindPrompt(cmd *cobra.Command, o *project.PassFlags) {
	f := cmd.Flags()
	f.StringArrayVarP(&o.Commands, "execute", "x", nil, "debugger `command` to run once the program has stopped; repeatable")
	f.BoolVar(&o.Batch, "batch", false, "exit after the commands; the exit code is 1 if there was no stop or a command failed")
	f.StringVar(&o.Debugger, "debugger", "", "gdb or lldb (default gdb)")
	completeWith(cmd, "debugger", "gdb", "lldb")
}
