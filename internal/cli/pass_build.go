package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/ui"
)

func passBuildCommand(u *ui.UI) *cobra.Command {
	var o project.PassFlags
	var output string
	cmd := &cobra.Command{
		Use:     "build [SOURCE...]",
		Short:   "Compile C++ files, a CMake project or a Make project into a plugin, and print its path",
		Example: "  tcb pass build count.cpp -o count.so\n  tcb pass build . -D WITH_TRACING=ON",
		RunE: inProject(func(cmd *cobra.Command, p *project.Project, args []string) (err error) {
			o.Positional = args
			request, err := p.PassBuild(o, u.Display)
			if err != nil {
				return err
			}
			job, err := request.Open(cmd.Context(), u, false)
			if err != nil {
				return err
			}
			defer job.CloseInto(&err)
			// The path is not cleaned, since a final slash asks for a directory.
			if !filepath.IsAbs(output) {
				output = p.Dir + "/" + output
			}
			paths, err := job.Build(cmd.Context(), output)
			for _, path := range paths {
				fmt.Fprintln(u.Out, compile.Nearby(p.Dir, path))
			}
			return err
		}),
	}
	bindPassSource(cmd, u, &o)
	cmd.Flags().StringVarP(&output, "output", "o", "", "`file` to write the plugin to, or a directory (default: the current directory)")
	return cmd
}
