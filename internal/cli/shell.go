package cli

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
)

// toolchainFlag is --toolchain, which every session takes.
type toolchainFlag struct{ name string }

func (o *toolchainFlag) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.name, "toolchain", "", "the `image`: a tag, a key prefix, or a form such as llvm-10-debug (default: TCB_TOOLCHAIN, or the only one)")
	_ = cmd.RegisterFlagCompletionFunc("toolchain", completeToolchain)
}

// with runs a function with the chosen toolchain. tools are those that the job would like it to have.
func (o *toolchainFlag) with(ctx context.Context, tools []string, run func(store.Store, images.Image) error) error {
	return withStore(ctx, "auto", func(s store.Store) error {
		// A session needs the answer later.
		go func() { _, _ = s.Engine.Info() }()
		image, err := s.Choose(ctx, cmp.Or(o.name, os.Getenv("TCB_TOOLCHAIN")), tools)
		if err != nil {
			return err
		}
		return run(s, image)
	})
}

func inSession(ctx context.Context, s store.Store, image images.Image, reads []string, run func(*session.Session) error) error {
	open, err := session.Host{Engine: s.Engine, Cache: s.Cache}.Open(ctx, image, reads...)
	if err != nil {
		return err
	}
	defer open.Close()
	return run(open)
}

func shellCommand() *cobra.Command {
	var toolchain toolchainFlag
	cmd := &cobra.Command{
		Use:     "shell [-- COMMAND...]",
		Short:   "Open a shell, or run a command, in the current folder with a toolchain on PATH",
		Example: "  tcb shell\n  tcb shell --toolchain llvm-10-debug -- opt -S -mem2reg two.ll",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if len(args) == 0 {
				args = []string{"bash", "--rcfile", session.Scripts + "/bashrc.sh"}
			}
			return toolchain.with(ctx, args[:1], func(s store.Store, image images.Image) error {
				if slices.Contains([]string{"gdb", "lldb", "lldb-16"}, args[0]) {
					if err := s.Native(image); err != nil {
						return err
					}
				}
				return session.Host{Engine: s.Engine, Cache: s.Cache}.Command(ctx, image, args)
			})
		},
	}
	cmd.Flags().SetInterspersed(false)
	toolchain.bind(cmd)
	return cmd
}
