package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

// An image's tag says who may use it. Anyone who can write to a cache can claim any key there, and a cloned project can
// name any cache, so the key alone is not enough.
//
//	tcb-llvm:14-packaged-KEY              built here, or pulled from a cache that the user named: serves every project
//	tcb-llvm:14-packaged-cache-HASH-KEY   pulled from a cache that a tcb.toml named: serves commands that use that cache
//	tcb-llvm:sha256-DIGEST                has this digest in a cache: serves projects that pin the digest

// cacheMark is the part of a tag that names a cache. Its hash is long enough that no one can find a second cache with the same mark.
var cacheMark = regexp.MustCompile(`-cache-[0-9a-f]{24}`)

// Tag is the name of a spec's image.
func Tag(spec toolchains.Spec) string { return tagWith(spec, llb.Key(spec)) }

func tagWith(spec toolchains.Spec, key string) string {
	return images.Tag(string(spec.Product), spec.Major, string(spec.Kind), key)
}

// plainTag removes the mark of a cache from a tag.
func plainTag(tag string) string { return cacheMark.ReplaceAllString(tag, "") }

// cacheTag adds the mark of the store's cache to a plain tag.
func (s Store) cacheTag(tag string) string {
	hash := sha256.Sum256([]byte(s.Shared.String()))
	key := len(tag) - len("-0123456789ab")
	return fmt.Sprintf("%s-cache-%x%s", tag[:key], hash[:12], tag[key:])
}

// pulledTag is the tag that an image gets when it comes from the store's cache.
func (s Store) pulledTag(tag string) string {
	if s.Shared.FromProject {
		return s.cacheTag(tag)
	}
	return tag
}

// mayUse reports whether this command may choose the image with a tag.
func (s Store) mayUse(tag string) bool {
	plain := plainTag(tag)
	return !images.IsDigestTag(tag) && (tag == plain || s.Shared != nil && tag == s.cacheTag(plain))
}

// usable keeps the images that this command may choose, each under a tag that allows it.
func (s Store) usable(list []images.Image) (kept []images.Image) {
	for _, image := range list {
		if i := slices.IndexFunc(image.Tags, s.mayUse); i >= 0 {
			image.Tag = image.Tags[i]
			kept = append(kept, image)
		}
	}
	return kept
}

// List returns the images of a product that this command may choose, newest first.
func (s Store) List(ctx context.Context, product string) ([]images.Image, error) {
	list, err := s.Images(ctx)
	return slices.DeleteFunc(s.usable(list), func(image images.Image) bool { return image.Manifest.Product != product }), err
}

// local returns the engine's image with a plain tag, or else the copy of it that came from the store's cache.
func (s Store) local(ctx context.Context, tag string) (images.Image, error) {
	if s.Engine == nil {
		return images.Image{}, engine.ErrNoImage
	}
	image, err := s.Engine.Image(ctx, tag)
	if errors.Is(err, engine.ErrNoImage) && s.Shared != nil {
		return s.Engine.Image(ctx, s.cacheTag(tag))
	}
	return image, err
}
