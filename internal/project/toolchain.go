package project

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/remotecache"
	"github.com/tcb-dev/tcb/internal/store"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/toolchains"
)

// Cache returns the team's cache that a flag, TCB_CACHE or tcb.toml names, or nil. It contacts nothing.
func (p *Project) Cache(flag string) (*remotecache.Cache, error) {
	location, abs := cmp.Or(flag, os.Getenv("TCB_CACHE")), p.Abs
	fromProject := location == ""
	if fromProject {
		file, err := p.File()
		if err != nil || file.Cache == "" {
			return nil, err
		}
		location, abs = file.Cache, file.Abs
	}
	if remotecache.IsFolder(location) {
		location = abs(location)
	}
	cache, err := remotecache.Open(location)
	if err != nil {
		return nil, UsageError{err}
	}
	cache.FromProject = fromProject
	return cache, nil
}

// Toolchain says which image a session uses. With neither Name nor Recipe, it is the engine's only LLVM.
type Toolchain struct {
	// Name comes from --toolchain or TCB_TOOLCHAIN, and Recipe from tcb.toml. At most one is set.
	Name   string
	Recipe *Recipe
	// Cache may supply a missing image. It is nil if there is no cache.
	Cache *remotecache.Cache
}

// toolchain uses the product's table in tcb.toml if name is empty.
func (p *Project) toolchain(product toolchains.Product, name, cacheFlag string) (t Toolchain, err error) {
	t.Name = name
	t.Cache, err = p.Cache(cacheFlag)
	if err == nil && name == "" {
		t.Recipe, err = p.recipeFor(product)
	}
	return t, err
}

// Needs is what a command requires of its toolchain.
type Needs struct {
	// Tools are programs that the command will run. Of several matching images, one that has them is preferred.
	Tools []string
	// Debugger refuses an image that the engine would have to emulate, since ptrace does not work then.
	Debugger bool
	// AllowLLDB accepts an LLDB image as well as an LLVM.
	AllowLLDB bool
}

// Open connects to the engine and finds the image, which it pulls or builds if that is quick.
// Unless there is an error, the caller must close the store.
func (t Toolchain) Open(ctx context.Context, display *ui.Display, needs Needs) (s store.Store, image images.Image, err error) {
	s, err = store.Open(ctx, display, store.Options{Cache: t.Cache})
	if err != nil {
		return s, image, err
	}
	// The session needs the engine's description later, so fetch it meanwhile.
	go func() { _, _ = s.Engine.Info() }()
	image, err = t.Choose(ctx, s, needs)
	if err != nil {
		s.Close()
	}
	return s, image, err
}

// Choose is Open for a store that is already open.
func (t Toolchain) Choose(ctx context.Context, s store.Store, needs Needs) (image images.Image, err error) {
	if t.Recipe != nil {
		image, err = t.Recipe.provide(ctx, s)
	} else {
		image, err = s.Choose(ctx, t.Name, needs.Tools)
	}
	switch {
	case err != nil:
		return image, err
	case image.Manifest.Product != images.LLVM && !needs.AllowLLDB:
		return image, fmt.Errorf("%s has no LLVM; name another toolchain with --toolchain, and see: tcb ls", image.Manifest.ShortName())
	case needs.Debugger:
		return image, s.Native(image)
	}
	return image, nil
}

func (r Recipe) provide(ctx context.Context, s store.Store) (images.Image, error) {
	pinned, err := r.Pin(ctx, s.Display)
	if err != nil {
		return images.Image{}, err
	}
	spec, err := pinned.SpecFor(ctx, s)
	if err != nil {
		return images.Image{}, err
	}
	return s.Provide(ctx, spec, store.BuildOptions{Archive: pinned.Supplier, Digest: r.Digest}, "tcb build")
}

// ChooseLLDB returns the LLDB for a device session. If none is named, it takes one that works with the lldb-servers.
func (t Toolchain) ChooseLLDB(ctx context.Context, s store.Store, servers images.Image) (images.Image, error) {
	if t.Recipe != nil {
		return t.Recipe.provide(ctx, s)
	}
	return s.LLDB(ctx, t.Name, servers)
}
