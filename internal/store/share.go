package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/tcb-dev/tcb/internal/remotecache"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// pull brings an image from the shared cache into the engine, if there is one. It notes a cache's failure.
func (s Store) pull(ctx context.Context, wanted remotecache.Wanted) (Built, error) {
	if s.Shared == nil {
		return Built{}, remotecache.ErrMiss
	}
	step := s.Display.Start("pull from " + s.Shared.String())
	defer step.Drop()
	entry, err := s.Shared.Find(ctx, wanted)
	built := Built{Image: entry.Image, Published: entry.Reference}
	if err == nil && s.Engine != nil {
		var bytes atomic.Int64
		if err = s.load(ctx, entry, func(n int) { step.Status(Size(bytes.Add(int64(n)))) }); err == nil {
			step.End()
			built.Image, err = s.Engine.Image(ctx, wanted.Tag)
		}
	}
	switch {
	case err == nil || ctx.Err() != nil:
	case !errors.Is(err, remotecache.ErrMiss):
		s.Display.Note("cannot use the cache %s: %v", s.Shared, err)
	case wanted.Digest != "":
		s.Display.Note("the cache %s does not have %s, which tcb.toml pins", s.Shared, wanted.Digest)
	}
	return built, err
}

func (s Store) load(ctx context.Context, entry remotecache.Entry, progress func(int)) error {
	if _, err := s.Work.Make(workdir.Downloads); err != nil {
		return err
	}
	archive, err := entry.Fetch(ctx, s.downloads(), progress)
	if err != nil {
		return err
	}
	defer archive.Close()
	return s.Engine.Load(ctx, archive, entry.Tag)
}

// publish puts an image in the shared cache, and returns its reference there. With no archive, the image is the engine's.
func (s Store) publish(ctx context.Context, tag string, archive *os.File) (entry remotecache.Entry, err error) {
	step := s.Display.Start("publish to " + s.Shared.String())
	defer step.Drop()
	if archive == nil {
		if archive, err = s.Work.Scratch(); err != nil {
			return entry, err
		}
		defer archive.Close()
		err = s.Engine.Save(ctx, tag, archive)
	}
	if err == nil {
		entry, err = s.Shared.Publish(ctx, tag, archive, s.Work.Scratch)
	}
	if err != nil {
		return entry, fmt.Errorf("%s is built, but cannot be published to %s: %w\nThe same command tries again", tag, s.Shared, err)
	}
	step.End()
	return entry, nil
}
