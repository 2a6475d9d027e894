package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// stopFlags say where a pass is stopped, in a terminal or an editor.
type stopFlags struct {
	jobFlags
	options pass.DebugOptions
	in      string
}

func (o *stopFlags) bind(cmd *cobra.Command, u *ui.UI) {
	o.jobFlags.bind(cmd, u)
	f := cmd.Flags()
	f.StringVar(&o.options.Function, "function", "", "stop only for the IR function of this `name`")
	f.StringArrayVar(&o.options.Breaks, "break", nil, "stop at this `place` (FUNCTION or FILE:LINE, then optionally: if CONDITION) and not at the pass's entry")
	f.StringVar(&o.in, "in", "", "the `program` that runs the pass: opt, or clang as it compiles the input (default opt)")
	completeWith(cmd, "in", "opt", "clang")
}

// debug completes a copy of the flags from tcb.toml, and runs a function with their job.
func (o stopFlags) debug(ctx context.Context, u *ui.UI, p *project.Project, own, optArgs []string, run func(pass.Job, *session.Session, pass.DebugOptions) error) error {
	table, err := o.complete(p, &own, &optArgs)
	if err != nil {
		return err
	}
	opts, in := o.options, cmp.Or(o.in, table.In, "opt")
	opts.Function, opts.Breaks = cmp.Or(opts.Function, table.Function), project.Or(opts.Breaks, table.Break)
	if opts.Debugger = cmp.Or(opts.Debugger, table.Debugger, "gdb"); pass.Debuggers[opts.Debugger] == nil {
		return usage("--debugger takes gdb or lldb, not %q", opts.Debugger)
	}
	if o.inClang = in == "clang"; !o.inClang && in != "opt" {
		return usage("--in takes opt or clang, not %q", in)
	}
	return o.with(ctx, u, p, own, optArgs, true, func(job pass.Job, open *session.Session) error { return run(job, open, opts) })
}

func passDebugCommand(u *ui.UI) *cobra.Command {
	var o stopFlags
	cmd := &cobra.Command{
		Use:   "debug [SOURCE... INPUT] [-- OPT-ARGS...]",
		Short: "Stop in a debugger on the first line of a pass",
		Long:  "Stop in a debugger on the first line of a pass.\nThere, `print F` shows IR, and `rerun` recompiles the pass and starts again.",
		Example: `  tcb pass debug count.cpp two.ll
  tcb pass debug count.cpp two.ll --function square --batch -x bt -x 'print F'`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			own, optArgs := splitAtDash(cmd, args)
			return o.debug(cmd.Context(), u, p, own, optArgs, func(job pass.Job, open *session.Session, opts pass.DebugOptions) error {
				return job.Debug(cmd.Context(), open, opts)
			})
		}),
	}
	o.bind(cmd, u)
	f := cmd.Flags()
	f.StringArrayVarP(&o.options.Commands, "execute", "x", nil, "run a debugger `command` once the program has stopped")
	f.BoolVar(&o.options.Batch, "batch", false, "exit after the commands; the exit code is 1 if there was no stop or a command failed")
	f.StringVar(&o.options.Debugger, "debugger", "", "gdb or lldb (default gdb)")
	completeWith(cmd, "debugger", "gdb", "lldb")
	return cmd
}
