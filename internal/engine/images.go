package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"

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
	return images.Image{Tag: name, ID: found.ID, Key: manifest.Key, Size: found.Size, Manifest: manifest, Tags: ownTags(found.RepoTags, manifest)}, nil
}

// ownTags returns the tags that tcb gave an image, shortest first.
func ownTags(tags []string, manifest images.Manifest) (own []string) {
	for _, tag := range tags {
		if images.Own(tag, manifest) {
			own = append(own, tag)
		}
	}
	slices.SortFunc(own, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	return own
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
		if tags := ownTags(summary.RepoTags, manifest); err == nil && len(tags) > 0 {
			list = append(list, images.Image{Tag: tags[0], ID: summary.ID, Key: manifest.Key, Size: summary.Size, Manifest: manifest, Tags: tags})
		}
	}
	// Every image has the same creation date, so the time of tagging gives the order.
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

// Tag gives an image another tag.
func (e *Engine) Tag(ctx context.Context, name, tag string) error {
	return e.client.ImageTag(ctx, name, tag)
}

// Touch makes the image with a tag the newest, by setting the tag again. Docker 20.10 does not record when a build or a load sets a tag.
func (e *Engine) Touch(ctx context.Context, tag string) error { return e.Tag(ctx, tag, tag) }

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
