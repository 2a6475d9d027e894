package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/tcb-dev/tcb/internal/remotecache"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// pull brings the image with a plain tag from the cache into the engine. key may be empty. If the cache fails, pull says so in a note.
func (s Store) pull(ctx context.Context, tag, key string) (Built, error) {
	if s.Shared == nil {
		return Built{}, remotecache.ErrMiss
	}
	step := s.Display.Start("pull from " + s.Shared.String())
	defer step.Drop()
	entry, err := s.Shared.Find(ctx, tag, key)
	built := Built{Image: entry.Image, Published: entry.Reference}
	if err == nil && s.Engine != nil {
		if err = s.load(ctx, entry, s.pulledTag(tag), step); err == nil {
			built.Image, err = s.Engine.Image(ctx, s.pulledTag(tag))
		}
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, remotecache.ErrMiss) {
		s.Display.Note("cannot use the cache %s: %v", s.Shared, err)
	}
	return built, err
}

// load fetches an image's layers, stores the image in the engine under a tag, and ends the step.
func (s Store) load(ctx context.Context, entry remotecache.Entry, tag string, step *ui.Step) error {
	if _, err := s.Work.Make(workdir.Downloads); err != nil {
		return err
	}
	var bytes atomic.Int64
	archive, err := s.Shared.Fetch(ctx, entry, tag, s.fetcher(func(n int) { step.Status(Size(bytes.Add(int64(n)))) }))
	if err != nil {
		return err
	}
	defer archive.Close()
	if err := s.Engine.Load(ctx, archive, tag); err != nil {
		return err
	}
	step.End()
	return s.markNewest(ctx, tag, entry.Key)
}

// ensurePublished publishes an image of the engine unless the cache has it with every layer intact. It returns the reference in the cache.
// tag is the image's plain tag, and digest is set if the image is pinned.
func (s Store) ensurePublished(ctx context.Context, built Built, tag, digest string) (string, error) {
	var entry remotecache.Entry
	var err error
	if digest != "" {
		entry, err = s.Shared.FindDigest(ctx, digest)
	} else {
		entry, err = s.Shared.Find(ctx, tag, built.Key)
	}
	if err == nil {
		done := s.Display.Wait("check the image in " + s.Shared.String())
		err = s.Shared.Check(ctx, entry)
		done()
	}
	if err != nil && s.Engine != nil {
		entry, err = s.publish(ctx, built.Tag, tag, nil)
	}
	return entry.Reference, err
}

// publish puts an image in the cache under a plain tag. The image is in archive, or if that is nil in the engine under localTag.
func (s Store) publish(ctx context.Context, localTag, tag string, archive *os.File) (entry remotecache.Entry, err error) {
	step := s.Display.Start("publish to " + s.Shared.String())
	defer step.Drop()
	if archive == nil {
		if archive, err = s.save(ctx, localTag); err == nil {
			defer archive.Close()
		}
	}
	if err == nil {
		entry, err = s.Shared.Publish(ctx, tag, archive, s.Work.Scratch)
	}
	if err != nil {
		return entry, fmt.Errorf("%s is built, but cannot be published to %s: %w\nRun the same command to try again", localTag, s.Shared, err)
	}
	step.End()
	return entry, nil
}

// save copies an image out of the engine into a temporary docker archive.
func (s Store) save(ctx context.Context, tag string) (*os.File, error) {
	archive, err := s.Work.Scratch()
	if err != nil {
		return nil, err
	}
	if err := s.Engine.Save(ctx, tag, archive); err != nil {
		archive.Close()
		return nil, err
	}
	return archive, nil
}
