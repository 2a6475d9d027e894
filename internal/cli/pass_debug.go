package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/session"
)

func passDebugCommand() *cobra.Command {
	var o jobFlags
	var debug pass.DebugOptions
	var in string
	cmd := &cobra.Command{
		Use:   "debug SOURCE... INPUT [-- OPT-ARGS...]",
		Short: "Stop in a debugger on the first line of a pass",
		Long:  "Stop in a debugger on the first line of a pass.\nThere, `print F` shows IR, and `rerun` recompiles the pass and starts again.",
		Example: `  tcb pass debug count.cpp two.ll
  tcb pass debug count.cpp two.ll --function square --batch -x bt -x 'print F'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if pass.Debuggers[debug.Debugger] == nil {
				return usage("--debugger takes gdb or lldb, not %q", debug.Debugger)
			}
			if o.inClang = in == "clang"; !o.inClang && in != "opt" {
				return usage("--in takes opt or clang, not %q", in)
			}
			return o.with(cmd, args, true, func(job pass.Job, open *session.Session) error { return job.Debug(cmd.Context(), open, debug) })
		},
	}
	o.bind(cmd)
	f := cmd.Flags()
	f.StringVar(&debug.Function, "function", "", "stop only for the IR function of this `name`")
	f.StringArrayVar(&debug.Breaks, "break", nil, "stop at this `place` (FUNCTION or FILE:LINE, then optionally: if CONDITION) and not at the pass's entry")
	f.StringArrayVarP(&debug.Commands, "execute", "x", nil, "run a debugger `command` once the program has stopped")
	f.BoolVar(&debug.Batch, "batch", false, "exit after the commands; the exit code is 1 if there was no stop or a command failed")
	f.StringVar(&debug.Debugger, "debugger", "gdb", "gdb or lldb")
	f.StringVar(&in, "in", "opt", "the `program` that runs the pass: opt, or clang as it compiles the input")
	completeWith(cmd, "in", "opt", "clang")
	completeWith(cmd, "debugger", "gdb", "lldb")
	return cmd
}
