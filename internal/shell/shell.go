// Package shell runs an interactive shell or one command with a toolchain on PATH.
package shell

import (
	"context"
	"embed"
	"io/fs"
	"slices"

	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

//go:embed scripts
var scripts embed.FS

// Run runs a command, or bash if there is none. A code other than 0 is a session.ExitStatus.
func Run(ctx context.Context, u *ui.UI, settings project.Session, command []string) error {
	if len(command) == 0 {
		command = []string{"bash", "--rcfile", session.Scripts + "/bashrc.sh"}
	}
	needs := project.Needs{Tools: command[:1], AllowLLDB: true, Debugger: slices.Contains([]string{"gdb", "lldb", "lldb-16"}, command[0])}
	s, image, err := settings.Toolchain.Open(ctx, u.Display, needs)
	if err != nil {
		return err
	}
	defer s.Close()
	spec := settings.Spec(image)
	spec.Scripts = []fs.FS{scripts}
	// The printers for IR also serve a gdb that the user starts by hand.
	spec = pass.WithPrinters(spec)
	return project.Host(s, u).Command(ctx, spec, command)
}
