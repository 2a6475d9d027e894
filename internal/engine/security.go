package engine

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"golang.org/x/sys/unix"

	"github.com/tcb-dev/tcb/images"
)

// securityOptions are a session's options besides its seccomp profile.
func (i Info) securityOptions() []string {
	options := []string{"label=disable"}
	if !i.Snap {
		options = append(options, "no-new-privileges")
	}
	if i.StackedAppArmor {
		options = append(options, "apparmor=unconfined")
	}
	return options
}

// confined returns a command line that cannot gain privileges. AppArmor forbids the snap's engine to change to the container's
// profile once no-new-privileges is set, so there the command sets the flag after that change.
func (i Info) confined(args []string) []string {
	// An lldb-server image has only busybox, and so nothing that could give privileges.
	if !i.Snap || args[0] == images.Busybox {
		return args
	}
	return slices.Concat([]string{"/usr/bin/setpriv", "--no-new-privs", "--"}, args)
}

// create creates a container with the seccomp profile for debuggers.
func (e *Engine) create(ctx context.Context, config *container.Config, host container.HostConfig) (container.CreateResponse, error) {
	info, err := e.Info()
	if err != nil {
		return container.CreateResponse{}, err
	}
	createWith := func(options ...string) (container.CreateResponse, error) {
		host.SecurityOpt = append(info.securityOptions(), options...)
		return e.client.ContainerCreate(ctx, config, &host, nil, nil, "")
	}
	if !info.Podman {
		return createWith("seccomp=" + debuggerProfile)
	}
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
	// Podman takes the name of a file, which it reads at once.
	file, err := os.CreateTemp("", "tcb-seccomp-*.json")
	if err != nil {
		return container.CreateResponse{}, err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(debuggerProfile)
	if err := errors.Join(err, file.Close()); err != nil {
		return container.CreateResponse{}, err
	}
	created, err := createWith("seccomp=" + file.Name())
	if err != nil && strings.Contains(err.Error(), "opening seccomp profile failed") {
		// Podman is on another machine. Its default profile also allows debugging, but with randomised addresses.
		return createWith()
	}
	return created, err
}

// callersLimit lowers one of a rootful Podman's default limits to the caller's own. Inside another container, as on a CI runner,
// Podman may not raise a limit to its default, and then starts nothing.
func callersLimit(name string, resource int, most uint64) *container.Ulimit {
	own := unix.Rlimit{Max: most}
	_ = unix.Getrlimit(resource, &own)
	limit := int64(min(own.Max, most))
	return &container.Ulimit{Name: name, Soft: limit, Hard: limit}
}
