package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/remotecache"
	"github.com/tcb-dev/tcb/toolchains"
)

// errUnfit says that a pinned image is not the toolchain that the rest of its table in tcb.toml asks for.
var errUnfit = errors.New("it is not the toolchain that tcb.toml asks for")

// pinned returns the image with a digest, from the engine or from the cache. Its key may be any, since another version of tcb
// may have built it. If there is no such image, pinned says why in a note.
func (s Store) pinned(ctx context.Context, spec toolchains.Spec, digest string) (Built, error) {
	if err := remotecache.CheckDigest(digest); err != nil {
		s.Display.Note("not using the pinned image: %v", err)
		return Built{}, err
	}
	if s.Engine != nil {
		if image, err := s.Engine.Image(ctx, images.DigestTag(string(spec.Product), digest)); err == nil {
			if i := slices.IndexFunc(image.Tags, s.mayUse); i >= 0 {
				image.Tag = image.Tags[i]
			}
			err = fits(spec, image.Manifest)
			s.notePin(ctx, digest, err)
			return Built{Image: image}, err
		}
	}
	built, err := s.pullPinned(ctx, spec, digest)
	if err != nil && !errors.Is(err, errUnfit) && s.Engine != nil {
		if image, ok := s.findByDigest(ctx, spec, digest); ok {
			return Built{Image: image}, nil
		}
	}
	s.notePin(ctx, digest, err)
	return built, err
}

func (s Store) notePin(ctx context.Context, digest string, err error) {
	switch {
	case err == nil || ctx.Err() != nil:
	case errors.Is(err, errUnfit):
		s.Display.Note("not using the pinned image %s: %v", digest, err)
	case s.Shared == nil:
		s.Display.Note("the engine does not have %s, which tcb.toml pins, and no cache is named", digest)
	case errors.Is(err, remotecache.ErrMiss):
		s.Display.Note("the cache %s does not have %s, which tcb.toml pins", s.Shared, digest)
	default:
		s.Display.Note("cannot use the cache %s: %v", s.Shared, err)
	}
}

// fits compares a pinned image with the choices that mean the same in every version of tcb.
func fits(spec toolchains.Spec, m images.Manifest) error {
	if m.Product != string(spec.Product) || m.Kind != string(spec.Kind) || m.Arch != spec.Arch {
		return fmt.Errorf("%w: it is %s for %s", errUnfit, m.ShortName(), m.Arch)
	}
	// Of the tools, the user chooses only clang.
	spec.Tools = slices.DeleteFunc(slices.Clone(spec.Tools), func(tool string) bool { return tool != "clang" })
	if wrong := contradictions(spec, m.Facts); len(wrong) > 0 {
		return fmt.Errorf("%w: %s", errUnfit, strings.Join(wrong, "; "))
	}
	return nil
}

// pullPinned asks the cache which image has a digest, and fetches its layers unless the engine has that image.
func (s Store) pullPinned(ctx context.Context, spec toolchains.Spec, digest string) (Built, error) {
	if s.Shared == nil {
		return Built{}, remotecache.ErrMiss
	}
	step := s.Display.Start("pull from " + s.Shared.String())
	defer step.Drop()
	entry, err := s.Shared.FindDigest(ctx, digest)
	if err == nil {
		err = fits(spec, entry.Manifest)
	}
	if err != nil {
		return Built{}, err
	}
	entry.Tag = tagWith(spec, entry.Key)
	if s.Engine == nil {
		return Built{Image: entry.Image, Published: entry.Reference}, nil
	}
	tag := images.DigestTag(string(spec.Product), digest)
	if _, err = s.Engine.Image(ctx, entry.ID); err == nil {
		err = s.Engine.Tag(ctx, entry.ID, tag)
	} else {
		err = s.load(ctx, entry, tag, step)
	}
	if err != nil {
		return Built{}, err
	}
	// A second tag lets a short name find the image. It never replaces another image.
	named, err := s.local(ctx, entry.Tag)
	if errors.Is(err, engine.ErrNoImage) {
		named.Tag = s.pulledTag(entry.Tag)
		err = s.Engine.Tag(ctx, tag, named.Tag)
	}
	if err != nil {
		return Built{}, err
	}
	image, err := s.Engine.Image(ctx, tag)
	if slices.Contains(image.Tags, named.Tag) {
		image.Tag = named.Tag
	}
	return Built{Image: image, Published: entry.Reference}, err
}

// findByDigest looks for a pinned image in the engine with no help from a cache. The engine does not know an image's digest,
// so each candidate is packed as for a push. It is then tagged with the result, and is never packed again.
func (s Store) findByDigest(ctx context.Context, spec toolchains.Spec, digest string) (images.Image, bool) {
	list, _ := s.Images(ctx)
	for _, image := range list {
		if fits(spec, image.Manifest) != nil || slices.ContainsFunc(image.Tags, images.IsDigestTag) {
			continue
		}
		found, err := s.digestOf(ctx, image)
		if err == nil {
			err = s.Engine.Tag(ctx, image.ID, images.DigestTag(image.Manifest.Product, found))
		}
		if err != nil && ctx.Err() == nil {
			s.Display.Note("cannot compute the digest of %s: %v", image.Tag, err)
		}
		if found == digest {
			return image, true
		}
	}
	return images.Image{}, false
}

func (s Store) digestOf(ctx context.Context, image images.Image) (string, error) {
	defer s.Display.Start("compare " + image.Tag + " with the pinned digest").Drop()
	archive, err := s.save(ctx, image.Tag)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	return remotecache.Digest(ctx, archive, s.Work.Scratch)
}
