// Package engine is the only code that talks to Docker and to its BuildKit.
package engine

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/connhelper"
	dockercontext "github.com/docker/cli/cli/context/docker"
	"github.com/docker/cli/cli/context/store"
	"github.com/docker/docker/api/types/versions"
	docker "github.com/docker/docker/client"
)

// minAPI is that of Docker 20.10.
const minAPI = "1.41"

// Engine is a connection to a Docker engine.
type Engine struct {
	// Host is the engine's address.
	Host   string
	client *docker.Client
	// Info asks the engine about itself, once.
	Info func() (Info, error)
}

// Info is what tcb needs to know of an engine.
type Info struct {
	Version  string
	Arch     string
	CPUs     int
	Memory   int64
	Rootless bool
}

// Connect finds the engine as the docker CLI does, and checks that it answers.
func Connect(ctx context.Context) (*Engine, error) {
	host, opts, err := endpoint()
	if err != nil {
		return nil, fmt.Errorf("cannot find the Docker engine: %w; see: docker context ls", err)
	}
	client, err := docker.NewClientWithOpts(append(opts, docker.WithVersionFromEnv(), docker.WithAPIVersionNegotiation())...)
	if err != nil {
		return nil, fmt.Errorf("cannot use the Docker engine at %s: %w", host, err)
	}
	pingCtx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	ping, err := client.Ping(pingCtx)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("no permission to use the Docker engine at %s; join its group and log in again: sudo usermod -aG docker $USER", host)
	case docker.IsErrConnectionFailed(err):
		return nil, fmt.Errorf("no Docker engine answers at %s; start it (sudo systemctl start docker), or name another with DOCKER_HOST or docker context use", host)
	case err != nil:
		return nil, fmt.Errorf("the Docker engine at %s does not answer: %w", host, err)
	case versions.LessThan(ping.APIVersion, minAPI):
		return nil, fmt.Errorf("the engine at %s speaks API %s, and tcb needs %s; upgrade to Docker 20.10 or newer", host, ping.APIVersion, minAPI)
	}
	client.NegotiateAPIVersionPing(ping)
	e := &Engine{Host: host, client: client}
	e.Info = sync.OnceValues(func() (Info, error) { return e.info(ctx) })
	return e, nil
}

// Close ends the connection.
func (e *Engine) Close() { _ = e.client.Close() }

// Local reports whether the engine is reached through a socket on this machine.
func (e *Engine) Local() bool { return strings.HasPrefix(e.Host, "unix://") }

func (e *Engine) info(ctx context.Context) (Info, error) {
	info, err := e.client.Info(ctx)
	if err != nil {
		return Info{}, fmt.Errorf("cannot query the engine at %s: %w", e.Host, err)
	}
	return Info{
		Version:  info.ServerVersion,
		Arch:     cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[info.Architecture], info.Architecture),
		CPUs:     info.NCPU,
		Memory:   info.MemTotal,
		Rootless: slices.Contains(info.SecurityOptions, "name=rootless"),
	}, nil
}

// endpoint takes DOCKER_HOST, then DOCKER_CONTEXT, then the configured context, then the default socket.
func endpoint() (string, []docker.Opt, error) {
	host, security := os.Getenv(docker.EnvOverrideHost), docker.WithTLSClientConfigFromEnv()
	if host == "" {
		host = docker.DefaultDockerHost
		name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.LoadDefaultConfigFile(io.Discard).CurrentContext, "default")
		if name != "default" {
			var err error
			if host, security, err = contextEndpoint(name); err != nil {
				return "", nil, fmt.Errorf("context %q: %w", name, err)
			}
		}
	}
	helper, err := connhelper.GetConnectionHelper(host)
	switch {
	case err != nil:
		return "", nil, err
	case helper != nil:
		direct := &http.Client{Transport: &http.Transport{DialContext: helper.Dialer}}
		return host, []docker.Opt{docker.WithHTTPClient(direct), docker.WithHost(helper.Host), docker.WithDialContext(helper.Dialer)}, nil
	case strings.HasPrefix(host, "unix://"):
		return host, []docker.Opt{docker.WithHost(host)}, nil
	}
	return host, []docker.Opt{security, docker.WithHost(host)}, nil
}

func contextEndpoint(name string) (string, docker.Opt, error) {
	contexts := store.New(config.ContextStoreDir(), store.NewConfig(
		func() any { return &map[string]any{} },
		store.EndpointTypeGetter(dockercontext.DockerEndpoint, func() any { return &dockercontext.EndpointMeta{} }),
	))
	metadata, err := contexts.GetMetadata(name)
	if err != nil {
		return "", nil, err
	}
	meta, err := dockercontext.EndpointFromContext(metadata)
	if err != nil {
		return "", nil, err
	}
	endpoint, err := dockercontext.WithTLSData(contexts, name, meta)
	if err != nil {
		return "", nil, err
	}
	transport := &http.Transport{}
	if endpoint.TLSData != nil || meta.SkipTLSVerify {
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: meta.SkipTLSVerify}
	}
	if data := endpoint.TLSData; data != nil && data.CA != nil {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(data.CA)
	}
	if data := endpoint.TLSData; data != nil && data.Cert != nil {
		pair, err := tls.X509KeyPair(data.Cert, data.Key)
		if err != nil {
			return "", nil, err
		}
		transport.TLSClientConfig.Certificates = []tls.Certificate{pair}
	}
	return meta.Host, docker.WithHTTPClient(&http.Client{Transport: transport}), nil
}
