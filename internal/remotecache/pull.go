package remotecache

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/sync/errgroup"

	"github.com/tcb-dev/tcb/internal/download"
)

// Fetch downloads and verifies the layers that the download cache lacks, and returns a docker archive of the image with the tag as.
func (c *Cache) Fetch(ctx context.Context, e Entry, as string, fetcher *download.Fetcher) (io.ReadCloser, error) {
	tag, err := name.NewTag(as)
	if err != nil {
		return nil, err
	}
	layers, err := e.image.Layers()
	if err != nil {
		return nil, err
	}
	local := &fetched{Image: e.image}
	for _, layer := range layers {
		local.layers = append(local.layers, fetchedLayer{layer, fetcher.Cache})
	}
	if err := c.fetchLayers(ctx, layers, fetcher); err != nil {
		return nil, err
	}
	read, write := io.Pipe()
	go func() { write.CloseWithError(tarball.Write(tag, local, write)) }()
	return read, nil
}

// eachLayer calls a function for all layers at once, and names the layer in an error.
func eachLayer(layers []v1.Layer, do func(v1.Layer, v1.Hash) error) error {
	var group errgroup.Group
	for _, layer := range layers {
		group.Go(func() error {
			digest, err := layer.Digest()
			if err == nil {
				err = do(layer, digest)
			}
			if err != nil {
				return fmt.Errorf("the layer %.19s: %w", digest, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// fetched is an image whose layers are read from the download cache.
type fetched struct {
	v1.Image
	layers []v1.Layer
}

func (f fetched) Layers() ([]v1.Layer, error) { return f.layers, nil }

type fetchedLayer struct {
	v1.Layer
	from download.Cache
}

func (l fetchedLayer) Compressed() (io.ReadCloser, error) {
	digest, err := l.Digest()
	if err != nil {
		return nil, err
	}
	return os.Open(l.from.Path(digest.Hex))
}
