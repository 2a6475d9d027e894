package remotecache

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/moby/sys/atomicwriter"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/tcb-dev/tcb/internal/download"
)

// folder is an OCI layout. tcb writes it itself, because the library's writer takes no lock and rewrites the index in place.
type folder string

func (f folder) String() string { return string(f) }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) blobs() download.Cache {
	return download.Cache{Dir: f.path("blobs/sha256"), Partial: f.path("partial")}
}

func (f folder) index() (*v1.IndexManifest, error) {
	file, err := os.Open(f.path(ocispec.ImageIndexFile))
	if errors.Is(err, fs.ErrNotExist) {
		return &v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	index, err := v1.ParseIndexManifest(io.LimitReader(file, maxMetadata))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errIndex, err)
	}
	return index, nil
}

var errIndex = errors.New("its index.json is damaged")

func (f folder) image(_ context.Context, name, digest string) (v1.Image, error) {
	index, err := f.index()
	if err != nil {
		return nil, err
	}
	for _, entry := range index.Manifests {
		if entry.Digest.String() == digest || digest == "" && entry.Annotations[ocispec.AnnotationRefName] == name {
			if entry.Size > maxMetadata || !f.blobs().Has(entry.Digest.Hex) {
				return nil, fmt.Errorf("the blob %s is damaged", entry.Digest)
			}
			return layout.Path(f).Image(entry.Digest)
		}
	}
	return nil, ErrMiss
}

func (f folder) hasBlob(_ context.Context, digest v1.Hash) bool { return f.blobs().Has(digest.Hex) }

func (f folder) fetchLayers(ctx context.Context, layers []v1.Layer, fetcher *download.Fetcher) error {
	return copyLayers(ctx, layers, fetcher.Cache, fetcher.Progress)
}

// copyLayers copies and verifies the layers that a folder of blobs lacks.
func copyLayers(ctx context.Context, layers []v1.Layer, into download.Cache, progress func(int)) error {
	return eachLayer(layers, func(layer v1.Layer, digest v1.Hash) error {
		return into.Add(ctx, digest.Hex, func(to io.Writer) error {
			from, err := layer.Compressed()
			if err != nil {
				return err
			}
			defer from.Close()
			defer context.AfterFunc(ctx, func() { from.Close() })()
			_, err = io.Copy(io.MultiWriter(to, download.Counter(progress)), io.LimitReader(from, download.MaxSize))
			return err
		})
	})
}

func (f folder) put(ctx context.Context, name string, image v1.Image) error {
	if err := f.create(); err != nil {
		return err
	}
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	if err := copyLayers(ctx, layers, f.blobs(), func(int) {}); err != nil {
		return err
	}
	for _, raw := range []func() ([]byte, error){image.RawConfigFile, image.RawManifest} {
		text, err := raw()
		if err == nil {
			_, err = f.putBlob(ctx, text)
		}
		if err != nil {
			return err
		}
	}
	entry, err := partial.Descriptor(image)
	if err != nil {
		return err
	}
	return f.name(ctx, name, v1.Descriptor{MediaType: entry.MediaType, Size: entry.Size, Digest: entry.Digest})
}

func (f folder) create() error {
	_, indexErr := os.Stat(f.path(ocispec.ImageIndexFile))
	if _, err := os.Stat(f.path(ocispec.ImageLayoutFile)); err != nil && indexErr == nil {
		return errors.New("it has an index.json and is no OCI layout; name another folder")
	}
	if err := os.MkdirAll(f.blobs().Dir, 0o777); err != nil {
		return err
	}
	return atomicwriter.WriteFile(f.path(ocispec.ImageLayoutFile), []byte(`{"imageLayoutVersion":"1.0.0"}`), 0o644)
}

func (f folder) putBlob(ctx context.Context, content []byte) (v1.Descriptor, error) {
	sum, size, _ := v1.SHA256(bytes.NewReader(content))
	return v1.Descriptor{Digest: sum, Size: size}, f.blobs().Add(ctx, sum.Hex, func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
}

// name moves a name to an image. The image that had it stays, since a tcb.toml may pin its digest.
func (f folder) name(ctx context.Context, name string, entry v1.Descriptor) error {
	lock := flock.New(filepath.Join(f.blobs().Partial, "index.lock"), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	index, err := f.index()
	if errors.Is(err, errIndex) {
		// No image can be found through it.
		index, err = &v1.IndexManifest{SchemaVersion: 2, MediaType: types.OCIImageIndex}, nil
	}
	if err != nil {
		return err
	}
	for _, old := range index.Manifests {
		if old.Annotations[ocispec.AnnotationRefName] == name {
			delete(old.Annotations, ocispec.AnnotationRefName)
		}
	}
	entry.Annotations = map[string]string{ocispec.AnnotationRefName: name}
	index.Manifests = append(slices.DeleteFunc(index.Manifests, func(old v1.Descriptor) bool {
		return old.Digest == entry.Digest && len(old.Annotations) == 0
	}), entry)
	text, err := json.Marshal(index)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(f.path(ocispec.ImageIndexFile), text, 0o644)
}
