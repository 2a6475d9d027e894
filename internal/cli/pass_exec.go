package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/diagnose"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

// programFlags are those of the commands that run the transformed program.
type programFlags struct {
	project.PassFlags
	links []string
	test  string
	debug bool
}

func (o *programFlags) bind(cmd *cobra.Command, u *ui.UI, debugUsage, breakUsage string) {
	bindPassRun(cmd, u, &o.PassFlags)
	bindPrompt(cmd, &o.PassFlags)
	f := cmd.Flags()
	f.StringArrayVar(&o.links, "link", nil, "`file` to link with, which the pass does not see: C, C++, IR, an object or a library; or -lNAME; repeatable")
	f.StringArrayVar(&o.Args, "opt-arg", nil, "`argument` for opt, as in --opt-arg=-stats; repeatable")
	f.BoolVar(&o.debug, "debug", false, debugUsage)
	f.StringArrayVar(&o.Break, "break", nil, breakUsage)
}

// resolve returns no stop without --debug.
func (o *programFlags) resolve(cmd *cobra.Command, u *ui.UI, p *project.Project, args []string) (job project.PassJob, program diagnose.Program, stop *pass.Stop, err error) {
	for _, name := range []string{"execute", "batch", "debugger", "break"} {
		if cmd.Flags().Changed(name) && !o.debug {
			return job, program, nil, project.Usage("--%s needs --debug", name)
		}
	}
	o.Positional, args = splitAtDash(cmd, args)
	if job, err = p.PassRun(o.PassFlags, u.Display); err != nil {
		return job, program, nil, err
	}
	if o.debug {
		// tcb.toml's places to stop are for tcb pass debug.
		stop = &job.Stop
		stop.Function, stop.Breaks = "", stop.Breaks[:len(o.Break)]
	}
	program, err = p.PassProgram(&job, o.links, args, o.test)
	return job, program, stop, err
}

func passExecCommand(u *ui.UI) *cobra.Command {
	var o programFlags
	var output string
	cmd := &cobra.Command{
		Use:   "exec [[SOURCE...] INPUT] [-- PROGRAM-ARGS...]",
		Short: "Apply a pass, link the result and run it",
		Long:  "Apply a pass, link the result and run it.\nThe program has your stdin, stdout and stderr, and its exit code is tcb's.",
		Example: `  tcb pass exec enter.cpp main.c --link runtime.c -- input.txt
  tcb pass exec enter.cpp main.c --link runtime.c --debug`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			request, program, stop, err := o.resolve(cmd, u, p, args)
			if err != nil {
				return err
			}
			if output, err = p.PassOutput(request, output, program.Links...); err != nil {
				return err
			}
			request.Request.DebugInfo = o.debug
			return investigate(cmd, u, request, o.debug, func(c diagnose.Case) error { return c.Exec(cmd.Context(), program, output, stop) })
		}),
	}
	o.bind(cmd, u, "step through the transformed program in its own source", "with --debug, stop at this `place` in the program instead of main: FUNCTION or FILE:LINE; repeatable")
	cmd.Flags().StringVarP(&output, "output", "o", "", "`file` to keep the program in")
	return cmd
}
