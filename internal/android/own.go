package android

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strconv"
	"sync"

	"github.com/moby/sys/atomicwriter"

	"github.com/tcb-dev/tcb/internal/workdir"
)

const commandsHeader = "# tcb wrote this for one session, and removes it at the end.\n"

// Waiting starts the line which says that the file of commands is ready. An editor's task looks for it.
const Waiting = "waiting for LLDB"

// ownLLDB is an LLDB on the host, which the user starts. It reaches the device through ports on the host's loopback.
type ownLLDB struct {
	*debugging
	mu        sync.Mutex
	listeners map[uint32]net.Listener
	scratch   string
	closed    chan struct{}
}

func (d *debugging) expectOwnLLDB() (frontend, error) {
	old, err := os.ReadFile(d.CommandFile)
	if !errors.Is(err, fs.ErrNotExist) && !bytes.HasPrefix(old, []byte(commandsHeader)) {
		return nil, fmt.Errorf("%s exists and tcb did not write it; give --for-lldb another name", d.CommandFile)
	}
	parent, err := d.host.Work.Make(workdir.Sessions)
	if err != nil {
		return nil, err
	}
	o := &ownLLDB{debugging: d, listeners: map[uint32]net.Listener{}, closed: make(chan struct{})}
	o.scratch, err = os.MkdirTemp(parent, "lldb")
	return o, err
}

func (o *ownLLDB) listen(port uint32, handler func(io.ReadWriteCloser)) (uint32, error) {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return 0, err
	}
	port = uint32(listener.Addr().(*net.TCPAddr).Port)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.listeners[port] = listener
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handler(conn)
			}()
		}
	}()
	return port, nil
}

func (o *ownLLDB) unlisten(port uint32) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if listener := o.listeners[port]; listener != nil {
		listener.Close()
		delete(o.listeners, port)
	}
}

func (o *ownLLDB) ports() (adb, control uint32) { return 0, 0 }

func (o *ownLLDB) provide(_ context.Context, p *plan, _ []string) error {
	p.Scratch = o.scratch
	return nil
}

func (o *ownLLDB) wait(ctx context.Context, c *conversation) error {
	scripts, err := o.host.UnpackScripts(ctx, sessionScripts...)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("%sscript import sys; sys.dont_write_bytecode = True\ncommand script import %s\ntcb-connect %d %d\n",
		commandsHeader, strconv.Quote(scripts+"/lldb/lldb_own.py"), c.controlPort, c.adbPort)
	if err := atomicwriter.WriteFile(o.CommandFile, []byte(text), 0o600); err != nil {
		return fmt.Errorf("cannot write LLDB's commands: %w", err)
	}
	defer os.Remove(o.CommandFile)
	o.ui.Note("%s; in it, run: command source %s, and then: tcb-attach", Waiting, o.CommandFile)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-c.begun:
	}
	defer context.AfterFunc(ctx, func() { c.askToEnd(ctx.Err()) })()
	select {
	case <-c.over:
	case <-o.closed:
	}
	return nil
}

func (o *ownLLDB) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, listener := range o.listeners {
		listener.Close()
	}
	if o.scratch != "" {
		os.RemoveAll(o.scratch)
		o.scratch = ""
		close(o.closed)
	}
	return nil
}
