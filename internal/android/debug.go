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
	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// debugging is a session in progress.
type debugging struct {
	project.DeviceRequest
	ui *ui.UI
	// editor takes the place of the terminal, unless it is nil.
	editor session.Editor
	// terminal says that the user's terminal is in raw mode while LLDB runs.
	terminal bool
	// input is the launched program's stdin. If it is nil, the user types the input in LLDB.
	input io.Reader

	host          session.Host
	lldb, servers images.Image
	device        adb.Device
	// life ends with the session or the device. A signal does not end it, since LLDB needs the device to detach.
	life context.Context
	// atEnd holds functions that run in reverse order after LLDB has ended.
	atEnd []func()
	// exited says that the program ended before LLDB did, and finished that LLDB's script ran all of the plan.
	exited, finished atomic.Bool
}

// debug runs the session, cleans up, and reports the loss of the device in place of the errors that it causes.
func (d *debugging) debug(ctx context.Context) (err error) {
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	d.life = life
	if err := watch(life, d.device, end); err != nil {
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
		// The failed operation may have noticed the loss of the device before the watch did.
		if _, probe := d.device.Output(life, nil, "sh", "-c", ":"); probe != nil {
			select {
			case <-life.Done():
			case <-time.After(time.Second):
			}
		}
	}
	return cmp.Or(context.Cause(life), err)
}

// inBackground starts a function, and returns a function that waits for its results.
func inBackground[T any](work func() (T, error)) func() (T, error) {
	wait := sync.OnceValues(work)
	go func() { _, _ = wait() }()
	return wait
}

func (d *debugging) run(ctx context.Context) (err error) {
	roots := d.roots()
	started := inBackground(func() (frontend, error) { return d.startDebugger(ctx, slices.Clone(roots)) })
	defer func() {
		if lldb, failed := started(); failed == nil {
			err = cmp.Or(err, lldb.Close())
		}
	}()
	searched := inBackground(func() (*fileIndex, error) { return indexFiles(roots), nil })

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
		s.killOnExit(t.pid)
	}
	if t.program != nil {
		go func() {
			// Once the program has ended, its pid may be reused by another process.
			<-t.program.done
			s.killOnExit(0)
		}()
	}
	step := d.ui.Start("find symbols and sources")
	index, _ := searched()
	p, files, err := d.makePlan(ctx, t, index)
	step.Drop()
	if err != nil {
		return err
	}
	p.Socket = s.socket
	lldb, err := started()
	if err != nil {
		return err
	}
	if err := lldb.provide(ctx, &p, files); err != nil {
		return err
	}
	err = d.converse(ctx, lldb, s, t, p)
	if failure := s.failure(); err != nil && failure != nil {
		return failure
	}
	if t.program != nil {
		s.finish()
		if d.editor != nil {
			// An editor cancels the session as soon as the program ends, but should still get its last output.
			var cancel func()
			ctx, cancel = context.WithTimeout(d.life, 5*time.Second)
			defer cancel()
		}
		status := t.program.status(ctx)
		if d.exited.Load() {
			return cmp.Or(status, err)
		}
	}
	return err
}
