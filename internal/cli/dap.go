package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/android"
	"github.com/tcb-dev/tcb/internal/dap"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

func dapCommand(u *ui.UI, guarded bool) *cobra.Command {
	return group(u, "dap", "Run as a debug adapter for an editor, on stdin and stdout", dapPassCommand(u), dapDeviceCommand(u, guarded))
}

func dapPassCommand(u *ui.UI) *cobra.Command {
	var o project.PassFlags
	cmd := &cobra.Command{
		Use:     "pass [[SOURCE...] INPUT] [-- OPT-ARGS...]",
		Short:   "Debug a pass in an editor; `tcb init --editor` writes the launch entry",
		Example: "  tcb dap pass\n  tcb dap pass count.cpp two.ll --function square",
		RunE: func(cmd *cobra.Command, args []string) error {
			return dap.Serve(cmd.Context(), u, dap.Workflow{Overlaps: true, Start: func(ctx context.Context, u *ui.UI, p *project.Project, front session.Editor) (err error) {
				request, err := resolvePass(cmd, u, p, o, args)
				if err != nil {
					return err
				}
				job, err := request.Open(ctx, u, true)
				if err != nil {
					return err
				}
				defer job.CloseInto(&err)
				return job.DebugIn(ctx, request.Stop, front)
			}})
		},
	}
	bindPassStop(cmd, u, &o)
	return cmd
}

func dapDeviceCommand(u *ui.UI, guarded bool) *cobra.Command {
	o := project.DeviceFlags{InEditor: true}
	cmd := &cobra.Command{
		Use:     "device [-- PROGRAM ARGS...]",
		Short:   "Debug a process on an Android device in an editor; `tcb init --editor` writes the launch entry",
		Example: "  tcb dap device --build\n  tcb dap device --package com.example.app",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !guarded {
				return ErrNeedsGuard
			}
			o.Program, o.Given = args, givenFlags(cmd)
			return dap.Serve(cmd.Context(), u, dap.Workflow{Start: func(ctx context.Context, u *ui.UI, p *project.Project, editor session.Editor) error {
				request, err := p.Device(o, u.Display)
				if err != nil {
					return err
				}
				return android.Run(ctx, u, request, editor)
			}})
		},
	}
	cmd.Flags().SetInterspersed(false)
	bindSession(cmd, u, &o.SessionFlags)
	cmd.Flag("env").Usage = "set a variable for the program, as `NAME[=VALUE]`; NAME alone passes on your own value; repeatable"
	bindDevice(cmd, &o)
	return cmd
}
