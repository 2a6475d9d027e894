// Package store finds, pulls, builds or publishes the image for a Spec.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/remotecache"
	"github.com/tcb-dev/tcb/internal/source"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/internal/workdir"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

// Store is an engine's toolchains, with the means to get more.
type Store struct {
	// Engine may be nil for a Build that a standalone builder solves and that is published.
	Engine *engine.Engine
	// Standalone is a builder to use instead of the engine's own, and Shared is the team's cache. Both may be nil.
	Standalone *engine.Builder
	Shared     *remotecache.Cache
	Work       workdir.Dir
	Display    *ui.Display
}

// BuildOptions say how to get an image.
type BuildOptions struct {
	// Jobs is the number of compile jobs, or 0 for as many as the builder allows.
	Jobs                     int
	NoCache, CacheOnly, Push bool
	// Archive supplies the spec's archive, where that is on the user's disk.
	Archive source.Supplier
	// AcceptLicence allows the download of an NDK.
	AcceptLicence bool
	// Digest names the image in a cache, whatever its key. If that image cannot be had, only a local build stands in for it.
	Digest string
	// onMiss is called before anything is built, and may refuse the build.
	onMiss func() error
	// fresh installs the packages again too.
	fresh bool
}

// Built is an image, with what compiling it cost and where the shared cache has it, as far as those are known.
type Built struct {
	images.Image
	Cost      *Cost  `json:"cost,omitempty"`
	Published string `json:"published,omitempty"`
}

// Has reports whether the engine has a spec's image.
func (s Store) Has(ctx context.Context, spec toolchains.Spec) bool {
	_, err := s.local(ctx, Tag(spec))
	return err == nil
}

// Arch is the architecture that is built for.
func (s Store) Arch() (string, error) {
	if s.Standalone != nil {
		return s.Standalone.Arch, nil
	}
	info, err := s.Engine.Info()
	return info.Arch, err
}

// Build returns the spec's image: from the engine, from the shared cache, or else newly built.
// The image becomes the newest, so that its short name now means this image.
func (s Store) Build(ctx context.Context, spec toolchains.Spec, opts BuildOptions) (Built, error) {
	built, err := s.obtain(ctx, spec, opts)
	if err != nil || s.Engine == nil {
		return built, err
	}
	if built.Key != llb.Key(spec) {
		s.Display.Note("tcb.toml pins an image from another version of tcb, or from other sources or options; to build a new image, remove its digest")
	}
	return built, s.markNewest(ctx, built.Tag, built.Key)
}

func (s Store) obtain(ctx context.Context, spec toolchains.Spec, opts BuildOptions) (Built, error) {
	key := llb.Key(spec)
	tag := tagWith(spec, key)
	if spec.Product == toolchains.Server {
		if opts.Push {
			s.Display.Note("%s is not published, since the NDK's licence forbids passing it on", tag)
		}
		s.Shared, opts.Push, opts.CacheOnly = nil, false, false
		if s.Engine == nil {
			return Built{Image: images.Image{Tag: tag, Key: key}}, nil
		}
	}
	if !opts.NoCache {
		if built, err := s.reuse(ctx, spec, key, opts); !errors.Is(err, engine.ErrNoImage) {
			return built, err
		}
	}
	if opts.CacheOnly {
		return Built{}, fmt.Errorf("the cache %s did not supply %s, and --cache-only builds nothing; to build and publish the image, use --push in place of --cache-only", s.Shared, tag)
	}
	if err := s.canBuild(); err != nil {
		return Built{}, fmt.Errorf("cannot build %s: %w", tag, err)
	}
	if opts.onMiss != nil {
		if err := opts.onMiss(); err != nil {
			return Built{}, err
		}
	}
	// A missing image has no ID, and nothing is removed then.
	old, _ := s.local(ctx, tag)
	built, err := s.buildAs(ctx, spec, tag, opts)
	if err == nil && s.Engine != nil {
		err = s.markNewest(ctx, tag, key)
	}
	if err == nil && old.ID != "" && old.ID != built.ID {
		err = s.Engine.RemoveUntagged(ctx, old.ID)
	}
	return built, err
}

// reuse finds the image in the engine or the cache, and publishes it if asked. The error is ErrNoImage if it must be built.
func (s Store) reuse(ctx context.Context, spec toolchains.Spec, key string, opts BuildOptions) (built Built, err error) {
	digest := strings.ToLower(strings.TrimSpace(opts.Digest))
	if digest != "" {
		if built, err = s.pinned(ctx, spec, digest); err != nil {
			// No other image of the cache may stand in for the pinned one, not even one that was pulled earlier.
			digest = ""
			built, err = Store{Engine: s.Engine}.byKey(ctx, tagWith(spec, key), key)
		}
	} else {
		built, err = s.byKey(ctx, tagWith(spec, key), key)
	}
	if err != nil || !opts.Push {
		return built, cmp.Or(ctx.Err(), err)
	}
	built.Published, err = s.ensurePublished(ctx, built, tagWith(spec, built.Key), digest)
	if err != nil && s.Engine == nil {
		// The copy in the cache is damaged, and there is no other.
		err = engine.ErrNoImage
	}
	return built, err
}

// byKey finds the image with a key in the engine, or else pulls it.
func (s Store) byKey(ctx context.Context, tag, key string) (Built, error) {
	image, err := s.local(ctx, tag)
	if err != nil && !errors.Is(err, engine.ErrNoImage) || image.Key == key {
		return Built{Image: image}, err
	}
	built, err := s.pull(ctx, tag, key)
	if err != nil {
		return Built{}, engine.ErrNoImage
	}
	return built, nil
}

// buildAs solves the spec's graph, and puts the image in the engine and, if asked, in the shared cache.
func (s Store) buildAs(ctx context.Context, spec toolchains.Spec, tag string, opts BuildOptions) (built Built, err error) {
	var archive *os.File
	if s.Standalone != nil {
		if archive, err = s.Work.Scratch(); err != nil {
			return built, err
		}
		defer archive.Close()
	}
	if built.Cost, err = s.solve(ctx, spec, engine.Output{Tag: tag, Archive: archive}, opts); err != nil {
		return built, err
	}
	if s.Engine != nil && archive != nil {
		step := s.Display.Start("load the image into the engine")
		err = s.Engine.Load(ctx, io.NewSectionReader(archive, 0, math.MaxInt64), tag)
		step.Drop()
	}
	if err == nil && opts.Push {
		var entry remotecache.Entry
		entry, err = s.publish(ctx, tag, tag, archive)
		built.Image, built.Published = entry.Image, entry.Reference
	}
	if err == nil && s.Engine != nil {
		built.Image, err = s.Engine.Image(ctx, tag)
	}
	return built, err
}
