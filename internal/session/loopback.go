package session

import (
	"io"
	"maps"
	"slices"
)

// Listen runs a handler for each connection to a port on the session's loopback. The port is open before any later Call starts.
// A handler must keep reading its connection, since all connections share one stream.
func (s *Session) Listen(port uint32, handler func(io.ReadWriteCloser)) {
	s.agent.mu.Lock()
	s.agent.listeners[port] = handler
	s.agent.mu.Unlock()
	s.agent.send(listenFrame, port, nil)
}

// Unlisten closes a port.
func (s *Session) Unlisten(port uint32) { s.agent.send(unlistenFrame, port, nil) }

func (a *agent) accept(channel, port uint32) {
	read, incoming := io.Pipe()
	conn := &connection{PipeReader: read, agent: a, channel: channel}
	a.mu.Lock()
	handler := a.listeners[port]
	a.channels[channel] = func(f frame) {
		if f.kind == dataFrame {
			_, _ = incoming.Write(f.data)
		} else {
			incoming.Close()
		}
	}
	a.mu.Unlock()
	go func() {
		defer conn.Close()
		if handler != nil {
			handler(conn)
		}
	}()
}

func (a *agent) closeConnections() {
	a.mu.Lock()
	receivers := slices.Collect(maps.Values(a.channels))
	a.mu.Unlock()
	for _, receive := range receivers {
		receive(frame{kind: closeFrame})
	}
}

type connection struct {
	*io.PipeReader
	agent   *agent
	channel uint32
}

func (c *connection) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, maxData) {
		c.agent.send(dataFrame, c.channel, piece)
	}
	return len(data), nil
}

func (c *connection) Close() error {
	c.PipeReader.Close()
	c.agent.send(closeFrame, c.channel, nil)
	return nil
}
