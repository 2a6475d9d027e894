package cli

import (
	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/symbolize"
	"github.com/tcb-dev/tcb/internal/ui"
)

func symbolizeCommand(u *ui.UI) *cobra.Command {
	request := symbolize.Request{Dump: "-"}
	cmd := &cobra.Command{
		Use:   "symbolize [FILE]",
		Short: "Resolve the addresses in a stack dump or Android tombstone to functions and source lines",
		Example: `  tcb symbolize crash.txt --toolchain llvm-9-debug
  adb logcat | tcb symbolize --binary build/`,
		Args: cobra.MaximumNArgs(1),
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			if len(args) > 0 {
				request.Dump = args[0]
			}
			return symbolize.Run(cmd.Context(), u, p, request)
		}),
	}
	bindSession(cmd, u, &request.SessionFlags)
	cmd.Flags().StringArrayVar(&request.Binaries, "binary", nil, "`path` of an unstripped program or library, or of a directory, an APK or a zip that has some (default: search the project); repeatable")
	return cmd
}
