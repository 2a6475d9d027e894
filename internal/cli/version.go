package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/ui"
)

func version() string {
	name := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("%s %s/%s", name, runtime.GOOS, runtime.GOARCH)
}

func versionCommand(u *ui.UI) *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print tcb's version",
		Example: "  tcb version",
		Args:    cobra.NoArgs,
		Run:     func(*cobra.Command, []string) { fmt.Fprintln(u.Out, "tcb", version()) },
	}
}
