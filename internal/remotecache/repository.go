package remotecache

import (
	"context"
	"crypto/x509"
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

	"github.com/tcb-dev/tcb/internal/download"
)

// silence is the timeout for each read from or write to a registry.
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
		// The location is not quoted, since it may hold a password.
		return repository{}, errors.New("a cache's name has no @ in it; give credentials with docker login, and a digest in tcb.toml")
	}
	parsed, err := name.NewRepository(strings.TrimSuffix(rest, "/"), options...)
	if err != nil {
		return repository{}, fmt.Errorf("the cache %q is neither a folder nor HOST/REPOSITORY, in lower case and with no tag", location)
	}
	base := remote.DefaultTransport.(*http.Transport).Clone()
	if base.TLSClientConfig, err = tlsConfig(parsed.RegistryStr()); err != nil {
		return repository{}, err
	}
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

// impatient is a connection whose reads and writes time out.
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
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithTransport(r.transport), remote.WithUserAgent(download.UserAgent)}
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

// fetchLayers downloads the blobs itself, because the library neither resumes nor retries a layer that is cut off.
func (r repository) fetchLayers(ctx context.Context, layers []v1.Layer, fetcher *download.Fetcher) error {
	credentials, err := authn.Resolve(ctx, authn.DefaultKeychain, r.Repository)
	if err != nil {
		return err
	}
	authorised, err := transport.NewWithContext(ctx, r.Registry, credentials, transport.NewRetry(r.transport), []string{r.Scope(transport.PullScope)})
	if err != nil {
		return r.explain(err)
	}
	fetcher.Client = &http.Client{Transport: authorised}
	return eachLayer(layers, func(_ v1.Layer, digest v1.Hash) error {
		address := fmt.Sprintf("%s://%s/v2/%s/blobs/%s", r.Scheme(), r.RegistryStr(), r.RepositoryStr(), digest)
		return fetcher.Fetch(ctx, download.Request{Name: "it", SHA256: digest.Hex, URLs: []string{address}})
	})
}

func (r repository) put(ctx context.Context, tag string, image v1.Image) error {
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	// remote.Write sends no layer if the registry has the manifest, even if a layer is missing there.
	err = eachLayer(layers, func(layer v1.Layer, _ v1.Hash) error {
		return remote.WriteLayer(r.Repository, layer, r.options(ctx)...)
	})
	if refusal, ok := errors.AsType[*transport.Error](err); ok && refusal.Request != nil && refusal.Request.Method == http.MethodHead {
		// The answer to HEAD has no body, so ask again with GET to learn the reason.
		if _, reason := r.image(ctx, tag, ""); reason != nil && !errors.Is(reason, ErrMiss) {
			return reason
		}
	}
	if err != nil {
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

// explain adds the next step to a refusal, and keeps the registry's own reason.
func (r repository) explain(err error) error {
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return fmt.Errorf("%w; put its authority's certificate in ~/.docker/certs.d/%s/ca.crt", err, r.RegistryStr())
	}
	refusal, ok := errors.AsType[*transport.Error](err)
	if !ok || refusal.StatusCode != http.StatusUnauthorized && refusal.StatusCode != http.StatusForbidden {
		return err
	}
	reason := http.StatusText(refusal.StatusCode)
	for _, diagnostic := range refusal.Errors {
		reason += fmt.Sprintf(", %.300q", diagnostic.Message)
	}
	return fmt.Errorf("the registry refuses access (%s); some registries also say so if the repository does not exist yet. If it does, run: docker login %s", reason, r.RegistryStr())
}
