package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/dap"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

func dapCommand(u *ui.UI) *cobra.Command {
	return group(u, "dap", "Serve an editor as a debug adapter, on stdio", dapPassCommand(u), dapDeviceCommand(u))
}

func dapPassCommand(u *ui.UI) *cobra.Command {
	var o stopFlags
	cmd := &cobra.Command{
		Use:     "pass [SOURCE... INPUT] [-- OPT-ARGS...]",
		Short:   "Debug a pass in an editor; `tcb init --editor` writes the entry",
		Example: "  tcb dap pass\n  tcb dap pass count.cpp two.ll --function square",
		RunE: func(cmd *cobra.Command, args []string) error {
			return dap.Serve(cmd.Context(), dap.Workflow{Overlaps: true, Start: func(ctx context.Context, front session.Editor) error {
				own, optArgs := splitAtDash(cmd, args)
				p, err := project.Load(".")
				if err != nil {
					return err
				}
				return o.debug(ctx, ui.Standard(), p, slices.Clone(own), optArgs, func(job pass.Job, open *session.Session, opts pass.DebugOptions) error {
					return job.DebugIn(ctx, open, opts, front)
				})
			}})
		},
	}
	o.bind(cmd, u)
	return cmd
}

func dapDeviceCommand(u *ui.UI) *cobra.Command {
	var toolchain project.SessionFlags
	var o deviceFlags
	cmd := &cobra.Command{
		Use:     "device [-- PROGRAM ARGS...]",
		Short:   "Debug a process on an Android device in an editor; `tcb init --editor` writes the entry",
		Example: "  tcb dap device --build\n  tcb dap device --package com.example.app",
		RunE: func(cmd *cobra.Command, args []string) error {
			return session.Guarded(func() error {
				return dap.Serve(cmd.Context(), dap.Workflow{Start: func(ctx context.Context, front session.Editor) error {
					o := o
					o.request.Editor = front
					p, err := project.Load(".")
					if err != nil {
						return err
					}
					return o.run(ctx, ui.Standard(), p, toolchain, args)
				}})
			})
		},
	}
	cmd.Flags().SetInterspersed(false)
	bindSession(cmd, u, &toolchain)
	o.bind(cmd, false)
	return cmd
}
