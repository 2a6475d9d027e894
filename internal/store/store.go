// Package store finds, pulls, builds or publishes the image for a Spec.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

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
	// Standalone builds in the engine's place, and Shared is the team's cache. Both may be nil.
	Standalone *engine.Builder
	Shared     *remotecache.Cache
	Work       workdir.Dir
	Display    *ui.Display
}

// BuildOptions change how an image is got, never what it holds.
type BuildOptions struct {
	// Jobs is 0 to fit it to the builder.
	Jobs                     int
	NoCache, CacheOnly, Push bool
	// Archive supplies the spec's archive, where that is on the user's disk.
	Archive source.Supplier
	// AcceptLicence allows the download of an NDK.
	AcceptLicence bool
	// Digest is the one image that the shared cache may supply.
	Digest string
	// onMiss is asked before anything is built.
	onMiss func() error
	// fresh reuses no step at all.
	fresh bool
}

// Built is an image, with what compiling it cost and where the shared cache has it, as far as those are known.
type Built struct {
	images.Image
	Cost      *Cost  `json:"cost,omitempty"`
	Published string `json:"published,omitempty"`
}

// Tag is the name of a spec's image.
func Tag(spec toolchains.Spec) string { return tagWith(spec, llb.Key(spec)) }

func tagWith(spec toolchains.Spec, key string) string {
	return images.Tag(string(spec.Product), spec.Major, string(spec.Kind), key)
}

// Has reports whether the engine has a spec's image.
func (s Store) Has(ctx context.Context, spec toolchains.Spec) bool {
	_, err := s.Engine.Image(ctx, Tag(spec))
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
func (s Store) Build(ctx context.Context, spec toolchains.Spec, opts BuildOptions) (Built, error) {
	key := llb.Key(spec)
	wanted := remotecache.Wanted{Tag: tagWith(spec, key), Key: key, Digest: opts.Digest}
	if spec.Product == toolchains.Server {
		if opts.Push {
			s.Display.Note("%s is not published, since the NDK's licence forbids passing it on", wanted.Tag)
		}
		if s.Shared, opts.Push, opts.CacheOnly = nil, false, false; s.Engine == nil {
			return Built{Image: images.Image{Tag: wanted.Tag, Key: key}}, nil
		}
	}
	old, err := images.Image{}, engine.ErrNoImage
	if s.Engine != nil {
		old, err = s.Engine.Image(ctx, wanted.Tag)
	}
	switch {
	case err != nil && !errors.Is(err, engine.ErrNoImage):
		return Built{}, err
	case opts.NoCache:
	case old.Key == key && opts.Push:
		entry, err := s.Shared.Find(ctx, remotecache.Wanted{Tag: wanted.Tag, Key: key})
		if err != nil {
			entry, err = s.publish(ctx, wanted.Tag, nil)
		}
		return Built{Image: old, Published: entry.Reference}, err
	case old.Key == key:
		return Built{Image: old}, nil
	default:
		if built, err := s.pull(ctx, wanted); err == nil || ctx.Err() != nil {
			return built, err
		}
	}
	if opts.CacheOnly {
		return Built{}, fmt.Errorf("the cache %s did not supply %s, and --cache-only builds nothing; publish it with the same command and --push in place of that flag", s.Shared, wanted.Tag)
	}
	if opts.onMiss != nil {
		if err := opts.onMiss(); err != nil {
			return Built{}, err
		}
	}
	built, err := s.buildAs(ctx, spec, wanted.Tag, opts)
	if err == nil && old.ID != "" && old.ID != built.ID {
		err = s.Engine.RemoveUntagged(ctx, old.ID)
	}
	return built, err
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
	switch {
	case s.Engine == nil:
	case archive == nil:
		err = s.Engine.Touch(ctx, tag)
	default:
		step := s.Display.Start("load the image into the engine")
		err = s.Engine.Load(ctx, io.NewSectionReader(archive, 0, math.MaxInt64), tag)
		step.Drop()
	}
	if err == nil && opts.Push {
		var entry remotecache.Entry
		entry, err = s.publish(ctx, tag, archive)
		built.Image, built.Published = entry.Image, entry.Reference
	}
	if err == nil && s.Engine != nil {
		built.Image, err = s.Engine.Image(ctx, tag)
	}
	return built, err
}
