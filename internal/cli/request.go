package cli

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/progress"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/toolchains"
)

// buildFlags are the flags of `build llvm`, which `key llvm` takes too.
type buildFlags struct {
	request                          toolchains.Request
	debug, packaged                  bool
	source, sha256, prefix, platform string

	jobs                  int
	progress              string
	noCache, dryRun, json bool
}

func (o *buildFlags) bind(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&o.request.Version, "version", "", "LLVM's `major` version, 9 to 22 (default 10)")
	f.BoolVar(&o.debug, "debug", false, "build from source with symbols and sources (without it: optimised)")
	f.BoolVar(&o.packaged, "packaged", false, "take Debian's binaries: quick, but opt has no symbols")
	f.StringVar(&o.prefix, "prefix", "", "pack the LLVM that is installed in this `folder`")
	f.StringSliceVar(&o.request.Targets, "targets", nil, "the `targets` to build, or all (default: the engine's own)")
	f.StringVar(&o.request.ABIChecks, "abi-checks", "", "ABI-breaking checks: `on` or off (default off)")
	f.StringArrayVar(&o.request.CMake, "cmake", nil, "a CMake option, as `NAME=VALUE`")
	f.StringSliceVar(&o.request.With, "with", nil, "also build `clang`")
	f.StringVar(&o.source, "source", "", "build this `tarball` or URL in place of the catalogue's source")
	f.StringVar(&o.sha256, "sha256", "", "the `checksum` of --source")
	f.StringVar(&o.platform, "platform", "", "linux/amd64 or linux/arm64 (default: the engine's own)")
	f.IntVarP(&o.jobs, "jobs", "j", 0, "compile jobs (default: what the engine's cores and memory allow)")
	f.StringVar(&o.progress, "progress", "auto", "auto, tty, plain or quiet")
	f.BoolVar(&o.noCache, "no-cache", false, "build LLVM again from nothing, even if the image exists")
	f.BoolVar(&o.dryRun, "dry-run", false, "print the sources, the options and the expected cost, and build nothing")
	f.BoolVar(&o.json, "json", false, "print the result as JSON")
	cmd.MarkFlagsMutuallyExclusive("debug", "packaged", "prefix")
	cmd.MarkFlagsMutuallyExclusive("source", "packaged", "prefix")

	var majors []string
	for _, release := range toolchains.Releases {
		majors = append(majors, strconv.Itoa(release.Major))
	}
	completeWith(cmd, "version", majors...)
	completeWith(cmd, "abi-checks", "on", "off")
	completeWith(cmd, "with", "clang")
	completeWith(cmd, "platform", "linux/amd64", "linux/arm64")
	completeWith(cmd, "progress", progress.Modes...)
	_ = cmd.MarkFlagDirname("prefix")
}

// pin checks the flags and reads what they name on disk. It needs no engine.
func (o *buildFlags) pin() (supplier store.Supplier, err error) {
	switch {
	case o.jobs < 0:
		return nil, usage("--jobs takes a number above 0")
	case !slices.Contains(progress.Modes, o.progress):
		return nil, usage("--progress takes %s, not %q", strings.Join(progress.Modes, ", "), o.progress)
	case o.sha256 != "" && o.source == "":
		return nil, usage("--sha256 is the checksum of --source, which is not given")
	}
	o.request.Kind = toolchains.Optimised
	switch {
	case o.debug:
		o.request.Kind = toolchains.Debug
	case o.packaged:
		o.request.Kind = toolchains.Packaged
	case o.prefix != "":
		o.request.Kind = toolchains.Prefix
		o.request.Archive, supplier, err = store.Prefix(o.prefix)
	}
	if o.source != "" {
		o.request.Archive, supplier, err = store.Source(o.source, o.sha256)
	}
	if err == nil {
		_, err = o.resolve(runtime.GOARCH)
	}
	return supplier, err
}

// resolve gives the spec for an architecture, unless --platform names another.
func (o *buildFlags) resolve(arch string) (toolchains.Spec, error) {
	request := o.request
	request.Arch = cmp.Or(strings.TrimPrefix(o.platform, "linux/"), arch)
	spec, err := toolchains.Resolve(request)
	if err != nil {
		return spec, UsageError{err}
	}
	return spec, nil
}

// resolveOffline takes the engine's architecture if an engine answers at once, and otherwise the host's.
func (o *buildFlags) resolveOffline(ctx context.Context) (toolchains.Spec, error) {
	if _, err := o.pin(); err != nil {
		return toolchains.Spec{}, err
	}
	arch := runtime.GOARCH
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if eng, err := engine.Connect(ctx); err == nil {
		defer eng.Close()
		if info, err := eng.Info(); err == nil {
			arch = info.Arch
		}
	}
	return o.resolve(arch)
}
