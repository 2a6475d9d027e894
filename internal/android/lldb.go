package android

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/tcb-dev/tcb/internal/session"
)

// controlPort is where lldb_device.py reaches tcb.
const controlPort = 5038

// detachTimeout is how long LLDB has to let go of the process.
const detachTimeout = 15 * time.Second

// debugger is LLDB in its container, waiting for a plan.
type debugger struct {
	*session.Session
	lldb   *session.Foreground
	tunnel *tunnel
}

func (d *debugging) startDebugger(ctx context.Context, roots []string) (*debugger, error) {
	for _, m := range d.SourceMap {
		roots = append(roots, m.To)
	}
	s, err := d.Host.OpenAnywhere(ctx, d.LLDB, roots...)
	if err != nil {
		return nil, err
	}
	load := "command script import " + session.Scripts + "/lldb/lldb_device.py"
	lldb, err := s.Start(d.life, []string{"lldb", "--source-quietly", "-o", load, "-o", "tcb-start"}, !d.Batch)
	if err != nil {
		s.Close()
		return nil, err
	}
	stdin, out := io.Pipe()
	in, stdout := io.Pipe()
	t := &tunnel{out: out, handlers: map[uint32]func(io.ReadWriteCloser){}}
	go func() {
		defer stdin.Close()
		defer stdout.Close()
		_ = s.Run(d.life, session.Python("relay.py"), stdin, stdout, lines{os.Stderr, d.Terminal})
	}()
	go t.serve(in)
	return &debugger{s, lldb, t}, nil
}

// converse gives LLDB the device, the plan and the caller's streams, until it ends.
func (d *debugging) converse(ctx context.Context, debugger *debugger, s *server, t target, p plan) error {
	debugger.tunnel.listen(adbPort, gateway{debugger.tunnel, d.device.Serial, func(service string) (net.Conn, error) {
		if service == "localabstract:"+s.socket {
			return s.dial(d.life)
		}
		return d.device.Dial(d.life, service)
	}}.handle)

	ending, askToEnd := context.WithCancelCause(d.life)
	defer askToEnd(nil)
	var first sync.Once
	debugger.tunnel.listen(controlPort, func(conn io.ReadWriteCloser) {
		first.Do(func() {
			_ = json.NewEncoder(conn).Encode(p)
			defer context.AfterFunc(ending, func() { fmt.Fprintln(conn, "end") })()
			if err := d.obey(conn, t); err != nil {
				askToEnd(err)
				_, _ = io.Copy(io.Discard, conn)
			}
		})
	})
	context.AfterFunc(ending, func() {
		if d.life.Err() == nil {
			time.Sleep(detachTimeout)
		}
		debugger.Close()
	})
	debugger.lldb.OnSignal = func(signal os.Signal) { askToEnd(session.SignalStatus(signal)) }
	err := debugger.lldb.Wait(ctx)
	if cause := context.Cause(ending); cause != nil {
		return cause
	}
	return err
}

// obey serves the lines that lldb_device.py sends.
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
		case t.program == nil:
		case verb == "input":
			_, _ = io.WriteString(t.program, text)
		case line == "end-input\n":
			t.program.endInput()
		}
		fmt.Fprintln(conn, "done")
	}
}
