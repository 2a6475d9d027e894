package store

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// Images lists all the engine's toolchains, newest first.
//
// Every image has the same creation date. Podman does not record when a tag is set, and the containerd store does not if the tag
// is unchanged. So an image's age is that of its file in the work folder, or the engine's record if that is later.
func (s Store) Images(ctx context.Context) ([]images.Image, error) {
	list, err := s.Engine.Images(ctx)
	for i, image := range list {
		if info, err := os.Stat(s.Work.Path(workdir.Newest, image.Key)); err == nil && info.ModTime().After(image.Tagged) {
			list[i].Tagged = info.ModTime()
		}
	}
	slices.SortFunc(list, func(a, b images.Image) int { return cmp.Or(b.Tagged.Compare(a.Tagged), cmp.Compare(a.Tag, b.Tag)) })
	return list, err
}

// markNewest records that the image with a tag and key has just been built or pulled.
func (s Store) markNewest(ctx context.Context, tag, key string) error {
	path := s.Work.Path(workdir.Newest, key)
	if _, err := s.Work.Make(workdir.Newest); err == nil && os.WriteFile(path, nil, 0o600) == nil {
		_ = os.Chtimes(path, time.Now(), time.Now())
	}
	// The engine's record also serves other work folders. Docker 20.10 writes it for this call, but not for a build or a load.
	return s.Engine.Tag(ctx, tag, tag)
}
