package engine

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"
)

// debuggerProfile is Docker's default seccomp profile, plus the call with which a debugger turns
// off address randomisation. It is generated, since the library that has it builds only on Linux.
//
//go:generate go run ./seccompgen seccomp.json
//go:embed seccomp.json
var debuggerProfile string

// Mount is a host path that a container sees. With no Source, it is an empty directory in memory.
type Mount struct {
	Source, Target string
	ReadOnly       bool
	// Volume says that Source names a volume of the engine's, which is made if it is missing.
	Volume bool
}

// ContainerSpec describes a container that runs as the calling user, with no network and no capabilities.
type ContainerSpec struct {
	Image string
	// Holder is its first process. It must end when its stdin does, which it also does if tcb is killed.
	Holder  []string
	Dir     string
	Env     []string
	Mounts  []Mount
	Scratch string
	// WritableRoot is needed for Files and Copy.
	WritableRoot bool
	// Files, if set, is a tar that is unpacked in it before it starts.
	Files io.ReadCloser
}

// Container is a running container, which the engine removes when it ends.
type Container struct {
	engine *Engine
	id     string
	holder types.HijackedResponse
	// ended is closed when Wait has seen the end of the holder's output, which the engine sends once all processes have ended.
	ended chan struct{}
	// gone is closed when the engine has removed it. Then code is the holder's exit code, unless the engine was lost.
	gone chan struct{}
	code int
	lost error
}

// ErrUnshared says that an engine does not have this machine's folder at the same path.
var ErrUnshared = errors.New("the engine does not see this machine's files")

// Start creates and starts a container.
func (e *Engine) Start(ctx context.Context, spec ContainerSpec) (*Container, error) {
	config, host, err := e.configure(spec)
	if err != nil {
		return nil, err
	}
	// Once asked for, a container must be seen through, or it would stay behind.
	ctx = context.WithoutCancel(ctx)
	var sweep sync.WaitGroup
	sweep.Go(func() { e.removeOrphans(ctx) })
	defer sweep.Wait()
	created, err := e.create(ctx, config, *host)
	if err != nil && strings.Contains(err.Error(), "bind source path does not exist") {
		return nil, fmt.Errorf("%w: %w", ErrUnshared, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot create the container: %w; see: tcb doctor", err)
	}
	c := &Container{engine: e, id: created.ID, ended: make(chan struct{}), gone: make(chan struct{})}
	if spec.Files != nil {
		err = c.Copy(ctx, spec.Files)
	}
	if err == nil {
		c.holder, err = e.client.ContainerAttach(ctx, c.id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
		if err != nil {
			// Podman sets a container up at the attach, and gives the reason for a failure only in answer to a start.
			err = cmp.Or(e.client.ContainerStart(ctx, c.id, container.StartOptions{}), err)
		}
	}
	if err == nil {
		c.awaitRemoval(ctx)
		err = e.client.ContainerStart(ctx, c.id, container.StartOptions{})
	}
	if err != nil {
		_ = e.client.ContainerRemove(ctx, c.id, container.RemoveOptions{Force: true})
		return nil, fmt.Errorf("cannot start the container: %w; see: tcb doctor", err)
	}
	return c, nil
}

func (e *Engine) configure(spec ContainerSpec) (*container.Config, *container.HostConfig, error) {
	info, err := e.Info()
	if err != nil {
		return nil, nil, err
	}
	config := &container.Config{
		Image: spec.Image, Entrypoint: info.confined(spec.Holder), WorkingDir: spec.Dir, Env: spec.Env, Hostname: "tcb",
		OpenStdin: true, StdinOnce: true, AttachStdin: true,
		NetworkDisabled: true,
		Labels:          ownLabels(),
	}
	host := &container.HostConfig{
		AutoRemove:  true,
		NetworkMode: "none",
		CapDrop:     []string{"ALL"},
		LogConfig:   container.LogConfig{Type: "none"},
		Tmpfs:       map[string]string{spec.Scratch: "exec,mode=1777"},
		// A write that would end with the container must fail.
		ReadonlyRootfs: !spec.WritableRoot,
		// A crash would write over a file named core in the user's directory.
		Resources: container.Resources{Ulimits: []*container.Ulimit{{Name: "core"}}},
	}
	if !info.callerIsRoot() {
		config.User, host.UsernsMode = fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), "host"
		groups, _ := os.Getgroups()
		for _, group := range groups {
			host.GroupAdd = append(host.GroupAdd, strconv.Itoa(group))
		}
		if os.Getuid() == 0 {
			// As on the host, root may work in folders that others own.
			host.CapAdd = []string{"DAC_OVERRIDE"}
		}
	}
	for _, m := range spec.Mounts {
		if m.Source == "" {
			host.Tmpfs[m.Target] = "exec,mode=1777"
			if m.ReadOnly {
				host.Tmpfs[m.Target] = "ro"
			}
			continue
		}
		mounted := mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: m.ReadOnly}
		if m.Volume {
			mounted.Type, mounted.VolumeOptions = mount.TypeVolume, &mount.VolumeOptions{Labels: config.Labels}
		}
		host.Mounts = append(host.Mounts, mounted)
	}
	return config, host, nil
}

// Copy unpacks a tar at the container's root.
func (c *Container) Copy(ctx context.Context, files io.ReadCloser) error {
	defer files.Close()
	if err := c.engine.client.CopyToContainer(ctx, c.id, "/", files, container.CopyToContainerOptions{}); err != nil {
		return fmt.Errorf("cannot copy files into the container: %w", err)
	}
	return nil
}

// Write writes to the holder's stdin.
func (c *Container) Write(data []byte) (int, error) { return c.holder.Conn.Write(data) }

func endedEarly(err error) error {
	return fmt.Errorf("the session ended early: %w; check the engine with: tcb doctor", err)
}

// Wait copies the holder's output until the container is gone, and returns the holder's exit code.
func (c *Container) Wait(stdout, stderr io.Writer) (int, error) {
	defer c.holder.Close()
	if _, err := stdcopy.StdCopy(stdout, stderr, c.holder.Reader); err != nil {
		return 0, endedEarly(err)
	}
	close(c.ended)
	<-c.gone
	return c.code, c.lost
}

// awaitRemoval must be called before the container starts, or it could miss the end.
func (c *Container) awaitRemoval(ctx context.Context) {
	removed, lost := c.engine.client.ContainerWait(ctx, c.id, container.WaitConditionRemoved)
	go func() {
		defer close(c.gone)
		select {
		case result := <-removed:
			c.code = int(result.StatusCode)
		case err := <-lost:
			c.lost = endedEarly(err)
		}
	}()
}

// Stop ends the container with all its processes, while Wait is running. The engine removes it a moment later.
func (c *Container) Stop() error {
	if c.holder.CloseWrite() == nil {
		select {
		case <-c.ended:
			return nil
		case <-c.gone:
		case <-time.After(time.Second):
		}
	}
	return c.Close()
}

// Close ends the container with all its processes, and waits until it is gone.
func (c *Container) Close() error {
	c.holder.Close()
	select {
	case <-c.gone:
		return c.lost
	case <-time.After(5 * time.Second):
		return c.engine.client.ContainerRemove(context.Background(), c.id, container.RemoveOptions{Force: true})
	}
}
