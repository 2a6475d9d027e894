package android

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
	"sync"
)

// The kinds of frame that tcb and relay.py exchange. A frame's number is a port for the first two, and otherwise a connection.
const (
	listenFrame = iota
	unlistenFrame
	// acceptFrame carries the port that the connection came to.
	acceptFrame
	dataFrame
	closeFrame
)

const maxFrame = 1 << 18

// tunnel listens on the container's loopback, through the standard streams of relay.py.
type tunnel struct {
	sending sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	handlers map[uint32]func(io.ReadWriteCloser)
}

var _ loopback = (*tunnel)(nil)

// send drops a frame if the relay has ended, which serve reports.
func (t *tunnel) send(kind byte, number uint32, data []byte) {
	frame := binary.LittleEndian.AppendUint32([]byte{kind}, number)
	frame = binary.LittleEndian.AppendUint32(frame, uint32(len(data)))
	t.sending.Lock()
	defer t.sending.Unlock()
	_, _ = t.out.Write(append(frame, data...))
}

// listen implements loopback. The port is open before any later frame arrives.
func (t *tunnel) listen(port uint32, handler func(io.ReadWriteCloser)) (uint32, error) {
	t.mu.Lock()
	t.handlers[port] = handler
	t.mu.Unlock()
	t.send(listenFrame, port, nil)
	return port, nil
}

func (t *tunnel) unlisten(port uint32) { t.send(unlistenFrame, port, nil) }

// serve reads the relay's frames until they end.
func (t *tunnel) serve(from io.Reader) {
	open := map[uint32]*io.PipeWriter{}
	defer func() {
		for _, incoming := range open {
			incoming.Close()
		}
	}()
	frames := bufio.NewReaderSize(from, maxFrame)
	for {
		var header struct {
			Kind         byte
			Number, Size uint32
		}
		if binary.Read(frames, binary.LittleEndian, &header) != nil || header.Size > maxFrame {
			return
		}
		data := make([]byte, header.Size)
		if _, err := io.ReadFull(frames, data); err != nil {
			return
		}
		switch incoming := open[header.Number]; {
		case header.Kind == acceptFrame && len(data) == 4:
			open[header.Number] = t.accept(header.Number, binary.LittleEndian.Uint32(data))
		case incoming == nil:
		case header.Kind == dataFrame:
			_, _ = incoming.Write(data)
		case header.Kind == closeFrame:
			incoming.Close()
			delete(open, header.Number)
		}
	}
}

func (t *tunnel) accept(number, port uint32) *io.PipeWriter {
	read, incoming := io.Pipe()
	conn := &stream{PipeReader: read, tunnel: t, number: number}
	t.mu.Lock()
	handler := t.handlers[port]
	t.mu.Unlock()
	go func() {
		defer conn.Close()
		if handler != nil {
			handler(conn)
		}
	}()
	return incoming
}

// stream is one connection in a tunnel.
type stream struct {
	*io.PipeReader
	tunnel *tunnel
	number uint32
}

func (s *stream) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, maxFrame) {
		s.tunnel.send(dataFrame, s.number, piece)
	}
	return len(data), nil
}

func (s *stream) Close() error {
	s.PipeReader.Close()
	s.tunnel.send(closeFrame, s.number, nil)
	return nil
}
