package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/source"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// recipe says what an image holds, from flags or from a table of tcb.toml.
type recipe struct {
	request                toolchains.Request
	debug, packaged        bool
	source, sha256, prefix string
	// origin is the file that it comes from, and digest what that pins.
	origin, digest string
	// supplier is set by pin.
	supplier source.Supplier
}

// bindSource binds the flags that choose among the catalogue's majors, from the first on, and other sources.
func (o *recipe) bindSource(cmd *cobra.Command, first, usual int) {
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

func (o *recipe) bindLLVM(cmd *cobra.Command) {
	o.bindSource(cmd, 0, toolchains.DefaultMajor)
	f := cmd.Flags()
	f.BoolVar(&o.debug, "debug", false, "build from source with symbols and sources (without it: optimised)")
	f.BoolVar(&o.packaged, "packaged", false, "take Debian's binaries: quick, but opt has no symbols")
	f.StringVar(&o.prefix, "prefix", "", "pack the LLVM that is installed in this `folder`")
	f.StringSliceVar(&o.request.Targets, "targets", nil, "the `targets` to build, or all (default: the engine's own)")
	f.StringVar(&o.request.ABIChecks, "abi-checks", "", "ABI-breaking checks: `on` or off (default off)")
	f.StringArrayVar(&o.request.CMake, "cmake", nil, "a CMake option, as `NAME=VALUE`")
	f.StringSliceVar(&o.request.With, "with", nil, "also build `clang`")
	completeWith(cmd, "abi-checks", "on", "off")
	completeWith(cmd, "with", "clang")
	_ = cmd.MarkFlagDirname("prefix")
}

func (o *recipe) bindLLDB(cmd *cobra.Command) {
	o.bindSource(cmd, toolchains.FirstLLDB, toolchains.DefaultLLDB)
	cmd.Flags().BoolVar(&o.packaged, "packaged", false, "take Debian's binaries, in about a minute")
}

const ndkUsage = "the `NDK`: a name such as r28c, a folder or a zip (default: TCB_NDK, tcb.toml, or the one installed)"

func (o *recipe) bindServer(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.request.Version, "ndk", "", ndkUsage)
}

// place says which table an error is about.
func (o *recipe) place(err error) error {
	if err == nil || o.origin == "" {
		return err
	}
	return fmt.Errorf("%s, [%s]: %w", o.origin, o.request.Product, err)
}

// pin checks the recipe and reads what it names on disk. It needs no engine.
func (o *recipe) pin(ctx context.Context) (err error) {
	compiled := o.debug || o.source != ""
	switch {
	case o.sha256 != "" && o.source == "":
		return o.place(usage("--sha256 is the checksum of --source, which is not given"))
	case compiled && (o.packaged || o.prefix != "") || o.packaged && o.prefix != "":
		return o.place(usage("--packaged and --prefix take binaries as they are, so they go neither together nor with --debug or --source"))
	}
	defer ui.Standard().Wait("read the source")()
	o.request.Kind = toolchains.Optimised
	switch {
	case o.request.Product == toolchains.Server:
		o.request.Version = cmp.Or(o.request.Version, os.Getenv("TCB_NDK"))
		o.request.Archive, o.supplier, err = source.NDK(o.request.Version)
	case o.debug:
		o.request.Kind = toolchains.Debug
	case o.packaged:
		o.request.Kind = toolchains.Packaged
	case o.prefix != "":
		o.request.Kind = toolchains.Prefix
		o.request.Archive, o.supplier, err = source.Prefix(o.prefix)
	}
	if o.source != "" {
		o.request.Archive, o.supplier, err = o.pinSource(ctx)
	}
	if err != nil {
		return o.place(err)
	}
	_, err = o.resolve(runtime.GOARCH)
	return err
}

func (o *recipe) pinSource(ctx context.Context) (*toolchains.File, source.Supplier, error) {
	if info, err := os.Stat(o.source); err != nil || !info.IsDir() {
		return source.Tarball(o.source, o.sha256)
	}
	if o.sha256 != "" {
		return nil, nil, usage("--sha256 is for a tarball, and %s is a folder", o.source)
	}
	// The other flags say which of its projects count.
	request := o.request
	request.Archive, request.Arch = &toolchains.File{}, runtime.GOARCH
	spec, err := toolchains.Resolve(request)
	if err != nil {
		return nil, nil, UsageError{err}
	}
	return source.Checkout(ctx, o.source, spec.Projects())
}

// resolve gives the spec for an architecture, unless the request names another.
func (o *recipe) resolve(arch string) (toolchains.Spec, error) {
	request := o.request
	request.Arch = cmp.Or(strings.TrimPrefix(request.Arch, "linux/"), arch)
	spec, err := toolchains.Resolve(request)
	if err != nil {
		return spec, o.place(UsageError{err})
	}
	return spec, nil
}

// resolveFor gives the spec for a store's architecture.
func (o *recipe) resolveFor(ctx context.Context, s store.Store) (toolchains.Spec, error) {
	// A socket is nearly always this machine's own engine, and asking it takes longer than finding the image.
	spec, err := o.resolve(runtime.GOARCH)
	if err != nil || s.Standalone == nil && s.Engine.Local() && s.Has(ctx, spec) {
		return spec, err
	}
	arch, err := s.Arch()
	if err != nil {
		return spec, err
	}
	return o.resolve(arch)
}

// provide returns the recipe's image for a session.
func (o *recipe) provide(ctx context.Context, s store.Store) (images.Image, error) {
	if err := o.pin(ctx); err != nil {
		return images.Image{}, err
	}
	spec, err := o.resolveFor(ctx, s)
	if err != nil {
		return images.Image{}, err
	}
	return s.Provide(ctx, spec, store.BuildOptions{Archive: o.supplier, Digest: o.digest}, "tcb build")
}
