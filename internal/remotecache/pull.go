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
// progress gets the size of each block that arrives.
func (e Entry) Fetch(ctx context.Context, as string, into download.Cache, progress func(int)) (io.ReadCloser, error) {
	tag, err := name.NewTag(as)
	if err != nil {
		return nil, err
	}
	layers, err := e.image.Layers()
	if err != nil {
		return nil, err
	}
	local := &fetched{Image: e.image}
	var group errgroup.Group
	for _, layer := range layers {
		group.Go(func() error { return keepLayer(ctx, into, layer, progress) })
		local.layers = append(local.layers, fetchedLayer{layer, into})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	read, write := io.Pipe()
	go func() { write.CloseWithError(tarball.Write(tag, local, write)) }()
	return read, nil
}

func keepLayer(ctx context.Context, into download.Cache, layer v1.Layer, progress func(int)) error {
	digest, err := layer.Digest()
	if err != nil {
		return err
	}
	err = into.Add(ctx, digest.Hex, func(to io.Writer) error {
		from, err := layer.Compressed()
		if err != nil {
			return err
		}
		defer from.Close()
		defer context.AfterFunc(ctx, func() { from.Close() })()
		_, err = io.Copy(io.MultiWriter(to, download.Counter(progress)), io.LimitReader(from, download.MaxSize))
		return err
	})
	if err != nil {
		return fmt.Errorf("the layer %.19s: %w", digest, err)
	}
	return nil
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
