package project

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tcb-dev/tcb/internal/apt"
	"github.com/tcb-dev/tcb/internal/ndk"
	"github.com/tcb-dev/tcb/internal/source"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// Recipe describes an image, as the flags of `tcb build` or a table of tcb.toml do.
type Recipe struct {
	// Request.Version is the value of --ndk for an lldb-server.
	Request                toolchains.Request
	Debug, Packaged        bool
	Source, SHA256, Prefix string
	// Digest pins the image that a cache may supply.
	Digest string
	// Apt names more Debian packages, and lock is the file that pins them.
	Apt  []string
	lock string
	// origin is the path of tcb.toml if the recipe comes from there.
	origin string
}

// Recipes returns the toolchains that tcb.toml lists, in the order in which they are built.
func (p *Project) Recipes() (all []Recipe, err error) {
	file, err := p.File()
	if t := file.LLVM; t != nil {
		r := file.recipe(toolchains.LLVM, t.Build)
		r.Debug, r.Prefix = t.Debug, file.Abs(t.Prefix)
		r.Request.Targets, r.Request.ABIChecks, r.Request.CMake, r.Request.With = t.Targets, t.ABIChecks, t.CMake, t.With
		r.Apt, r.lock = t.Apt, filepath.Join(file.Dir(), apt.LockName)
		all = append(all, r)
	}
	if file.LLDB != nil {
		all = append(all, file.recipe(toolchains.LLDB, *file.LLDB))
	}
	if file.Server != nil {
		all = append(all, file.recipe(toolchains.Server, Build{Version: Version(p.ndk("", file))}))
	}
	return all, err
}

func (f File) recipe(product toolchains.Product, table Build) Recipe {
	return Recipe{
		Request: toolchains.Request{Product: product, Version: string(table.Version)}, Packaged: table.Packaged,
		Source: absUnlessURL(table.Source, f.Abs), SHA256: table.SHA256, Digest: table.Digest, origin: f.Path,
	}
}

// recipeFor returns the recipe for a product in tcb.toml, or nil if the file has none.
func (p *Project) recipeFor(product toolchains.Product) (*Recipe, error) {
	all, err := p.Recipes()
	for _, r := range all {
		if r.Request.Product == product {
			return &r, nil
		}
	}
	return nil, err
}

// Recipe returns the recipe for `tcb build PRODUCT`. If any flag describes the image, tcb.toml is not used.
func (p *Project) Recipe(flags Recipe, given bool) (Recipe, error) {
	if !given {
		listed, err := p.recipeFor(flags.Request.Product)
		if err != nil {
			return Recipe{}, err
		}
		if listed != nil {
			return *listed, nil
		}
	}
	flags.Source, flags.Prefix = absUnlessURL(flags.Source, p.Abs), p.Abs(flags.Prefix)
	flags.lock = filepath.Join(p.Dir, apt.LockName)
	if p.file.Path != "" {
		flags.lock = filepath.Join(p.file.Dir(), apt.LockName)
	}
	if flags.Request.Product == toolchains.Server {
		flags.Request.Version = p.ndk(flags.Request.Version, File{})
	}
	return flags, nil
}

func absUnlessURL(location string, abs func(string) string) string {
	if strings.Contains(location, "://") {
		return location
	}
	return abs(location)
}

// ndk returns the NDK that a flag, TCB_NDK or the file names: a release name, an absolute path, or nothing.
func (p *Project) ndk(flag string, file File) string {
	value, abs := cmp.Or(flag, os.Getenv("TCB_NDK")), p.Abs
	if value == "" && file.Server != nil {
		value, abs = file.Server.NDK, file.Abs
	}
	if ndk.IsName(value) {
		return value
	}
	return abs(value)
}

// locate adds the recipe's file and table to an error.
func (r Recipe) locate(err error) error {
	if err == nil || r.origin == "" {
		return err
	}
	return fmt.Errorf("%s, [%s]: %w", r.origin, r.Request.Product, err)
}

