package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

func shellCommand(u *ui.UI) *cobra.Command {
	var toolchain project.SessionFlags
	var device deviceFlags
	var attach bool
	cmd := &cobra.Command{
		Use:   "shell [-- COMMAND...]",
		Short: "Open a shell with a toolchain on PATH, or debug a process on an Android device",
		Long: `Open a shell, or run a command, in the current folder with a toolchain on PATH.

With --attach-device, open LLDB on an Android device instead. COMMAND is then launched on the device.
All other flags but --toolchain and --cache belong to that.`,
		Example: `  tcb shell
  tcb shell --toolchain llvm-10-debug -- opt -S -mem2reg two.ll
  tcb shell --attach-device --push build/demo:/data/local/tmp/ --break main.cpp:12 -- ./demo --verbose
  tcb shell --attach-device --package com.example.app --break JNI_OnLoad`,
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			ctx := cmd.Context()
			if attach {
				return session.Guarded(func() error { return device.run(ctx, u, p, toolchain, args) })
			}
			if flag := firstGiven(device.flags); flag != "" {
				return usage("--%s needs --attach-device", flag)
			}
			if len(args) == 0 {
				args = []string{"bash", "--rcfile", session.Scripts + "/bashrc.sh"}
			}
			s, image, closeStore, err := openToolchain(ctx, u, p, toolchain, project.Needs{Tools: args[:1], AllowLLDB: true, Debugger: slices.Contains([]string{"gdb", "lldb", "lldb-16"}, args[0])})
			if err != nil {
				return err
			}
			defer closeStore()
			spec, err := sessionSpec(image, nil)
			if err != nil {
				return err
			}
			return sessionHost(s).Command(ctx, spec, args)
		}),
	}
	cmd.Flags().SetInterspersed(false)
	bindSession(cmd, u, &toolchain)
	cmd.Flags().BoolVar(&attach, "attach-device", false, "debug on an Android device, through your adb server")
	device.bind(cmd, true)
	return cmd
}
