package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/android"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/shell"
	"github.com/tcb-dev/tcb/internal/ui"
)

func shellCommand(u *ui.UI, guarded bool) *cobra.Command {
	var o project.DeviceFlags
	var attach bool
	cmd := &cobra.Command{
		Use:   "shell [-- COMMAND...]",
		Short: "Open a shell with a toolchain on PATH, or debug a process on an Android device",
		Long: `Open a shell, or run a command, in the current directory with a toolchain on PATH.

With --attach-device, open LLDB on an Android device instead. COMMAND is then launched on the device, and --env sets its variables.
Without --attach-device, only --toolchain, --cache, --env and --mount apply.`,
		Example: `  tcb shell
  tcb shell --toolchain llvm-10-debug -- opt -S -mem2reg two.ll
  tcb shell --env CFLAGS=-O1 --mount ../results:rw -- make test
  tcb shell --attach-device --push build/demo:/data/local/tmp/ --break main.cpp:12 -- ./demo --verbose
  tcb shell --attach-device --package com.example.app --break JNI_OnLoad`,
	}
	cmd.Flags().SetInterspersed(false)
	bindSession(cmd, u, &o.SessionFlags)
	cmd.Flags().BoolVar(&attach, "attach-device", false, "debug on an Android device, through your adb server")
	deviceOnly := bindDevice(cmd, &o)

	cmd.RunE = inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
		if attach {
			if !guarded {
				return ErrNeedsGuard
			}
			o.Program, o.Given = args, givenFlags(cmd)
			request, err := p.Device(o, u.Display)
			if err != nil {
				return err
			}
			return android.Run(cmd.Context(), u, request, nil)
		}
		if flag := firstGiven(deviceOnly); flag != "" {
			return usage("--%s needs --attach-device", flag)
		}
		settings, err := p.Session(o.SessionFlags, u.Display)
		if err != nil {
			return err
		}
		return shell.Run(cmd.Context(), u, settings, args)
	})
	return cmd
}
