package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/moby/buildkit/client"

	"github.com/tcb-dev/tcb/images"
)

// ErrNoImage says that the engine has no toolchain of a name.
var ErrNoImage = errors.New("no such toolchain")

// Image returns the toolchain with a tag or ID.
func (e *Engine) Image(ctx context.Context, name string) (images.Image, error) {
	found, err := e.client.ImageInspect(ctx, name)
	switch {
	case errdefs.IsNotFound(err) || errdefs.IsInvalidArgument(err):
		return images.Image{}, ErrNoImage
	case err != nil:
		return images.Image{}, e.unanswered(err)
	case found.Config == nil || found.Config.Labels[images.ManifestLabel] == "":
		return images.Image{}, fmt.Errorf("%w: the image %s was not built by tcb", ErrNoImage, name)
	}
	manifest, err := images.ParseManifest(found.Config.Labels[images.ManifestLabel])
	if err != nil {
		return images.Image{}, fmt.Errorf("cannot use %s: %w", name, err)
	}
	return images.Image{Tag: name, ID: found.ID, Key: manifest.Key, Size: found.Size, Manifest: manifest}, nil
}

// Images lists the toolchains that tcb built, newest first.
func (e *Engine) Images(ctx context.Context) ([]images.Image, error) {
	summaries, err := e.client.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", images.ManifestLabel))})
	if err != nil {
		return nil, e.unanswered(err)
	}
	list := []images.Image{}
	for _, summary := range summaries {
		manifest, err := images.ParseManifest(summary.Labels[images.ManifestLabel])
		i := slices.IndexFunc(summary.RepoTags, func(tag string) bool { return images.Own(tag, manifest) })
		if err == nil && i >= 0 {
			list = append(list, images.Image{Tag: summary.RepoTags[i], ID: summary.ID, Key: manifest.Key, Size: summary.Size, Manifest: manifest})
		}
	}
	// An image's own date is fixed, so its age is that of its tag.
	tagged := map[string]time.Time{}
	for _, img := range list {
		if found, err := e.client.ImageInspect(ctx, img.ID); err == nil {
			tagged[img.ID] = found.Metadata.LastTagTime
		}
	}
	slices.SortFunc(list, func(a, b images.Image) int {
		return cmp.Or(tagged[b.ID].Compare(tagged[a.ID]), cmp.Compare(a.Tag, b.Tag))
	})
	return list, nil
}

// Remove removes a tag, and with it the image unless it has another tag.
func (e *Engine) Remove(ctx context.Context, name string) error {
	_, err := e.client.ImageRemove(ctx, name, image.RemoveOptions{})
	return err
}

// RemoveUntagged removes an image that has lost its last tag.
func (e *Engine) RemoveUntagged(ctx context.Context, id string) error {
	found, err := e.client.ImageInspect(ctx, id)
	if err != nil || len(found.RepoTags) > 0 {
		return nil
	}
	if err := e.Remove(ctx, id); !errdefs.IsConflict(err) {
		return err
	}
	return nil
}

// PruneBuildCache removes the builder's idle records whose description matches, and returns their number and size.
func (e *Engine) PruneBuildCache(ctx context.Context, own *regexp.Regexp) (records int, size int64, err error) {
	builder, err := e.Builder().dial(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer builder.Close()
	usage, err := builder.DiskUsage(ctx)
	if err != nil {
		return 0, 0, err
	}
	var ids []string
	for _, record := range usage {
		if own.MatchString(record.Description) {
			ids = append(ids, "id=="+record.ID)
		}
	}
	if len(ids) == 0 {
		// No filter would mean everything.
		return 0, 0, nil
	}
	pruned, done := make(chan client.UsageInfo), make(chan struct{})
	go func() {
		defer close(done)
		for record := range pruned {
			records++
			size += record.Size
		}
	}()
	err = builder.Prune(ctx, pruned, client.WithFilter(ids), client.PruneAll)
	close(pruned)
	<-done
	return records, size, err
}
