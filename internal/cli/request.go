package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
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

// buildFlags are the flags of `build`, which `key` takes too.
type buildFlags struct {
	request                          toolchains.Request
	debug, packaged, acceptLicence   bool
	source, sha256, prefix, platform string

	jobs                  int
	progress              string
	noCache, dryRun, json bool
}

// products are what `build` and `key` have a command for.
var products = []struct {
	product toolchains.Product
	what    string
	// examples are arguments.
	examples []string
	bind     func(*buildFlags, *cobra.Command)
}{
	{toolchains.LLVM, "an LLVM toolchain", []string{"--version 10 --debug", "--version 14 --packaged", "--debug --source ~/llvm-project --targets X86,AArch64"}, (*buildFlags).bindLLVM},
	{toolchains.LLDB, "an LLDB for Android devices", []string{"--packaged", "--version 19"}, (*buildFlags).bindLLDB},
	{toolchains.Server, "an image of an NDK's lldb-servers", []string{"--ndk r28c --accept-license", "--ndk android-ndk-r27d-linux.zip"}, (*buildFlags).bindServer},
}

// productCommands makes a command for each product. short has a %s for what the product is.
func productCommands(parent, short string, run func(context.Context, *buildFlags) error) (commands []*cobra.Command) {
	for _, p := range products {
		o := &buildFlags{request: toolchains.Request{Product: p.product}}
		prefix := fmt.Sprintf("  tcb %s %s ", parent, p.product)
		cmd := &cobra.Command{
			Use:     string(p.product),
			Short:   fmt.Sprintf(short, p.what),
			Example: prefix + strings.Join(p.examples, "\n"+prefix),
			Args:    cobra.NoArgs,
			RunE:    func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), o) },
		}
		p.bind(o, cmd)
		o.bind(cmd)
		commands = append(commands, cmd)
	}
	return commands
}

func (o *buildFlags) bind(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&o.platform, "platform", "", "linux/amd64 or linux/arm64 (default: the engine's own)")
	f.IntVarP(&o.jobs, "jobs", "j", 0, "compile jobs (default: what the engine's cores and memory allow)")
	f.StringVar(&o.progress, "progress", "auto", "auto, tty, plain or quiet")
	f.BoolVar(&o.noCache, "no-cache", false, "build again from nothing, even if the image exists")
	f.BoolVar(&o.dryRun, "dry-run", false, "print the sources, the options and the expected cost, and build nothing")
	f.BoolVar(&o.json, "json", false, "print the result as JSON")
	completeWith(cmd, "platform", "linux/amd64", "linux/arm64")
	completeWith(cmd, "progress", progress.Modes...)
}

// bindSource binds the flags that choose among the catalogue's majors, from the first on, and other sources.
func (o *buildFlags) bindSource(cmd *cobra.Command, first, usual int) {
	var majors []string
	for _, release := range toolchains.Releases {
		if release.Major >= first {
			majors = append(majors, strconv.Itoa(release.Major))
		}
	}
	f := cmd.Flags()
	f.StringVar(&o.request.Version, "version", "", fmt.Sprintf("the `major` version, %s to %s (default %d)", majors[0], majors[len(majors)-1], usual))
	f.StringVar(&o.source, "source", "", "build this `checkout`, tarball or URL in place of the catalogue's source")
	f.StringVar(&o.sha256, "sha256", "", "the `checksum` of --source")
	completeWith(cmd, "version", majors...)
}

func (o *buildFlags) bindLLVM(cmd *cobra.Command) {
	o.bindSource(cmd, 0, toolchains.DefaultMajor)
	f := cmd.Flags()
	f.BoolVar(&o.debug, "debug", false, "build from source with symbols and sources (without it: optimised)")
	f.BoolVar(&o.packaged, "packaged", false, "take Debian's binaries: quick, but opt has no symbols")
	f.StringVar(&o.prefix, "prefix", "", "pack the LLVM that is installed in this `folder`")
	f.StringSliceVar(&o.request.Targets, "targets", nil, "the `targets` to build, or all (default: the engine's own)")
	f.StringVar(&o.request.ABIChecks, "abi-checks", "", "ABI-breaking checks: `on` or off (default off)")
	f.StringArrayVar(&o.request.CMake, "cmake", nil, "a CMake option, as `NAME=VALUE`")
	f.StringSliceVar(&o.request.With, "with", nil, "also build `clang`")
	cmd.MarkFlagsMutuallyExclusive("debug", "packaged", "prefix")
	cmd.MarkFlagsMutuallyExclusive("source", "packaged", "prefix")
	completeWith(cmd, "abi-checks", "on", "off")
	completeWith(cmd, "with", "clang")
	_ = cmd.MarkFlagDirname("prefix")
}

func (o *buildFlags) bindLLDB(cmd *cobra.Command) {
	o.bindSource(cmd, toolchains.FirstLLDB, toolchains.DefaultLLDB)
	cmd.Flags().BoolVar(&o.packaged, "packaged", false, "take Debian's binaries, in about a minute")
	cmd.MarkFlagsMutuallyExclusive("source", "packaged")
}

func (o *buildFlags) bindServer(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&o.request.Version, "ndk", os.Getenv("TCB_NDK"), "the `NDK`: a name, a folder or a zip (default: TCB_NDK, the one installed, or "+toolchains.DefaultNDK+")")
	f.BoolVar(&o.acceptLicence, "accept-license", false, "accept the Android SDK License Agreement, "+toolchains.NDKLicence+", and so allow a download")
}

// pin checks the flags and reads what they name on disk. It needs no engine.
func (o *buildFlags) pin(ctx context.Context) (supplier store.Supplier, err error) {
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
	case o.request.Product == toolchains.Server:
		o.request.Archive, supplier, err = store.NDK(o.request.Version)
	case o.debug:
		o.request.Kind = toolchains.Debug
	case o.packaged:
		o.request.Kind = toolchains.Packaged
	case o.prefix != "":
		o.request.Kind = toolchains.Prefix
		o.request.Archive, supplier, err = store.Prefix(o.prefix)
	}
	if o.source != "" {
		o.request.Archive, supplier, err = o.pinSource(ctx)
	}
	if err == nil {
		_, err = o.resolve(runtime.GOARCH)
	}
	return supplier, err
}

func (o *buildFlags) pinSource(ctx context.Context) (*toolchains.File, store.Supplier, error) {
	if info, err := os.Stat(o.source); err != nil || !info.IsDir() {
		return store.Source(o.source, o.sha256)
	}
	if o.sha256 != "" {
		return nil, nil, usage("--sha256 is for a tarball, and %s is a folder", o.source)
	}
	// The other flags say which of its projects count.
	o.request.Archive = &toolchains.File{}
	spec, err := o.resolve(runtime.GOARCH)
	if err != nil {
		return nil, nil, err
	}
	return store.Checkout(ctx, o.source, spec.Projects())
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
	if _, err := o.pin(ctx); err != nil {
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
