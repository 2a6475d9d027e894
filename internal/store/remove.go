package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/workdir"
	"github.com/tcb-dev/tcb/llb"
)

// Remove removes toolchains, and what was kept for them alone in the builder's cache and the work folder. It reports each part.
func (s Store) Remove(ctx context.Context, list []images.Image, report func(string)) error {
	before, err := s.Engine.BuildRecords(ctx, llb.Record)
	if err != nil {
		return fmt.Errorf("cannot list the builder's cache: %w; see: tcb doctor", err)
	}
	for _, image := range list {
		if err := s.removeImage(ctx, image, report); err != nil {
			return err
		}
	}
	done := s.Display.Wait("free the builder's cache")
	defer done()
	if err := s.freeRecords(ctx, list, before, report); err != nil {
		return fmt.Errorf("cannot free the builder's cache: %w; try: tcb prune", err)
	}
	return nil
}

func (s Store) removeImage(ctx context.Context, image images.Image, report func(string)) error {
	done := s.Display.Wait("remove " + image.Tag)
	defer done()
	// The engine refuses to remove the last tag of an image in use. The main tag comes first in Tags, so that is the one that stays.
	for _, tag := range slices.Backward(image.Tags) {
		if err := s.Engine.Remove(ctx, tag); err != nil {
			return fmt.Errorf("cannot remove %s: %w; see what uses it with: docker ps --all --filter ancestor=%[1]s", tag, err)
		}
	}
	done()
	report(image.Tag)
	_ = os.Remove(s.Work.Path(workdir.Newest, filepath.Base(image.Key)))
	name := image.ShortID()
	for _, folder := range []string{workdir.Sessions, workdir.Sources} {
		size, err := s.Work.Remove(folder, name)
		if err != nil {
			return err
		}
		if size > 0 {
			report(fmt.Sprintf("%s (%s)", s.Work.Path(folder, name), Size(size)))
		}
	}
	return nil
}

// freeRecords removes the build records that only the removed images needed. before lists the records from when the images existed.
func (s Store) freeRecords(ctx context.Context, removed []images.Image, before map[string]engine.BuildRecord, report func(string)) error {
	now, err := s.Engine.BuildRecords(ctx, llb.Record)
	if err != nil {
		return err
	}
	remaining, err := s.Engine.Images(ctx)
	if err != nil {
		return err
	}
	ids, obsolete := unneeded(s.readBuildLists(now), keysOf(removed), keysOf(remaining), before, now)
	if err := s.pruneRecords(ctx, ids, report); err != nil {
		return err
	}
	for _, key := range obsolete {
		if _, err := s.Work.Remove(workdir.Builds, key); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) pruneRecords(ctx context.Context, ids []string, report func(string)) error {
	records, size, err := s.Engine.PruneBuildRecords(ctx, ids)
	if records > 0 {
		report(fmt.Sprintf("%d build steps and build folders in the engine (%s)", records, Size(size)))
	}
	return err
}

func keysOf(list []images.Image) (keys []string) {
	for _, image := range list {
		keys = append(keys, image.Key)
	}
	return keys
}

// unneeded chooses the records to remove, and the keys whose lists are then obsolete. lists holds the records that each key's builds used.
func unneeded(lists map[string][]string, removed, remaining []string, before, now map[string]engine.BuildRecord) (ids, obsolete []string) {
	needed := map[string]bool{}
	for _, key := range remaining {
		for _, id := range lists[key] {
			needed[id] = true
		}
	}
	// A build that failed left no image to remove. What it used goes when its build folder does.
	folderGoes := func(id string) bool {
		return now[id].Folder && !needed[id] && slices.ContainsFunc(removed, func(key string) bool { return slices.Contains(lists[key], id) })
	}
	used := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		if !slices.Contains(remaining, key) && (slices.Contains(removed, key) || slices.ContainsFunc(lists[key], folderGoes)) {
			obsolete = append(obsolete, key)
			for _, id := range lists[key] {
				used[id] = true
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(now)) {
		if !now[id].InImage && !needed[id] && (used[id] || before[id].InImage) {
			ids = append(ids, id)
		}
	}
	return ids, obsolete
}

// trackTimeout limits how long an interrupted tcb waits for the list of records.
const trackTimeout = 10 * time.Second

// trackRecords returns a function that lists, under a key, the build records that have been used in between.
// BuildKit cannot say which build a record belongs to. If this fails, the records stay until `tcb prune`.
func (s Store) trackRecords(ctx context.Context, key string) (save func()) {
	if s.Standalone != nil {
		return func() {}
	}
	before, err := s.Engine.BuildRecords(ctx, llb.Record)
	if err != nil {
		return func() {}
	}
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), trackTimeout)
		defer cancel()
		after, _ := s.Engine.BuildRecords(ctx, llb.Record)
		var ids strings.Builder
		for id, record := range after {
			// An interrupted build may not have released its records yet, and only the release counts as a use.
			if old, existed := before[id]; !existed || record.Uses > old.Uses || record.InUse && !old.InUse {
				fmt.Fprintln(&ids, cmp.Or(record.Source, id))
			}
		}
		if _, err := s.Work.Make(workdir.Builds); err != nil {
			return
		}
		if file, err := os.OpenFile(s.Work.Path(workdir.Builds, key), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
			_, _ = file.WriteString(ids.String())
			file.Close()
		}
	}
}

// readBuildLists returns the IDs of the records that each key's builds used. The files list a source by its name.
func (s Store) readBuildLists(now map[string]engine.BuildRecord) map[string][]string {
	lists := map[string][]string{}
	entries, _ := os.ReadDir(s.Work.Path(workdir.Builds))
	for _, entry := range entries {
		content, _ := os.ReadFile(s.Work.Path(workdir.Builds, entry.Name()))
		listed := strings.Fields(string(content))
		for id, record := range now {
			if record.Source != "" && slices.Contains(listed, record.Source) {
				listed = append(listed, id)
			}
		}
		lists[entry.Name()] = listed
	}
	return lists
}
