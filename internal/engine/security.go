package engine

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/container"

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
	if err := adaptToPodman(info, &host); err != nil {
		return container.CreateResponse{}, err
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
