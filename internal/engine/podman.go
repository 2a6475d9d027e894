package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"golang.org/x/sys/unix"
)

// podmanIsRootless reads a field that Podman adds to /info. Podman 4.3 does not list "rootless" among its security options.
func (e *Engine) podmanIsRootless(ctx context.Context) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://podman/info", nil)
	if err != nil {
		return false, err
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return e.client.Dialer()(ctx) }
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	var info struct{ Rootless bool }
	err = json.NewDecoder(response.Body).Decode(&info)
	return info.Rootless, err
}

// adaptToPodman changes a container's settings where Podman would treat them differently from Docker.
func adaptToPodman(info Info, host *container.HostConfig) error {
	if !info.Rootless {
		// Podman limits its own processes to kernel.pid_max, which is 32768 or more by default.
		host.Ulimits = append(host.Ulimits, callersLimit("nofile", unix.RLIMIT_NOFILE, 1<<20), callersLimit("nproc", unix.RLIMIT_NPROC, 1<<15))
	}
	// Under a read-only root Podman makes these directories writable, and what a command wrote there would be lost.
	for _, dir := range []string{"/tmp", "/var/tmp", "/run"} {
		mounted := slices.ContainsFunc(host.Mounts, func(m mount.Mount) bool { return m.Target == dir })
		if host.ReadonlyRootfs && !mounted && host.Tmpfs[dir] == "" {
			host.Tmpfs[dir] = "ro"
		}
	}
	// Podman joins a mount's fields with commas and parses them as CSV. The older form of a mount is split at colons instead.
	var mounts []mount.Mount
	for _, m := range host.Mounts {
		switch paths := m.Source + m.Target; {
		case !strings.ContainsAny(paths, ",\"\n"):
			mounts = append(mounts, m)
		case strings.Contains(paths, ":"):
			return fmt.Errorf("%q has both a colon and a comma or quote, and Podman cannot mount such a path; rename it", m.Source)
		case m.ReadOnly:
			host.Binds = append(host.Binds, m.Source+":"+m.Target+":ro")
		default:
			host.Binds = append(host.Binds, m.Source+":"+m.Target)
		}
	}
	host.Mounts = mounts
	return nil
}

// callersLimit lowers one of a rootful Podman's default limits to the caller's own. Inside another container, as on a CI runner,
// Podman may not raise a limit to its default, and then starts nothing.
func callersLimit(name string, resource int, most uint64) *container.Ulimit {
	own := unix.Rlimit{Max: most}
	_ = unix.Getrlimit(resource, &own)
	limit := int64(min(own.Max, most))
	return &container.Ulimit{Name: name, Soft: limit, Hard: limit}
}
