// Package session runs commands in a toolchain as if they ran on the host: as the
// caller, in the current folder, with the caller's terminal.
package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/tcb-dev/tcb/internal/engine"
	"github.com/tcb-dev/tcb/internal/ui"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// Paths in a session.
const (
	// Scripts holds tcb's own code. It is mounted, so that a change to it builds no image.
	Scripts = "/tcb/session"
	// Home outlives the session, and belongs to one project and image. Its directory "derived" is mended after damage.
	Home = "/tcb/cache"
	// Tools holds the image's workdir.Tools entries, read-only.
	Tools = "/tcb/tools"
	// Work ends with the session. tcb reaches it on the host too.
	Work = "/tcb/work"
	// Scratch ends with the session, and is in memory. It must not be in the image, or it would take its mode from there.
	Scratch = "/tcb/scratch"
)

// ExitStatus is the exit code of a command that has said for itself what went wrong.
type ExitStatus int

// Killed is the status after SIGKILL, which the kernel sends when memory runs out.
const Killed ExitStatus = 137

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// SignalStatus is the exit code of a command that a signal ended.
func SignalStatus(signal os.Signal) ExitStatus { return ExitStatus(128 + signal.(syscall.Signal)) }

func status(code int, err error) error {
	if err == nil && code != 0 {
		return ExitStatus(code)
	}
	return err
}

// Host is where sessions are opened.
type Host struct {
	Engine *engine.Engine
	Work   workdir.Dir
	UI     *ui.UI
}

// Session is a running toolchain.
type Session struct {
	Spec
	Host Host
	// Mounts holds all that the container has from the host.
	Mounts Mounts

	// user holds the mounts of the user's files, and mounted what each source was at the start.
	user      Mounts
	mounted   []os.FileInfo
	container *engine.Container
	agent     *agent
	// takesFiles says that Provide may copy files into the container, and provided holds their paths.
	takesFiles bool
	provided   sync.Map
	// brief says that Close does not wait for the engine to remove the container, which takes a tenth of a short command's time.
	brief bool
	// mending is the repair of Home, which runs while the container starts.
	mending sync.WaitGroup

	closing sync.Mutex
	// atClose runs last to first.
	atClose  []func() error
	closeErr error
}

// Open starts a session.
func (h Host) Open(ctx context.Context, spec Spec) (*Session, error) { return h.open(ctx, spec, false) }

