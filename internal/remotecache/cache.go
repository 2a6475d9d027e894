// Package remotecache keeps images where a team can reach them: in a registry's repository, or in a folder with OCI's layout.
package remotecache

import (
	"bytes"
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

// ErrMiss says that a cache works but does not have an image.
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
	hasBlob(ctx context.Context, digest v1.Hash) bool
	// fetchLayers puts the layers in the fetcher's cache, verified.
	fetchLayers(ctx context.Context, layers []v1.Layer, fetcher *download.Fetcher) error
	// put stores the blobs that are missing, and then sets the name atomically.
	put(ctx context.Context, name string, image v1.Image) error
}

// Cache is a repository or a folder.
type Cache struct {
	place
	// FromProject says that a tcb.toml named the cache, and not the user's own flag or variable.
	// Its images then serve only commands that use the same cache.
	FromProject bool
}

// IsFolder reports whether a location is a folder. A repository starts with its registry's host.
func IsFolder(location string) bool {
	host, _, hasPath := strings.Cut(location, "/")
	return strings.HasPrefix(host, ".") || !strings.Contains(host, ":") && (!hasPath || !strings.Contains(host, ".") && host != "localhost")
}

// Open reads the value of --cache. It contacts nothing.
func Open(location string) (*Cache, error) {
	if IsFolder(location) {
		dir, err := filepath.Abs(location)
		return &Cache{place: folder(dir)}, err
	}
	repository, err := openRepository(location)
	return &Cache{place: repository}, err
}

// nameOf turns an engine's tag into the image's name in a cache, where one repository holds all products.
func nameOf(tag string) string { return strings.Replace(strings.TrimPrefix(tag, "tcb-"), ":", "-", 1) }

// Entry is an image in a cache, with verified manifests. Its layers are verified when they are fetched.
type Entry struct {
	images.Image
	// Reference names it by its digest.
	Reference string
	image     v1.Image
}

// Find looks up the image with an engine's tag, and checks its key unless that is empty. The error is ErrMiss if the image is absent.
func (c *Cache) Find(ctx context.Context, tag, key string) (Entry, error) {
	image, err := c.image(ctx, nameOf(tag), "")
	if err != nil {
		return Entry{}, err
	}
	entry, err := c.read(image, tag)
	if err == nil && (!images.Own(tag, entry.Manifest) || key != "" && entry.Key != key) {
		return Entry{}, fmt.Errorf("%s holds the image of another key, %s", nameOf(tag), entry.Key)
	}
	return entry, err
}

// CheckDigest returns an error unless a digest is well formed.
func CheckDigest(digest string) error {
	if _, err := v1.NewHash(digest); err != nil || !strings.HasPrefix(digest, "sha256:") {
		return fmt.Errorf("the digest %q is not sha256: and 64 hexadecimal digits", digest)
	}
	return nil
}

// FindDigest looks up the image with a digest, whatever its key. The entry has no tag. The error is ErrMiss if the image is absent.
func (c *Cache) FindDigest(ctx context.Context, digest string) (Entry, error) {
	image, err := c.image(ctx, "", digest)
	if err != nil {
		return Entry{}, err
	}
	entry, err := c.read(image, "")
	if err == nil && !strings.HasSuffix(entry.Reference, digest) {
		return Entry{}, fmt.Errorf("it gave %s in place of %s", entry.Reference, digest)
	}
	return entry, err
}

// Check returns an error if a layer of an entry is missing, or in a folder if it is damaged.
func (c *Cache) Check(ctx context.Context, entry Entry) error {
	manifest, err := entry.image.Manifest()
	if err != nil {
		return err
	}
	for _, layer := range manifest.Layers {
		if !c.hasBlob(ctx, layer.Digest) {
			return fmt.Errorf("the layer %.19s is missing or damaged", layer.Digest)
		}
	}
	return nil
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
	// The key becomes part of a tag.
	if CheckDigest("sha256:"+own.Key) != nil {
		return Entry{}, fmt.Errorf("its manifest is damaged: the key is %.64q", own.Key)
	}
	digest, err := image.Digest()
	found := images.Image{Tag: tag, ID: manifest.Config.Digest.String(), Key: own.Key, Manifest: own}
	return Entry{Image: found, Reference: fmt.Sprintf("%s@%s", c, digest), image: image}, err
}