// Pinned is a checked recipe whose local sources have been read and hashed.
type Pinned struct {
	Recipe
	Supplier source.Supplier
}

// Pin checks the recipe and hashes the files that it names. It needs no engine.
func (r Recipe) Pin(ctx context.Context, display *ui.Display) (Pinned, error) {
	compiled := r.Debug || r.Source != ""
	switch {
	case r.SHA256 != "" && r.Source == "":
		return Pinned{}, r.locate(Usage("--sha256 is the checksum of --source, which is not given"))
	case compiled && (r.Packaged || r.Prefix != "") || r.Packaged && r.Prefix != "":
		return Pinned{}, r.locate(Usage("--packaged and --prefix use existing binaries, so they cannot be combined with each other, or with --debug or --source"))
	}
	defer display.Wait("read the source")()
	p := Pinned{Recipe: r}
	var err error
	p.Request.Kind = toolchains.Optimised
	switch {
	case r.Request.Product == toolchains.Server:
		p.Request.Archive, p.Supplier, err = source.NDK(r.Request.Version)
	case r.Debug:
		p.Request.Kind = toolchains.Debug
	case r.Packaged:
		p.Request.Kind = toolchains.Packaged
	case r.Prefix != "":
		p.Request.Kind = toolchains.Prefix
		p.Request.Archive, p.Supplier, err = source.Prefix(r.Prefix)
	}
	if r.Source != "" {
		p.Request.Archive, p.Supplier, err = p.pinSource(ctx)
	}
	if err != nil {
		return p, r.locate(err)
	}
	if _, err = p.Spec(runtime.GOARCH); err != nil {
		return p, err
	}
	p.Request.Apt, err = r.pinPackages(ctx, display)
	return p, r.locate(err)
}

func (r Recipe) pinPackages(ctx context.Context, display *ui.Display) (toolchains.Apt, error) {
	names, err := apt.Names(r.Apt)
	if err != nil {
		return toolchains.Apt{}, UsageError{err}
	}
	if len(names) == 0 {
		return toolchains.Apt{}, nil
	}
	return store.PinPackages(ctx, display, r.lock, names)
}

func (r Recipe) pinSource(ctx context.Context) (*toolchains.File, source.Supplier, error) {
	if info, err := os.Stat(r.Source); err != nil || !info.IsDir() {
		return source.Tarball(r.Source, r.SHA256)
	}
	if r.SHA256 != "" {
		return nil, nil, Usage("--sha256 is for a tarball, and %s is a directory", r.Source)
	}
	// The other settings decide which of the checkout's projects are packed.
	request := r.Request
	request.Archive, request.Arch = &toolchains.File{}, runtime.GOARCH
	spec, err := toolchains.Resolve(request)
	if err != nil {
		return nil, nil, UsageError{err}
	}
	return source.Checkout(ctx, r.Source, spec.Projects())
}

// Spec resolves the recipe for an architecture, unless the recipe names its own.
func (p Pinned) Spec(arch string) (toolchains.Spec, error) {
	request := p.Request
	request.Arch = cmp.Or(strings.TrimPrefix(request.Arch, "linux/"), arch)
	spec, err := toolchains.Resolve(request)
	if err != nil {
		return spec, p.locate(UsageError{err})
	}
	return spec, nil
}

// SpecFor resolves the recipe for the architecture that a store builds for.
func (p Pinned) SpecFor(ctx context.Context, s store.Store) (toolchains.Spec, error) {
	// A local engine nearly always has the host's architecture, and asking for that takes longer than finding the image.
	spec, err := p.Spec(runtime.GOARCH)
	if err != nil || s.Standalone == nil && s.Engine.Local() && s.Has(ctx, spec) {
		return spec, err
	}
	arch, err := s.Arch()
	if err != nil {
		return spec, err
	}
	return p.Spec(arch)
}
