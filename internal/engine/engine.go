// Package engine is the only code that talks to Docker and to its BuildKit.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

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
		return nil, fmt.Errorf("cannot use the Docker engine at %s: %w; check DOCKER_HOST and its certificates", host, err)
	}
	pingCtx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	ping, err := client.Ping(pingCtx)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("no permission to use the Docker engine at %s; join its group and log in again: sudo usermod -aG docker $USER", host)
	case docker.IsErrConnectionFailed(err) && !strings.Contains(err.Error(), "tls: "):
		return nil, fmt.Errorf("no Docker engine answers at %s; start it (sudo systemctl start docker), or name another with DOCKER_HOST or docker context use", host)
	case err != nil:
		return nil, fmt.Errorf("the Docker engine at %s does not answer: %w; compare with: docker version", host, err)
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

func (e *Engine) unanswered(err error) error {
	return fmt.Errorf("cannot query the engine at %s: %w; check it with: docker info", e.Host, err)
}

func (e *Engine) info(ctx context.Context) (Info, error) {
	info, err := e.client.Info(ctx)
	if err != nil {
		return Info{}, e.unanswered(err)
	}
	return Info{
		Version:  info.ServerVersion,
		Arch:     cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[info.Architecture], info.Architecture),
		Rootless: slices.Contains(info.SecurityOptions, "name=rootless"),
	}, nil
}
