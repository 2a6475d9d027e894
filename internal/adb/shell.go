package adb

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// The kinds of packet in the shell protocol.
const (
	stdinPacket = iota
	stdoutPacket
	stderrPacket
	exitPacket
	closePacket
)

// ErrCut says that the connection to a device ended in the middle of something.
var ErrCut = errors.New("the connection to the device was cut")

// Process is a program on a device. Writing gives it input. adbd sends it SIGHUP if the connection ends first.
type Process struct{ conn net.Conn }

// Start starts a program, which leads its own process group. With terminal, its three streams are one pty.
func (d Device) Start(ctx context.Context, terminal bool, args ...string) (*Process, error) {
	mode := "raw"
	if terminal {
		mode = "TERM=xterm,pty"
	}
	conn, err := d.Dial(ctx, "shell,v2,"+mode+":exec "+shellescape.QuoteCommand(args))
	return &Process{conn}, err
}

func (p *Process) send(kind byte, data []byte) error {
	_, err := p.conn.Write(append(binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(data))), data...))
	return err
}

func (p *Process) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, 32<<10) {
		if err := p.send(stdinPacket, piece); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// CloseInput ends the program's stdin. adbd cannot do that for a pty.
func (p *Process) CloseInput() error { return p.send(closePacket, nil) }

// Close drops the connection.
func (p *Process) Close() error { return p.conn.Close() }

// Wait copies the program's output until it ends, and returns its exit code: for a signal, 128 and its number.
func (p *Process) Wait(stdout, stderr io.Writer) (int, error) {
	defer p.Close()
	var header [5]byte
	for {
		if _, err := io.ReadFull(p.conn, header[:]); err != nil {
			return 0, ErrCut
		}
		out := io.Discard
		switch header[0] {
		case stdoutPacket:
			out = stdout
		case stderrPacket:
			out = stderr
		case exitPacket:
			if _, err := io.ReadFull(p.conn, header[:1]); err != nil {
				return 0, ErrCut
			}
			return int(header[0]), nil
		}
		if _, err := io.CopyN(out, p.conn, int64(binary.LittleEndian.Uint32(header[1:]))); errors.Is(err, io.EOF) {
			return 0, ErrCut
		} else if err != nil {
			return 0, err
		}
	}
}

// Failure is the end of a program with a code other than 0.
type Failure struct {
	Code int
	// Output is what it wrote to stderr, or else to stdout.
	Output string
}

func (f Failure) Error() string { return cmp.Or(f.Output, fmt.Sprintf("exit status %d", f.Code)) }

// Output runs a program to its end, and returns its stdout. stdin may be nil.
func (d Device) Output(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	process, err := d.Start(ctx, false, args...)
	if err != nil {
		return "", err
	}
	go func() {
		if stdin != nil {
			// The program finds out for itself if its input is short.
			_, _ = io.Copy(process, stdin)
		}
		_ = process.CloseInput()
	}()
	var stdout, stderr strings.Builder
	code, err := process.Wait(&stdout, &stderr)
	if err == nil && code != 0 {
		err = Failure{code, strings.TrimSpace(cmp.Or(stderr.String(), stdout.String()))}
	}
	return stdout.String(), cmp.Or(context.Cause(ctx), err)
}
