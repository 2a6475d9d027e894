package android

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/adb"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Request is a session as the user asked for it. At most one of PID, Name, Package and Program is set.
type Request struct {
	PID           int
	Name, Package string
	// Wait says to wait for a process of the Name.
	Wait    bool
	Program []string
	// Dir and Env are the Program's, and so is Input if it is not nil.
	Dir   string
	Env   []string
	Input io.Reader

	Pushes []Push
	// Symbols and each mapping's To are real paths.
	Symbols   []string
	SourceMap []Mapping

	Breaks, Commands []string
	Batch            bool
	// Terminal says that all the caller's streams are one.
	Terminal bool
	// Editor takes the place of the terminal, if it is set. With a CommandFile, an LLDB of the user's does, which reads that file.
	Editor      session.Editor
	CommandFile string
}

// Tools are what a session is made with.
type Tools struct {
	Host          session.Host
	LLDB, Servers images.Image
	Display       *ui.Display
}

// debugging is a session in progress.
type debugging struct {
	Request
	Tools
	device adb.Device
	// life ends with the session or the device. A signal does not end it, since LLDB needs the device to detach.
	life context.Context
	// atEnd runs last to first, after LLDB has ended.
	atEnd []func()
	// exited says that the program ended before LLDB did.
	exited atomic.Bool
}

// Debug runs a session. It returns a launched program's exit code as a session.ExitStatus.
func Debug(ctx context.Context, device adb.Device, tools Tools, request Request) (err error) {
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	d := &debugging{Request: request, Tools: tools, device: device, life: life}
	if err := watch(life, device, end); err != nil {
		return err
	}
	interrupted := ctx
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(life, cancel)

	err = d.run(ctx)
	for _, cleanUp := range slices.Backward(d.atEnd) {
		cleanUp()
	}
	if err != nil && interrupted.Err() == nil {
		// What failed may have noticed the loss of the device before the watch did.
		if _, probe := device.Output(life, nil, "sh", "-c", ":"); probe != nil {
			select {
			case <-life.Done():
			case <-time.After(time.Second):
			}
		}
	}
	return cmp.Or(context.Cause(life), err)
}

// inBackground starts a function, and returns one that waits for its results.
func inBackground[T any](work func() (T, error)) func() (T, error) {
	wait := sync.OnceValues(work)
	go func() { _, _ = wait() }()
	return wait
}

func (d *debugging) run(ctx context.Context) (err error) {
	roots, err := d.roots()
	if err != nil {
		return err
	}
	started := inBackground(func() (debugger, error) { return d.startDebugger(ctx, slices.Clone(roots)) })
	defer func() {
		if debugger, failed := started(); failed == nil {
			err = cmp.Or(err, debugger.Close())
		}
	}()
	searched := inBackground(func() (*project, error) { return searchProject(roots), nil })

	if err := d.push(ctx); err != nil {
		return err
	}
	t, err := d.findTarget(ctx)
	if err != nil {
		return err
	}
	s, err := d.serve(ctx, t.as, t.machine, func(address string) []string { return []string{"platform", "--listen", address} })
	if err != nil {
		return err
	}
	d.atEnd = append(d.atEnd, s.finish)
	if t.launched {
		s.doom(t.pid)
	}
	if t.program != nil {
		go func() {
			// Its id may now go to another process.
			<-t.program.done
			s.doom(0)
		}()
	}
	step := d.Display.Start("find symbols and sources")
	project, _ := searched()
	p, files, err := d.makePlan(ctx, t, project)
	if step.Drop(); err != nil {
		return err
	}
	p.Socket = s.socket
	debugger, err := started()
	if err != nil {
		return err
	}
	if err := debugger.provide(ctx, &p, files); err != nil {
		return err
	}
	err = d.converse(ctx, debugger, s, t, p)
	if failure := s.failure(); err != nil && failure != nil {
		return failure
	}
	if t.program != nil {
		s.finish()
		if d.Editor != nil {
			// It ends the session as soon as the program ends, and still wants the last output.
			var cancel func()
			ctx, cancel = context.WithTimeout(d.life, 5*time.Second)
			defer cancel()
		}
		if status := t.program.status(ctx); d.exited.Load() {
			return cmp.Or(status, err)
		}
	}
	return err
}
