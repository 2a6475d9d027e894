// Package remotecache keeps images where a team can reach them: in a registry's repository, or in a folder with OCI's layout.
package remotecache

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/download"
)

// ErrMiss says that a cache works and lacks an image.
var ErrMiss = errors.New("it does not have the image")

// Limits on what is taken from a cache. A layer may have download.MaxSize.
const (
	maxLayers   = 32
	maxMetadata = 4 << 20
)

// place is a kind of cache.
type place interface {
	fmt.Stringer
	// image opens the image of a name, or if there is a digest that one. Nothing of it is verified yet.
	image(ctx context.Context, name, digest string) (v1.Image, error)
	// put makes the name visible last, and at once.
	put(ctx context.Context, name string, image v1.Image) error
}

// Cache is a repository or a folder.
type Cache struct{ place }

// IsFolder tells a folder from a repository, which starts with its registry's host.
func IsFolder(location string) bool {
	host, _, hasPath := strings.Cut(location, "/")
	return strings.HasPrefix(host, ".") || !strings.Contains(host, ":") && (!hasPath || !strings.Contains(host, ".") && host != "localhost")
}

// Open reads the value of --cache. It contacts nothing.
func Open(location string) (*Cache, error) {
	if IsFolder(location) {
		dir, err := filepath.Abs(location)
		return &Cache{folder(dir)}, err
	}
	repository, err := openRepository(location)
	return &Cache{repository}, err
}

// nameOf is an engine's tag as a cache has it, where one repository holds all products.
func nameOf(tag string) string { return strings.Replace(strings.TrimPrefix(tag, "tcb-"), ":", "-", 1) }

// Wanted describes an image. Key and Digest may be empty.
type Wanted struct{ Tag, Key, Digest string }

// Entry is an image in a cache, whose manifests are verified and whose layers are yet to be.
type Entry struct {
	images.Image
	// Reference names it by its digest.
	Reference string
	image     v1.Image
}

// Find looks an image up. The error is ErrMiss if it is merely absent.
func (c *Cache) Find(ctx context.Context, wanted Wanted) (Entry, error) {
	if _, err := v1.NewHash(wanted.Digest); wanted.Digest != "" && err != nil {
		return Entry{}, fmt.Errorf("the digest %q is not sha256: and 64 hexadecimal digits", wanted.Digest)
	}
	image, err := c.image(ctx, nameOf(wanted.Tag), wanted.Digest)
	if err != nil {
		return Entry{}, err
	}
	entry, err := c.read(image, wanted.Tag)
	switch {
	case err != nil:
		return Entry{}, err
	case !strings.HasSuffix(entry.Reference, wanted.Digest):
		return Entry{}, fmt.Errorf("it gave %s in place of %s", entry.Reference, wanted.Digest)
	case !images.Own(wanted.Tag, entry.Manifest) || wanted.Key != "" && entry.Key != wanted.Key:
		return Entry{}, fmt.Errorf("%s holds the image of another key, %.64q", cmp.Or(wanted.Digest, nameOf(wanted.Tag)), entry.Key)
	}
	return entry, nil
}

func (c *Cache) read(image v1.Image, tag string) (Entry, error) {
	manifest, err := image.Manifest()
	if err != nil {
		return Entry{}, fmt.Errorf("its manifest is damaged: %w", err)
	}
	if len(manifest.Layers) > maxLayers || manifest.Config.Size > maxMetadata ||
		slices.ContainsFunc(manifest.Layers, func(layer v1.Descriptor) bool { return layer.Size > download.MaxSize || len(layer.URLs) > 0 }) {
		return Entry{}, fmt.Errorf("the image is past the limits of %d layers of %d GiB, all kept in the cache itself", maxLayers, download.MaxSize>>30)
	}
	text, err := image.RawConfigFile()
	if err != nil {
		return Entry{}, err
	}
	if sum, _, _ := v1.SHA256(bytes.NewReader(text)); sum != manifest.Config.Digest {
		return Entry{}, fmt.Errorf("the blob %s is damaged", manifest.Config.Digest)
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(text))
	if err != nil {
		return Entry{}, err
	}
	own, err := images.ParseManifest(config.Config.Labels[images.ManifestLabel])
	if err != nil {
		return Entry{}, err
	}
	digest, err := image.Digest()
	found := images.Image{Tag: tag, ID: manifest.Config.Digest.String(), Key: own.Key, Manifest: own}
	return Entry{Image: found, Reference: fmt.Sprintf("%s@%s", c, digest), image: image}, err
}
