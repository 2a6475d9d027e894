package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

func passBuildCommand(u *ui.UI) *cobra.Command {
	var o sourceFlags
	var output string
	cmd := &cobra.Command{
		Use:     "build [SOURCE...]",
		Short:   "Compile C++ files, a CMake project or a Make project into a plugin, and print its path",
		Example: "  tcb pass build count.cpp -o count.so\n  tcb pass build . -D WITH_TRACING=ON",
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
			ctx := cmd.Context()
			if len(args) == 0 {
				file, err := p.File()
				if args = o.complete(file); err != nil {
					return err
				} else if len(args) == 0 {
					return usage("give the pass's source, or name it in tcb.toml, which tcb init writes")
				}
			}
			source, err := o.source(p, args)
			if err != nil {
				return err
			}
			if source.Kind == pass.Plugin {
				return usage("%s is built already; check it with: tcb pass check %[1]s", args[0])
			}
			s, spec, closeStore, err := openToolchain(ctx, u, p, o.toolchain, project.Needs{})
			if err != nil {
				return err
			}
			defer closeStore()
			return inSession(ctx, project.Host(s, u), spec, source.Paths, func(open *session.Session) error {
				paths, err := pass.Build(ctx, open, source, output)
				for _, path := range paths {
					fmt.Fprintln(u.Out, path)
				}
				return err
			})
		}),
	}
	o.bind(cmd, u)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the plugin's `file`, or a folder (default: the current folder)")
	return cmd
}
