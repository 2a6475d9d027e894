package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/config"
	"github.com/tcb-dev/tcb/internal/pass"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
)

func passBuildCommand() *cobra.Command {
	var o sourceFlags
	var output string
	cmd := &cobra.Command{
		Use:     "build [SOURCE...]",
		Short:   "Compile C++ files, a CMake project or a Make project into a plugin, and print its path",
		Example: "  tcb pass build count.cpp -o count.so\n  tcb pass build . -D WITH_TRACING=ON",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if len(args) == 0 {
				file, err := config.Find()
				if args = o.complete(file); err != nil {
					return err
				} else if len(args) == 0 {
					return usage("give the pass's source, or name it in tcb.toml, which tcb init writes")
				}
			}
			source, err := o.source(args)
			if err != nil {
				return err
			}
			if source.Kind == pass.Plugin {
				return usage("%s is built already; check it with: tcb pass check %[1]s", args[0])
			}
			return o.toolchain.with(ctx, nil, func(s store.Store, image images.Image) error {
				return inSession(ctx, s, image, source.Paths, func(open *session.Session) error {
					paths, err := pass.Build(ctx, open, source, output)
					for _, path := range paths {
						fmt.Println(path)
					}
					return err
				})
			})
		},
	}
	o.bind(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "the plugin's `file`, or a folder (default: the current folder)")
	return cmd
}
