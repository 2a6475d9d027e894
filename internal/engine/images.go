package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
		// Podman lists a tag with a registry before it.
		tag = strings.TrimPrefix(strings.TrimPrefix(tag, "docker.io/library/"), "localhost/")
		if images.Own(tag, manifest) && !slices.Contains(own, tag) {
			own = append(own, tag)
		}
	}
	slices.SortFunc(own, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	return own
}

// Images lists the toolchains that tcb built, in no order.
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
	for i := range list {
		if found, err := e.client.ImageInspect(ctx, list[i].ID); err == nil {
			list[i].Tagged = found.Metadata.LastTagTime
		}
	}
	return list, nil
}

// Tag gives an image another tag.
func (e *Engine) Tag(ctx context.Context, name, tag string) error {
	return e.client.ImageTag(ctx, name, tag)
}

// Remove removes a tag, and with it the image unless it has another tag.
func (e *Engine) Remove(ctx context.Context, name string) error {
	e.awaitRemovals(ctx)
	_, err := e.client.ImageRemove(ctx, name, image.RemoveOptions{})
	if info, _ := e.Info(); err == nil && info.Podman && strings.HasPrefix(name, "tcb-") {
		// After `podman load`, an image may have the tag under both localhost and docker.io.
		if _, err = e.client.ImageRemove(ctx, name, image.RemoveOptions{}); errdefs.IsNotFound(err) {
			return nil
		}
	}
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
