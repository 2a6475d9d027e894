package dap

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/textproto"
	"strconv"
	"strings"
	"sync"

	"github.com/google/go-dap"
)

// object is decoded JSON. Typed messages would drop what an adapter adds to the protocol.
type object = map[string]any

// message is a request, a response or an event.
type message struct {
	Seq        int    `json:"seq"`
	Type       string `json:"type"`
	Command    string `json:"command,omitempty"`
	Arguments  object `json:"arguments,omitzero"`
	RequestSeq *int   `json:"request_seq,omitempty"`
	Success    *bool  `json:"success,omitempty"`
	Message    string `json:"message,omitempty"`
	Event      string `json:"event,omitempty"`
	Body       object `json:"body,omitzero"`
}

func (m message) failed() bool { return m.Success == nil || !*m.Success }

// maxMessage has room for a frame whose variables are large modules. The library's reader stops at 4 MiB.
const maxMessage = 256 << 20

func readMessage(from *bufio.Reader) (m message, err error) {
	header, err := textproto.NewReader(from).ReadMIMEHeader()
	if err != nil {
		return m, err
	}
	size, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if err != nil || size < 0 || size > maxMessage {
		return m, fmt.Errorf("a message needs a Content-Length of at most %d MiB", maxMessage>>20)
	}
	var text bytes.Buffer
	if _, err := io.CopyN(&text, from, size); err != nil {
		return m, err
	}
	return m, json.Unmarshal(text.Bytes(), &m)
}

// sender numbers and writes messages. It ignores write errors, since the reading side notices when the peer has gone.
type sender struct {
	mu  sync.Mutex
	out io.Writer
	seq int
}

// send calls numbered, unless that is nil, with the message's sequence number before it writes the message.
func (s *sender) send(m message, numbered func(int)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seq++
	m.Seq = s.seq
	if numbered != nil {
		numbered(m.Seq)
	}
	if text, err := json.Marshal(m); err == nil {
		_ = dap.WriteBaseMessage(s.out, text)
	}
}

func (s *sender) event(name string, body object) {
	s.send(message{Type: "event", Event: name, Body: body}, nil)
}

func (s *sender) output(category, text string) {
	s.event("output", object{"category": category, "output": text})
}

func (s *sender) answer(request, response message) {
	response.Type, response.Command, response.RequestSeq = "response", request.Command, &request.Seq
	s.send(response, nil)
}

func (s *sender) succeed(request message, body object) {
	s.answer(request, message{Success: new(true), Body: body})
}

func (s *sender) refuse(request message, err error) {
	// In a format, braces would name variables.
	shown := object{"id": 1, "format": "{cause}", "variables": object{"cause": err.Error()}, "showUser": true}
	if !strings.ContainsAny(err.Error(), "{}") {
		shown["format"] = err.Error()
	}
	s.answer(request, message{Success: new(false), Message: err.Error(), Body: object{"error": shown}})
}

// visit calls a function for each object in a value, with the key under which it or its list lies.
func visit(key string, value any, do func(key string, o object)) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			visit(key, element, do)
		}
	case object:
		do(key, value)
		for name, member := range value {
			visit(name, member, do)
		}
	}
}
