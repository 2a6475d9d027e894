package store

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/cache"
	"github.com/tcb-dev/tcb/llb"
)

// Remove removes toolchains, and tells report of each.
func (s Store) Remove(ctx context.Context, list []images.Image, report func(string)) error {
	for _, image := range list {
		if err := s.Engine.Remove(ctx, image.Tag); err != nil {
			return fmt.Errorf("cannot remove %s: %w", image.Tag, err)
		}
		report(image.Tag)
	}
	return nil
}

// Prune removes what tcb can make again, and with all the toolchains too. It tells report of each part.
func (s Store) Prune(ctx context.Context, all bool, report func(string)) error {
	containers, err := s.Engine.PruneContainers(ctx)
	if err != nil {
		return err
	}
	if containers > 0 {
		report(fmt.Sprintf("%d stopped sessions", containers))
	}
	volumes, err := s.Engine.PruneVolumes(ctx)
	if err != nil {
		return err
	}
	for _, name := range volumes {
		report("the volume " + name)
	}
	if all {
		list, err := s.Engine.Images(ctx)
		if err == nil {
			err = s.Remove(ctx, list, report)
		}
		if err != nil {
			return err
		}
	}
	records, size, err := s.Engine.PruneBuildCache(ctx, llb.Mark)
	if err != nil {
		return fmt.Errorf("cannot prune the builder's cache: %w", err)
	}
	if records > 0 {
		report(fmt.Sprintf("%d build steps and build folders in the engine (%s)", records, Size(size)))
	}
	running, err := s.Engine.Sessions(ctx)
	if err != nil {
		return err
	}
	for _, folder := range cache.Folders {
		dir := s.Cache.Path(folder)
		size := folderSize(dir)
		switch {
		case size == 0:
		case running > 0 && (folder == cache.Sessions || folder == cache.Unpacked):
			s.Display.Note("kept %s, since a session is running", dir)
		default:
			if err := os.RemoveAll(dir); err != nil {
				return err
			}
			report(fmt.Sprintf("%s (%s)", dir, Size(size)))
		}
	}
	return nil
}

func folderSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
