package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/dap"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/session"
)

func dapCommand() *cobra.Command {
	return group("dap", "Serve an editor as a debug adapter, on stdio", dapPassCommand(), dapDeviceCommand())
}

func dapPassCommand() *cobra.Command {
	var o stopFlags
	cmd := &cobra.Command{
		Use:     "pass [SOURCE... INPUT] [-- OPT-ARGS...]",
		Short:   "Debug a pass in an editor; `tcb init --editor` writes the entry",
		Example: "  tcb dap pass\n  tcb dap pass count.cpp two.ll --function square",
		RunE: func(cmd *cobra.Command, args []string) error {
			return dap.Serve(cmd.Context(), dap.Workflow{Overlaps: true, Start: func(ctx context.Context, front session.Editor) error {
				own, optArgs := splitAtDash(cmd, args)
				return o.debug(ctx, slices.Clone(own), optArgs, func(job pass.Job, open *session.Session, opts pass.DebugOptions) error {
					return job.DebugIn(ctx, open, opts, front)
				})
			}})
		},
	}
	o.bind(cmd)
	return cmd
}

func dapDeviceCommand() *cobra.Command {
	var toolchain toolchainFlag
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
					return o.run(ctx, toolchain, args)
				}})
			})
		},
	}
	cmd.Flags().SetInterspersed(false)
	toolchain.bind(cmd)
	o.bind(cmd, false)
	return cmd
}
