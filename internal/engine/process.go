package engine

import (
	"context"
	"io"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"
)

// Docker's default keys for detaching would hold back Ctrl-P, which is line editing's "previous".
const detachKeys = "ctrl-@,ctrl-^,ctrl-_,ctrl-],ctrl-@"

// Command is a program to run in a container.
type Command struct {
	Args, Env []string
	// Input says that it gets a stdin, and Terminal that its streams are one terminal.
	Input, Terminal bool
}

// Process is a started command. Its output waits until Wait reads it.
type Process struct {
	Command
	engine *Engine
	id     string
	stream types.HijackedResponse
}

// Exec starts a command.
func (c *Container) Exec(ctx context.Context, command Command) (*Process, error) {
	info, err := c.engine.Info()
	if err != nil {
		return nil, err
	}
	created, err := c.engine.client.ContainerExecCreate(ctx, c.id, container.ExecOptions{
		Cmd: info.confined(command.Args), Env: command.Env, Tty: command.Terminal, DetachKeys: detachKeys,
		AttachStdin: command.Input, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return nil, endedEarly(err)
	}
	stream, err := c.engine.client.ContainerExecAttach(ctx, created.ID, container.ExecAttachOptions{Tty: command.Terminal})
	if err != nil {
		return nil, endedEarly(err)
	}
	return &Process{Command: command, engine: c.engine, id: created.ID, stream: stream}, nil
}

// Resize sets the size of the process's terminal.
func (p *Process) Resize(ctx context.Context, width, height int) error {
	return p.engine.client.ContainerExecResize(ctx, p.id, container.ResizeOptions{Width: uint(width), Height: uint(height)})
}

// Wait copies the process's streams until it ends, and returns its exit code.
func (p *Process) Wait(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	defer p.stream.Close()
	defer context.AfterFunc(ctx, p.stream.Close)()
	if p.Input {
		go func() {
			// The process may end without reading it all.
			_, _ = io.Copy(p.stream.Conn, stdin)
			_ = p.stream.CloseWrite()
		}()
	}
	var err error
	if p.Terminal {
		_, err = io.Copy(stdout, p.stream.Reader)
	} else {
		_, err = stdcopy.StdCopy(stdout, stderr, p.stream.Reader)
	}
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if err != nil {
		return 0, err
	}
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		state, err := p.engine.client.ContainerExecInspect(ctx, p.id)
		if err != nil {
			return 0, endedEarly(err)
		}
		if !state.Running {
			return state.ExitCode, nil
		}
		time.Sleep(pause)
	}
}
