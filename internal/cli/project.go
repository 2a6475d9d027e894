package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/tcb-dev/tcb/internal/config"
	"github.com/tcb-dev/tcb/internal/ndk"
	"github.com/tcb-dev/tcb/internal/remotecache"
	"github.com/tcb-dev/tcb/toolchains"
)

// recipes are the toolchains that tcb.toml names, in the order in which they are built.
func recipes(file config.File) (all []*recipe) {
	add := func(product toolchains.Product, table config.Build) *recipe {
		r := &recipe{origin: file.Path, packaged: table.Packaged, source: table.Source, sha256: table.SHA256, digest: table.Digest}
		if r.request.Product, r.request.Version = product, string(table.Version); !strings.Contains(r.source, "://") {
			r.source = file.Local(r.source)
		}
		all = append(all, r)
		return r
	}
	if t := file.LLVM; t != nil {
		r := add(toolchains.LLVM, t.Build)
		r.debug, r.prefix = t.Debug, file.Local(t.Prefix)
		r.request.Targets, r.request.ABIChecks, r.request.CMake, r.request.With = t.Targets, t.ABIChecks, t.CMake, t.With
	}
	if file.LLDB != nil {
		add(toolchains.LLDB, *file.LLDB)
	}
	if file.Server != nil {
		add(toolchains.Server, config.Build{Version: config.Version(ndkOf(file))})
	}
	return all
}

// recipeFor returns the file's recipe for a product, or nil.
func recipeFor(file config.File, product toolchains.Product) *recipe {
	for _, r := range recipes(file) {
		if r.request.Product == product {
			return r
		}
	}
	return nil
}

// ndkOf is the default for --ndk.
func ndkOf(file config.File) string {
	var named string
	if file.Server != nil {
		if named = file.Server.NDK; !ndk.IsName(named) {
			named = file.Local(named)
		}
	}
	return cmp.Or(os.Getenv("TCB_NDK"), named)
}

const cacheUsage = "look for built images in this `repository` or folder (default: TCB_CACHE, or tcb.toml)"

// sharedCache opens the cache that the flag, the environment or tcb.toml names. It is nil if none does.
func sharedCache(flag string) (*remotecache.Cache, error) {
	location := cmp.Or(flag, os.Getenv("TCB_CACHE"))
	if location == "" {
		file, err := config.Find()
		if location = file.Cache; err != nil || location == "" {
			return nil, err
		}
		if remotecache.IsFolder(location) {
			location = file.Local(location)
		}
	}
	cache, err := remotecache.Open(location)
	if err != nil {
		return nil, UsageError{err}
	}
	return cache, nil
}

// orElse is cmp.Or for lists.
func orElse(given, fallback []string) []string {
	if len(given) > 0 {
		return given
	}
	return fallback
}

// runBuildCommand runs the file's build command on the host.
func runBuildCommand(ctx context.Context, file config.File) error {
	fmt.Fprintln(os.Stderr, "tcb:", file.Device.Build)
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", file.Device.Build)
	cmd.Dir, cmd.Stdout, cmd.Stderr = file.Dir(), os.Stderr, os.Stderr
	// Its compilers must end with it.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 5*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the build command of %s failed: %w", file.Path, err)
	}
	return nil
}
