package remotecache

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/errgroup"
)

// silence is how long a registry may neither take nor give a byte.
var silence = time.Minute

type repository struct {
	name.Repository
	transport http.RoundTripper
}

func openRepository(location string) (repository, error) {
	rest, plain := strings.CutPrefix(strings.TrimPrefix(location, "https://"), "http://")
	options := []name.Option{name.StrictValidation}
	if plain {
		options = append(options, name.Insecure)
	}
	if strings.Contains(rest, "@") {
		// What it holds may be a password.
		return repository{}, errors.New("a cache's name has no @ in it; give credentials with docker login, and a digest in tcb.toml")
	}
	parsed, err := name.NewRepository(strings.TrimSuffix(rest, "/"), options...)
	if err != nil {
		return repository{}, fmt.Errorf("the cache %q is neither a folder nor HOST/REPOSITORY, in lower case and with no tag", location)
	}
	base := remote.DefaultTransport.(*http.Transport).Clone()
	dial := base.DialContext
	base.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return impatient{conn}, err
	}
	if plain {
		return repository{parsed, base}, nil
	}
	return repository{parsed, encrypted{base}}, nil
}

// encrypted refuses plain HTTP beyond this machine. The library would use it, with credentials, for every private address.
type encrypted struct{ http.RoundTripper }

func (e encrypted) RoundTrip(request *http.Request) (*http.Response, error) {
	if host := request.URL.Hostname(); request.URL.Scheme != "https" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, errors.New("plain HTTP is used only if the cache's name starts with http://")
	}
	return e.RoundTripper.RoundTrip(request)
}

// impatient gives up on a silent peer.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silence))
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silence))
	return c.Conn.Write(p)
}

func (r repository) options(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(r.transport), remote.WithUserAgent("tcb")}
}

func (r repository) image(ctx context.Context, tag, digest string) (v1.Image, error) {
	var reference name.Reference = r.Tag(tag)
	if digest != "" {
		reference = r.Digest(digest)
	}
	image, err := remote.Image(reference, r.options(ctx)...)
	if refusal, ok := errors.AsType[*transport.Error](err); ok && refusal.StatusCode == http.StatusNotFound {
		return nil, ErrMiss
	}
	return image, r.explain(err)
}

func (r repository) hasBlob(ctx context.Context, digest v1.Hash) bool {
	layer, err := remote.Layer(r.Digest(digest.String()), r.options(ctx)...)
	if err != nil {
		return false
	}
	exists, _ := partial.Exists(layer)
	return exists
}

func (r repository) put(ctx context.Context, tag string, image v1.Image) error {
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	// remote.Write sends no layer if the registry has the manifest, even if a layer is missing there.
	var group errgroup.Group
	for _, layer := range layers {
		group.Go(func() error { return remote.WriteLayer(r.Repository, layer, r.options(ctx)...) })
	}
	if err := group.Wait(); err != nil {
		return r.explain(err)
	}
	err = remote.Write(r.Tag(tag), image, r.options(ctx)...)
	// A registry that keeps files may show a blob as missing while another job finishes the same one.
	for try := 1; try <= 3 && raced(err) && ctx.Err() == nil; try++ {
		time.Sleep(time.Duration(try) * time.Second)
		err = remote.Write(r.Tag(tag), image, r.options(ctx)...)
	}
	return r.explain(err)
}

func raced(err error) bool {
	refusal, ok := errors.AsType[*transport.Error](err)
	return ok && slices.ContainsFunc(refusal.Errors, func(d transport.Diagnostic) bool { return d.Code == transport.ManifestBlobUnknownErrorCode })
}

func (r repository) explain(err error) error {
	if refusal, ok := errors.AsType[*transport.Error](err); ok && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden) {
		return fmt.Errorf("the registry refuses access (%s); run: docker login %s", http.StatusText(refusal.StatusCode), r.RegistryStr())
	}
	return err
}
