package android

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/tcb-dev/tcb/internal/debugger"
)

// detachTimeout is how long LLDB may take to detach from the process.
const detachTimeout = 15 * time.Second

// frontend is an LLDB that runs lldb_link.py: tcb's own in a container, or the user's on the host.
type frontend interface {
	loopback
	// ports returns where LLDB expects its adb server and tcb, or 0 if any free port will do.
	ports() (adb, control uint32)
	// provide makes local files visible to LLDB, and sets the scratch directory in the plan.
	provide(ctx context.Context, p *plan, files []string) error
	// wait connects LLDB to the user until LLDB ends.
	wait(context.Context, *conversation) error
	Close() error
}

// conversation is tcb's connection to lldb_link.py.
type conversation struct {
	adbPort, controlPort uint32
	// askToEnd asks LLDB to detach from the process, or to kill it if tcb launched it.
	askToEnd context.CancelCauseFunc
	// begun is closed when LLDB connects, and over when it disconnects.
	begun, over chan struct{}
}

// converse gives LLDB the device and the plan, and waits until it ends.
func (d *debugging) converse(ctx context.Context, lldb frontend, s *server, t target, p plan) (err error) {
	ending, askToEnd := context.WithCancelCause(d.life)
	defer askToEnd(nil)
	c := &conversation{askToEnd: askToEnd, begun: make(chan struct{}), over: make(chan struct{})}
	c.adbPort, c.controlPort = lldb.ports()
	c.adbPort, err = lldb.listen(c.adbPort, gateway{lldb, d.device.Serial, func(service string) (net.Conn, error) {
		if service == "localabstract:"+s.socket {
			return s.dial(d.life)
		}
		return d.device.Dial(d.life, service)
	}}.handle)
	if err != nil {
		return err
	}
	var first sync.Once
	c.controlPort, err = lldb.listen(c.controlPort, func(conn io.ReadWriteCloser) {
		first.Do(func() {
			close(c.begun)
			defer close(c.over)
			var sending sync.Mutex
			send := func(message any) {
				sending.Lock()
				defer sending.Unlock()
				_ = json.NewEncoder(conn).Encode(message)
			}
			send(p)
			defer context.AfterFunc(ending, func() { send(reply{End: true}) })()
			if err := d.serveControl(conn, send, t); err != nil {
				askToEnd(err)
				_, _ = io.Copy(io.Discard, conn)
			}
		})
	})
	if err != nil {
		return err
	}
	context.AfterFunc(ending, func() {
		if d.life.Err() == nil {
			time.Sleep(detachTimeout)
		}
		_ = lldb.Close()
	})
	err = lldb.wait(ctx, c)
	if cause := context.Cause(ending); cause != nil {
		return cause
	}
	// LLDB exits with 0 even if the script could not be loaded.
	if err == nil && d.Batch && !d.finished.Load() {
		return errors.New("LLDB ended before it had run all the commands; its own messages above may say why")
	}
	return err
}

// serveControl answers the script's reports until it disconnects. An error ends the session.
func (d *debugging) serveControl(from io.Reader, send func(any), t target) error {
	for reports := json.NewDecoder(from); ; {
		var r report
		if reports.Decode(&r) != nil {
			return nil
		}
		var answer reply
		switch {
		case r.Kind == reportAttached && t.release != nil:
			if err := t.release(); err != nil {
				return fmt.Errorf("cannot let the process run: %w", err)
			}
		case r.Kind == reportEvent && r.Event != nil:
			answer.Verdict = new(debugger.Judge(*r.Event))
		case r.Kind == reportExited:
			d.exited.Store(true)
		case r.Kind == reportFinished:
			d.finished.Store(true)
		case r.Kind == reportFailed:
			return errors.New(r.Text)
		case r.Kind == reportInput && t.program != nil:
			_, _ = io.WriteString(t.program, r.Text+"\n")
		case r.Kind == reportEndInput && t.program != nil:
			t.program.endInput()
		}
		send(answer)
	}
}
