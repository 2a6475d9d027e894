package session

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/tcb-dev/tcb/internal/engine"
)

// A frame is a kind (1 byte), a channel and a length (4 bytes each, little-endian), and data. Fields in the data are
// separated by NUL, and numbers are decimal. agent.py lists the kinds in the same order.
type frameKind byte

const (
	// readyFrame is the agent's first. Its channel is 1 if the engine mounted the caller's directory.
	readyFrame frameKind = iota
	// spawnFrame starts a process: the directory, the number of variables, the variables, the arguments.
	spawnFrame
	// listenFrame and unlistenFrame have a port as their channel.
	listenFrame
	unlistenFrame
	// acceptFrame opens a channel for a connection, and carries its port.
	acceptFrame
	// readFrame asks for a path, an offset and a length. The answer is a dataFrame with the real path, the size and the bytes, then an exitFrame.
	readFrame
	// dataFrame carries stdin, stdout or a connection's bytes, and errorsFrame carries stderr.
	dataFrame
	errorsFrame
	// takenFrame says how many bytes of the last dataFrame the process has read.
	takenFrame
	// endFrame ends a process's stdin.
	endFrame
	// closeFrame ends a connection, or asks a process to terminate.
	closeFrame
	// exitFrame carries an exit code.
	exitFrame
	// signalFrame sends the signal in its channel to every process.
	signalFrame
)

// maxData is the most that tcb sends or asks for in one frame.
const maxData = 1 << 20

type frame struct {
	kind    frameKind
	channel uint32
	data    []byte
}

func (f frame) number() int {
	n, _ := strconv.Atoi(string(f.data))
	return n
}

// agent is tcb's end of the line to agent.py.
type agent struct {
	sending sync.Mutex
	out     io.Writer
	// ended is closed when no more frames will come, and err then says why.
	ended chan struct{}
	err   error

	mu        sync.Mutex
	next      uint32
	channels  map[uint32]func(frame)
	listeners map[uint32]func(io.ReadWriteCloser)
}

// connect waits for the agent of a container that has just started.
func connect(container *engine.Container) (*agent, error) {
	a := &agent{out: container, ended: make(chan struct{}), channels: map[uint32]func(frame){}, listeners: map[uint32]func(io.ReadWriteCloser){}}
	read, write := io.Pipe()
	go func() {
		var complaints bytes.Buffer
		code, err := container.Wait(write, &complaints)
		if err == nil {
			err = fmt.Errorf("the session ended early, with exit code %d; check the engine and its memory with: tcb doctor\n%.2000s", code, &complaints)
		}
		write.CloseWithError(errors.New(strings.TrimSpace(err.Error())))
	}()
	frames := bufio.NewReaderSize(read, 1<<17)
	first, err := readFrameFrom(frames)
	go func() {
		a.err = a.dispatch(frames)
		close(a.ended)
		a.closeConnections()
		_, _ = io.Copy(io.Discard, read)
	}()
	if err == nil && first.kind == readyFrame && first.channel != 1 {
		err = fmt.Errorf("%w: it has another folder at that path", engine.ErrUnshared)
	}
	return a, err
}

func readFrameFrom(from io.Reader) (frame, error) {
	var header [9]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return frame{}, err
	}
	size := binary.LittleEndian.Uint32(header[5:])
	if frameKind(header[0]) > signalFrame || size > 2*maxData {
		return frame{}, fmt.Errorf("the session's first process printed %q, which tcb cannot read; check the variables given with --env", header)
	}
	f := frame{frameKind(header[0]), binary.LittleEndian.Uint32(header[1:]), make([]byte, size)}
	_, err := io.ReadFull(from, f.data)
	return f, err
}

func (a *agent) dispatch(frames io.Reader) error {
	for {
		f, err := readFrameFrom(frames)
		if err != nil {
			return err
		}
		a.mu.Lock()
		receive := a.channels[f.channel]
		if f.kind == exitFrame || f.kind == closeFrame {
			delete(a.channels, f.channel)
		}
		a.mu.Unlock()
		if f.kind == acceptFrame {
			a.accept(f.channel, uint32(f.number()))
		} else if receive != nil {
			receive(f)
		}
	}
}

// send drops the frame if the agent has gone, which dispatch reports.
func (a *agent) send(kind frameKind, channel uint32, data []byte) {
	header := binary.LittleEndian.AppendUint32([]byte{byte(kind)}, channel)
	header = binary.LittleEndian.AppendUint32(header, uint32(len(data)))
	a.sending.Lock()
	defer a.sending.Unlock()
	_, _ = a.out.Write(append(header, data...))
}

// request opens a channel with a frame. receive gets the answers, up to the exitFrame.
func (a *agent) request(kind frameKind, fields []string, receive func(frame)) uint32 {
	a.mu.Lock()
	channel := a.next
	a.next++
	a.channels[channel] = receive
	a.mu.Unlock()
	a.send(kind, channel, []byte(strings.Join(fields, "\x00")))
	return channel
}
