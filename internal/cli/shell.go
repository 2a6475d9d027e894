package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/config"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/toolchains"
)

// toolchainFlag is --toolchain and --cache, which every session takes.
type toolchainFlag struct{ name, cache string }

func (o *toolchainFlag) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.name, "toolchain", "", "the `image`: a tag, a key prefix, or a form such as llvm-10-debug (default: TCB_TOOLCHAIN, tcb.toml, or the only one)")
	cmd.Flags().StringVar(&o.cache, "cache", "", cacheUsage)
	_ = cmd.RegisterFlagCompletionFunc("toolchain", completeToolchain)
}

// withStore runs a function with a store that can pull.
func (o *toolchainFlag) withStore(ctx context.Context, run func(store.Store) error) error {
	cache, err := sharedCache(o.cache)
	if err != nil {
		return err
	}
	return withStore(ctx, func(s store.Store) error {
		s.Shared = cache
		return run(s)
	})
}

// with runs a function with the chosen LLVM. tools are those that the job would like it to have.
func (o *toolchainFlag) with(ctx context.Context, tools []string, run func(store.Store, images.Image) error) error {
	return o.withAny(ctx, tools, func(s store.Store, image images.Image) error {
		if image.Manifest.Product != images.LLVM {
			return fmt.Errorf("%s has no LLVM; name another toolchain with --toolchain, and see: tcb ls", image.Manifest.ShortName())
		}
		return run(s, image)
	})
}

// withAny also takes an LLDB, if one is named.
func (o *toolchainFlag) withAny(ctx context.Context, tools []string, run func(store.Store, images.Image) error) error {
	return o.withStore(ctx, func(s store.Store) error {
		// A session needs the answer later.
		go func() { _, _ = s.Engine.Info() }()
		image, err := o.choose(ctx, s, tools)
		if err != nil {
			return err
		}
		return run(s, image)
	})
}

func (o *toolchainFlag) named() string { return cmp.Or(o.name, os.Getenv("TCB_TOOLCHAIN")) }

func (o *toolchainFlag) choose(ctx context.Context, s store.Store, tools []string) (images.Image, error) {
	if o.named() == "" {
		file, err := config.Find()
		if err != nil {
			return images.Image{}, err
		}
		if r := recipeFor(file, toolchains.LLVM); r != nil {
			return r.provide(ctx, s)
		}
	}
	return s.Choose(ctx, o.named(), tools)
}

func inSession(ctx context.Context, s store.Store, image images.Image, reads []string, run func(*session.Session) error) error {
	open, err := session.Host{Engine: s.Engine, Work: s.Work}.Open(ctx, image, reads...)
	if err != nil {
		return err
	}
	defer open.Close()
	return run(open)
}

func shellCommand() *cobra.Command {
	var toolchain toolchainFlag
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
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if attach {
				return session.Guarded(func() error { return device.run(ctx, toolchain, args) })
			}
			if flag := firstGiven(device.flags); flag != "" {
				return usage("--%s needs --attach-device", flag)
			}
			if len(args) == 0 {
				args = []string{"bash", "--rcfile", session.Scripts + "/bashrc.sh"}
			}
			return toolchain.withAny(ctx, args[:1], func(s store.Store, image images.Image) error {
				if slices.Contains([]string{"gdb", "lldb", "lldb-16"}, args[0]) {
					if err := s.Native(image); err != nil {
						return err
					}
				}
				return session.Host{Engine: s.Engine, Work: s.Work}.Command(ctx, image, args)
			})
		},
	}
	cmd.Flags().SetInterspersed(false)
	toolchain.bind(cmd)
	cmd.Flags().BoolVar(&attach, "attach-device", false, "debug on an Android device, through your adb server")
	device.bind(cmd, true)
	return cmd
}
