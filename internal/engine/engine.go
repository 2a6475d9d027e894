// Package engine is the only code that talks to Docker and to its BuildKit.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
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
	// api is the newest API version that the engine speaks.
	api string
	// Info asks the engine about itself, once.
	Info func() (Info, error)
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
	case errors.Is(err, fs.ErrPermission) && strings.Contains(host, "podman"):
		return nil, fmt.Errorf("no permission to use Podman at %s; use your own: systemctl --user start podman.socket; export DOCKER_HOST=unix://$XDG_RUNTIME_DIR/podman/podman.sock", host)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("no permission to use the Docker engine at %s; join its group and log in again: sudo usermod -aG docker $USER", host)
	case docker.IsErrConnectionFailed(err) && !strings.Contains(err.Error(), "tls: "):
		return nil, fmt.Errorf("no Docker engine answers at %s; start it (%s), or name another with DOCKER_HOST or docker context use", host, howToStart(host, runtime.GOOS, exists))
	case err != nil:
		return nil, fmt.Errorf("the Docker engine at %s does not answer: %w; compare with: docker version", host, err)
	case versions.LessThan(ping.APIVersion, minAPI):
		return nil, fmt.Errorf("the engine at %s speaks API %s, and tcb needs %s; upgrade to Docker 20.10 or newer", host, ping.APIVersion, minAPI)
	}
	client.NegotiateAPIVersionPing(ping)
	e := &Engine{Host: host, client: client, api: ping.APIVersion}
	e.Info = sync.OnceValues(func() (Info, error) { return e.info(ctx) })
	// The engine takes some milliseconds to answer, and nearly every command asks.
	go e.Info() //nolint:errcheck // Those who need the answer get the error.
	return e, nil
}

// Close ends the connection.
func (e *Engine) Close() { _ = e.client.Close() }

// Local reports whether the engine is reached through a socket on this machine.
func (e *Engine) Local() bool { return strings.HasPrefix(e.Host, "unix://") }

func (e *Engine) unanswered(err error) error {
	return fmt.Errorf("cannot query the engine at %s: %w; check it with: docker info", e.Host, err)
}

// howToStart names the command that starts the engine which belongs to an address, on an operating system.
func howToStart(host, goos string, exists func(path string) bool) string {
	switch {
	case strings.Contains(host, "podman") && goos == "darwin":
		return "podman machine start"
	case strings.Contains(host, "/run/podman/"):
		return "sudo systemctl start podman.socket"
	case strings.Contains(host, "podman"):
		return "systemctl --user start podman.socket"
	case strings.Contains(host, "colima"):
		return "colima start"
	case goos == "darwin":
		return "open -a Docker"
	case strings.Contains(host, "/.docker/desktop/"):
		return "systemctl --user start docker-desktop"
	case strings.Contains(host, "/run/user/"):
		return "systemctl --user start docker"
	case exists("/snap/bin/docker"):
		return "sudo snap start docker"
	case exists("/usr/bin/podman") && !exists("/usr/bin/dockerd") && !exists("/usr/sbin/dockerd"):
		return "for Podman: systemctl --user start podman.socket; export DOCKER_HOST=unix://$XDG_RUNTIME_DIR/podman/podman.sock"
	}
	return "sudo systemctl start docker"
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
