package android

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"
)

// detachTimeout is how long LLDB has to let go of the process.
const detachTimeout = 15 * time.Second

// debugger is an LLDB that runs lldb_link.py.
type debugger interface {
	loopback
	// ports are where it expects its adb server and tcb, or 0 if it can be told.
	ports() (adb, control uint32)
	// provide gives it some local files, and adds to the plan where it may write.
	provide(ctx context.Context, p *plan, files []string) error
	// wait connects it to the user until it ends.
	wait(context.Context, *conversation) error
	Close() error
}

// conversation is tcb's line to lldb_link.py.
type conversation struct {
	adbPort, controlPort uint32
	// askToEnd has LLDB let go of the process.
	askToEnd context.CancelCauseFunc
	// begun is closed when LLDB connects, and over when it hangs up.
	begun, over chan struct{}
}

// converse gives LLDB the device and the plan, and waits until it ends.
func (d *debugging) converse(ctx context.Context, lldb debugger, s *server, t target, p plan) (err error) {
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
			_ = json.NewEncoder(conn).Encode(p)
			defer context.AfterFunc(ending, func() { fmt.Fprintln(conn, "end") })()
			if err := d.obey(conn, t); err != nil {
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
	return err
}

// obey serves the lines that lldb_link.py sends.
func (d *debugging) obey(conn io.ReadWriter, t target) error {
	for lines := bufio.NewReader(conn); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return nil
		}
		switch verb, text, _ := strings.Cut(line, " "); {
		case line == "attached\n" && t.release != nil:
			if err := t.release(); err != nil {
				return errors.Join(errors.New("cannot let the process run"), err)
			}
		case line == "exited\n":
			d.exited.Store(true)
		case verb == "failed":
			return errors.New(strings.TrimSpace(text))
		case t.program == nil:
		case verb == "input":
			_, _ = io.WriteString(t.program, text)
		case line == "end-input\n":
			t.program.endInput()
		}
		fmt.Fprintln(conn, "done")
	}
}