func (h Host) open(ctx context.Context, spec Spec, takesFiles bool) (*Session, error) {
	if !h.Engine.Local() {
		return nil, fmt.Errorf("the engine at %s may be on another machine, where it cannot mount this folder; run tcb there, or use a local engine: docker context use default", h.Engine.Host)
	}
	defer h.UI.Wait("start the session")()
	s := &Session{Spec: spec, Host: h, takesFiles: takesFiles}
	err := s.mount(ctx)
	if err == nil {
		err = s.start(ctx, s.containerSpec(someNames(spec.Dir)))
	}
	s.mending.Wait()
	if errors.Is(err, engine.ErrUnshared) {
		err = fmt.Errorf("%w; share %s and %s with the engine, or run tcb where the engine is", err, spec.Dir, h.Work)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	if spec.Started != nil {
		spec.Started(s)
	}
	return s, nil
}

func (s *Session) mount(ctx context.Context) error {
	work := s.Host.Work
	limit, err := workdir.Limit()
	if err != nil {
		return err
	}
	release, err := work.HoldSessions()
	if err != nil {
		return err
	}
	s.Defer(func() {
		work.Sweep()
		work.Trim(limit)
		release()
	})
	var named []string
	if s.user, named, err = userMounts(s.Spec, string(work)); err != nil {
		return err
	}
	// A socket takes writes also on a read-only mount.
	socket, _ := filepath.EvalSymlinks(strings.TrimPrefix(s.Host.Engine.Host, "unix://"))
	if _, visible := s.user.OnHost(socket); visible {
		s.user.put(engine.Mount{Source: os.DevNull, Target: socket, ReadOnly: true})
	}
	for _, m := range s.user {
		info, _ := os.Stat(m.Source)
		s.mounted = append(s.mounted, info)
	}
	scripts, err := s.Host.UnpackScripts(ctx, s.Scripts...)
	if err != nil {
		return err
	}
	tools, err := work.Make(workdir.Sessions, s.Image.ShortID(), workdir.Tools)
	if err != nil {
		return err
	}
	home, err := s.openHome()
	if err != nil {
		return err
	}
	own, err := s.Entry(workdir.Running, rand.Text())
	if err != nil {
		return err
	}
	s.Defer(own.Close)
	stage, staged, err := newStage(own.Path("stage"), named, s.user)
	if err != nil {
		return err
	}
	s.atClose = append(s.atClose, stage.deliver)
	s.Mounts = slices.Concat(s.user, staged, Mounts{
		{Source: scripts, Target: Scripts, ReadOnly: true}, {Source: tools, Target: Tools, ReadOnly: true},
		{Source: home, Target: Home}, {Source: own.Files, Target: Work},
	})
	return nil
}

// openHome mends what Python and LLDB derived in earlier sessions, since neither survives a truncated file of its own.
func (s *Session) openHome() (string, error) {
	home, err := s.Entry(workdir.Kept, fmt.Sprintf("home-%.12x", sha256.Sum256([]byte(cmp.Or(s.Root, s.Dir)))))
	if err != nil {
		return "", err
	}
	derived := filepath.Join(home.Files, "derived")
	if isLink(derived) {
		_ = os.Remove(derived)
	}
	var before string
	s.mending.Go(func() {
		workdir.ReadSeal(home.Path("seal")).Mend(derived)
		before = workdir.Listing(home.Files)
	})
	s.Defer(func() {
		defer home.Close()
		s.mending.Wait()
		if workdir.Listing(home.Files) == before {
			return
		}
		if !isLink(derived) {
			_ = workdir.SealOf(derived).Write(home.Path("seal"))
		}
		home.Measure()
	})
	return home.Files, nil
}

// Entry opens an entry of the session's image in the work folder.
func (s *Session) Entry(group, name string) (*workdir.Entry, error) {
	return s.Host.Work.Open(s.Image.ShortID(), group, name)
}

func (s *Session) containerSpec(expected []string) engine.ContainerSpec {
	env := []string{"HOME=" + Home, "TMPDIR=" + Scratch, "XDG_CONFIG_HOME=" + Scripts, "TCB_TOOLCHAIN=" + s.Image.Manifest.ShortName()}
	if os.Getenv("NO_COLOR") != "" {
		env = append(env, "NO_COLOR=1")
	}
	return engine.ContainerSpec{
		Image: s.Image.ID, Holder: append([]string{"/usr/bin/python3", "-IS", Scripts + "/agent.py"}, expected...),
		Dir: s.Dir, Env: append(env, s.Env...), Mounts: s.Mounts, Scratch: Scratch, WritableRoot: s.takesFiles,
	}
}

func (s *Session) start(ctx context.Context, spec engine.ContainerSpec) (err error) {
	if s.container, err = s.Host.Engine.Start(ctx, spec); err != nil {
		return err
	}
	s.Defer(func() {
		if s.brief {
			_ = s.container.Stop()
		} else {
			_ = s.container.Close()
		}
	})
	if s.agent, err = connect(s.container); err == nil && s.takesFiles {
		s.atClose = append(s.atClose, s.checkNothingWritten)
	}
	return err
}

// Defer has Close call a function. Those that are added later are called first.
func (s *Session) Defer(cleanUp func()) {
	s.closing.Lock()
	defer s.closing.Unlock()
	s.atClose = append(s.atClose, func() error {
		cleanUp()
		return nil
	})
}

// Close ends the session and all that still runs in it. It fails if something that the session wrote did not reach the host.
func (s *Session) Close() error {
	s.closing.Lock()
	defer s.closing.Unlock()
	for _, cleanUp := range slices.Backward(s.atClose) {
		s.closeErr = errors.Join(s.closeErr, cleanUp())
	}
	s.atClose = nil
	return s.closeErr
}

// CloseInto is Close for a defer statement. If the function has failed already, lost output is only noted.
func (s *Session) CloseInto(err *error) {
	if lost := s.Close(); *err == nil {
		*err = lost
	} else if lost != nil {
		s.Host.UI.Note("%v", lost)
	}
}

// Current fails if a mounted file or directory has been replaced on the host, as by an editor that saves with a rename.
// The session would go on seeing the old one.
func (s *Session) Current() error {
	for i, m := range s.user {
		if info, _ := os.Stat(m.Source); m.Source != "" && !os.SameFile(info, s.mounted[i]) {
			return fmt.Errorf("%s was replaced after the session started, and the session still sees the old one; start the command again", m.Source)
		}
	}
	return nil
}

// Run runs a command to its end on a stream of its own, for one that talks with tcb for long. A code other than 0 is an ExitStatus.
func (s *Session) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	process, err := s.container.Exec(ctx, engine.Command{Args: args, Input: stdin != nil})
	if err != nil {
		return err
	}
	return status(process.Wait(ctx, stdin, stdout, stderr))
}
