package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/docker/docker/api/types/versions"
	"github.com/moby/buildkit/client"
	// Each of these registers its scheme.
	_ "github.com/moby/buildkit/client/connhelper/dockercontainer"
	_ "github.com/moby/buildkit/client/connhelper/kubepod"
	_ "github.com/moby/buildkit/client/connhelper/ssh"
)

// Builder is a BuildKit: an engine's own, or a standalone buildkitd.
type Builder struct {
	// Arch is set for a standalone one.
	Arch string
	name string
	dial func(context.Context) (*client.Client, error)
	ping func(context.Context) error
}

// nativeGRPC is the API version that serves gRPC on the engine's socket, and deprecates /grpc and /session.
const nativeGRPC = "1.53"

// ErrNoBuilder says that the engine is Podman.
var ErrNoBuilder = errors.New("tcb builds with BuildKit, which Podman lacks; name a buildkitd with --builder or TCB_BUILDER, or pull the image from a cache with --cache")

// CanBuild returns an error unless the engine has a BuildKit.
func (e *Engine) CanBuild() error {
	info, err := e.Info()
	if err == nil && info.Podman {
		return ErrNoBuilder
	}
	return err
}

// Builder returns the engine's own BuildKit.
func (e *Engine) Builder() *Builder {
	upgrade := func(ctx context.Context, _ string) (net.Conn, error) {
		return e.client.DialHijack(ctx, "/grpc", "h2c", nil)
	}
	dial := func(ctx context.Context) (*client.Client, error) {
		if !versions.LessThan(e.api, nativeGRPC) {
			probe, err := upgrade(ctx, "")
			if err != nil {
				// The engine has dropped /grpc. With no dialer for sessions, they go through gRPC too.
				return client.New(ctx, "", client.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return e.client.Dialer()(ctx) }))
			}
			probe.Close()
		}
		return client.New(ctx, "", client.WithContextDialer(upgrade),
			client.WithSessionDialer(func(ctx context.Context, proto string, meta map[string][]string) (net.Conn, error) {
				return e.client.DialHijack(ctx, "/session", proto, meta)
			}),
		)
	}
	return &Builder{name: "the engine at " + e.Host, dial: dial, ping: func(ctx context.Context) error {
		_, err := e.client.Ping(ctx)
		return err
	}}
}

// ConnectBuilder checks that a buildkitd answers. certificates is a folder with ca.pem, and perhaps cert.pem and key.pem.
func ConnectBuilder(ctx context.Context, address, certificates string) (*Builder, error) {
	u, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"unix", "tcp", "ssh", "docker-container", "kube-pod"}, u.Scheme) {
		return nil, errors.New("--builder takes unix://PATH, tcp://HOST:PORT, ssh://HOST, docker-container://NAME or kube-pod://NAME")
	}
	if _, secret := u.User.Password(); secret {
		return nil, errors.New("the address of --builder cannot have a password; use an ssh key or --builder-tls")
	}
	b := &Builder{name: "the builder at " + address}
	b.dial = func(ctx context.Context) (*client.Client, error) {
		return client.New(ctx, address, security(u, certificates)...)
	}
	b.ping = func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
		defer cancel()
		c, err := b.dial(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		workers, err := c.ListWorkers(ctx)
		if err == nil && (len(workers) == 0 || len(workers[0].Platforms) == 0) {
			err = errors.New("it has no worker")
		}
		if err == nil {
			b.Arch = workers[0].Platforms[0].Architecture
		}
		return err
	}
	if err := b.ping(ctx); err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; check the address, and for tcp also --builder-tls", b.name, err)
	}
	return b, nil
}

// security chooses TLS for every tcp address but loopback, so that sources never cross a network unencrypted.
func security(u *url.URL, certificates string) []client.ClientOpt {
	host := u.Hostname()
	switch {
	case u.Scheme != "tcp" || certificates == "" && (host == "localhost" || net.ParseIP(host).IsLoopback()):
		return nil
	case certificates == "":
		return []client.ClientOpt{client.WithServerConfigSystem(host)}
	}
	opts := []client.ClientOpt{client.WithServerConfig(host, filepath.Join(certificates, "ca.pem"))}
	if _, err := os.Stat(filepath.Join(certificates, "cert.pem")); err == nil {
		opts = append(opts, client.WithCredentials(filepath.Join(certificates, "cert.pem"), filepath.Join(certificates, "key.pem")))
	}
	return opts
}
