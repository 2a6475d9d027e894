package remotecache

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"
)

// Publish puts the image of a docker archive in the cache. scratch makes the temporary files for its compressed layers.
func (c *Cache) Publish(ctx context.Context, tag string, archive *os.File, scratch func() (*os.File, error)) (entry Entry, err error) {
	err = pack(ctx, archive, scratch, func(image v1.Image) error {
		if err := c.put(ctx, nameOf(tag), image); err != nil {
			return err
		}
		entry, err = c.read(image, tag)
		return err
	})
	return entry, err
}

// Digest returns the digest that Publish gives the image of a docker archive.
func Digest(ctx context.Context, archive *os.File, scratch func() (*os.File, error)) (string, error) {
	var digest v1.Hash
	err := pack(ctx, archive, scratch, func(image v1.Image) (err error) {
		digest, err = image.Digest()
		return err
	})
	return digest.String(), err
}

// pack calls use with the image of a docker archive in the form that a cache holds.
// It compresses every layer itself, so equal layers are one blob, whichever engine made them.
func pack(ctx context.Context, archive *os.File, scratch func() (*os.File, error), use func(v1.Image) error) error {
	saved, err := tarball.Image(func() (io.ReadCloser, error) { return whole(archive), nil }, nil)
	if err != nil {
		return err
	}
	layers, err := saved.Layers()
	if err != nil {
		return err
	}
	p := &packed{layers: make([]packedLayer, len(layers))}
	if p.config, err = saved.RawConfigFile(); err != nil {
		return err
	}
	for i := range layers {
		if p.layers[i].file, err = scratch(); err != nil {
			return err
		}
		defer p.layers[i].file.Close()
	}
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, layer := range layers {
		group.Go(func() error { return p.layers[i].compress(ctx, layer) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	image, err := partial.CompressedToImage(p)
	if err != nil {
		return err
	}
	return use(image)
}

// whole returns an independent reader of a file. It can seek, so a tar reader skips members without reading them.
func whole(file *os.File) io.ReadCloser {
	return struct {
		io.ReadSeeker
		io.Closer
	}{io.NewSectionReader(file, 0, 1<<62), io.NopCloser(nil)}
}

// packed implements partial.CompressedImageCore.
type packed struct {
	config []byte
	layers []packedLayer
}

func (p *packed) RawConfigFile() ([]byte, error) { return p.config, nil }

func (p *packed) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }

func (p *packed) RawManifest() ([]byte, error) {
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: v1.Descriptor{
		MediaType: types.OCIConfigJSON, Size: int64(len(p.config)), Digest: v1.Hash{Algorithm: "sha256", Hex: fmt.Sprintf("%x", sha256.Sum256(p.config))},
	}}
	for _, layer := range p.layers {
		manifest.Layers = append(manifest.Layers, v1.Descriptor{MediaType: types.OCILayer, Size: layer.size, Digest: layer.digest})
	}
	return json.Marshal(manifest)
}

func (p *packed) LayerByDigest(digest v1.Hash) (partial.CompressedLayer, error) {
	for _, layer := range p.layers {
		if layer.digest == digest {
			return layer, nil
		}
	}
	return nil, fmt.Errorf("no layer %s", digest)
}

// packedLayer implements partial.CompressedLayer.
type packedLayer struct {
	file   *os.File
	digest v1.Hash
	size   int64
}

func (l *packedLayer) compress(ctx context.Context, layer v1.Layer) error {
	from, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer from.Close()
	defer context.AfterFunc(ctx, func() { l.file.Close() })()
	to := gzip.NewWriter(l.file)
	_, err = io.Copy(to, from)
	if err := errors.Join(err, to.Close()); err != nil {
		return err
	}
	l.digest, l.size, err = v1.SHA256(whole(l.file))
	return err
}

func (l packedLayer) Digest() (v1.Hash, error) { return l.digest, nil }

func (l packedLayer) Size() (int64, error) { return l.size, nil }

func (l packedLayer) MediaType() (types.MediaType, error) { return types.OCILayer, nil }

func (l packedLayer) Compressed() (io.ReadCloser, error) { return whole(l.file), nil }
