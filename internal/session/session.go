// Package session runs commands in a toolchain as if they ran on the host: as the
// caller, in the current folder, with the caller's terminal.
package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// Paths in a session.
const (
	// Scripts is tcb's own code. It is mounted, so that a change to it builds no image.
	Scripts = "/tcb/session"
	// Cache outlives the session, and belongs to its image.
	Cache = "/tcb/cache"
	// Scratch ends with the session. It must not be in the image, or it would take its mode from there.
	Scratch = "/tcb/scratch"
)

// ExitStatus is the exit code of a command that has said for itself what went wrong.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// SignalStatus is the exit code of a command that a signal ended.
func SignalStatus(signal os.Signal) ExitStatus { return ExitStatus(128 + signal.(syscall.Signal)) }

// Host is where sessions are opened.
type Host struct {
	Engine *engine.Engine
	Work   workdir.Dir
}

// Session is a running toolchain.
type Session struct {
	Image images.Image
	// Dir is the current folder, with no symbolic link in it.
	Dir       string
	cache     workdir.Dir
	cacheDir  string
	mounts    []engine.Mount
	container *engine.Container
}

// Open starts a session. reads names the files and folders, by their real paths, that it must see besides the current folder.
func (h Host) Open(ctx context.Context, image images.Image, reads ...string) (*Session, error) {
	return h.open(ctx, image, reads, nil)
}

// open starts a session, and with it a command, if there is one.
func (h Host) open(ctx context.Context, image images.Image, reads, command []string) (*Session, error) {
	if !h.Engine.Local() {
		return nil, fmt.Errorf("the engine at %s may be on another machine, where it cannot mount this folder; run tcb there, or use a local engine: docker context use default", h.Engine.Host)
	}
	dir, err := RealPath(".")
	if err != nil {
		return nil, err
	}
	mounts, err := projectMounts(dir, reads)
	if err != nil {
		return nil, err
	}
	defer ui.Standard().Wait("start the session")()
	version, scriptDir, err := unpackScripts(ctx, h.Work)
	if err != nil {
		return nil, err
	}
	name := cacheName(image)
	if _, err := h.Work.Make(workdir.Sessions, name, "home"); err != nil {
		return nil, err
	}
	s := &Session{Image: image, Dir: dir, cache: h.Work, cacheDir: h.Work.Path(workdir.Sessions, name), mounts: mounts}
	spec := s.containerSpec(version, command)
	spec.Mounts = append(mounts, engine.Mount{Source: scriptDir, Target: Scripts, ReadOnly: true}, engine.Mount{Source: s.cacheDir, Target: Cache})
	spec.Env = append(spec.Env, "TCB_EXPECTED="+someNames(dir))
	if err = s.start(ctx, h.Engine, spec); errors.Is(err, engine.ErrUnshared) {
		err = fmt.Errorf("%w; share %s and %s with the engine, or run tcb where the engine is", err, dir, h.Work)
	}
	return s, err
}

// start starts the container, and checks that it has the caller's folder.
func (s *Session) start(ctx context.Context, on *engine.Engine, spec engine.ContainerSpec) (err error) {
	if s.container, err = on.Start(ctx, spec); err != nil {
		return err
	}
	greeting, err := s.container.Listen()
	if err == nil && greeting != "ready\n" {
		err = fmt.Errorf("%w: %s", engine.ErrUnshared, strings.TrimSpace(greeting))
	}
	if err != nil {
		s.Close()
	}
	return err
}

func cacheName(image images.Image) string {
	return fmt.Sprintf("%.12s", strings.TrimPrefix(image.ID, "sha256:"))
}

func (s *Session) containerSpec(version string, command []string) engine.ContainerSpec {
	env := []string{"HOME=" + Cache + "/home", "XDG_CONFIG_HOME=" + Scripts, "TCB_SCRIPTS=" + version, "TCB_TOOLCHAIN=" + s.Image.Manifest.ShortName()}
	if os.Getenv("NO_COLOR") != "" {
		env = append(env, "NO_COLOR=1")
	}
	return engine.ContainerSpec{Image: s.Image.ID, Holder: append([]string{"bash", Scripts + "/holder.sh"}, command...), Dir: s.Dir, Env: env, Scratch: Scratch}
}

// Close ends the session and all that still runs in it.
func (s *Session) Close() { _ = s.container.Close() }

// Python is the command line of one of tcb's scripts.
func Python(script string, args ...string) []string {
	return append([]string{"python3", "-IS", "-X", "pycache_prefix=" + Cache + "/bytecode", Scripts + "/python/" + script}, args...)
}

// Run runs a command to its end. A code other than 0 is an ExitStatus.
func (s *Session) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	process, err := s.container.Exec(ctx, engine.Command{Args: args, Input: stdin != nil})
	if err != nil {
		return err
	}
	return status(process.Wait(ctx, stdin, stdout, stderr))
}

func status(code int, err error) error {
	if err == nil && code != 0 {
		return ExitStatus(code)
	}
	return err
}

// SendPlan gives a debugger that was started early the plan that it waits for.
func (s *Session) SendPlan(plan any) error {
	text, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	return s.container.Tell("plan " + string(text))
}

// OpenFile opens on the host a file that the session made in its cache or in the current folder.
// Code in the session chose the path, so no link may lead it elsewhere.
func (s *Session) OpenFile(path string) (*os.File, error) {
	if inside, ok := strings.CutPrefix(path, Cache+"/"); ok {
		return os.OpenInRoot(s.cacheDir, inside)
	}
	inside, err := filepath.Rel(s.Dir, path)
	if err != nil {
		return nil, err
	}
	return os.OpenInRoot(s.Dir, inside)
}
