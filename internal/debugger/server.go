package debugger

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

// Server answers the requests of a debugger's script.
type Server struct {
	// Rebuild makes a new plan after an edit, and writes what the user should see to messages. It may be nil.
	Rebuild func(messages io.Writer) (Plan, error)
	// Printer provides the printer for a debugger that has no plan. Without it, the plan's is given.
	Printer func() (Entry, error)
	// Origin says who made an object. It may be nil.
	Origin func(stack string) string

	ctx     context.Context
	planned chan struct{}
	plan    Plan
	busy    sync.Mutex
	stopped atomic.Bool
}

// NewServer returns a server that answers until the context ends.
func NewServer(ctx context.Context) *Server { return &Server{ctx: ctx, planned: make(chan struct{})} }

// SetPlan gives the first plan to a script that may be waiting for it.
func (s *Server) SetPlan(plan Plan) {
	s.plan = plan
	close(s.planned)
}

// Stopped reports whether the script has told of a stop.
func (s *Server) Stopped() bool { return s.stopped.Load() }

// Serve answers one connection.
func (s *Server) Serve(conn io.ReadWriteCloser) {
	var request Request
	if json.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	// The line's end may still be on its way, and must not hold up the session's other streams.
	go func() { _, _ = io.Copy(io.Discard, conn) }()
	replies := &replyWriter{to: json.NewEncoder(conn)}
	reply, err := s.answer(request, replies)
	if err != nil {
		reply = Reply{Error: err.Error()}
	}
	replies.send(reply)
}

func (s *Server) answer(request Request, messages io.Writer) (Reply, error) {
	switch {
	case request.Ask == "verdict" && request.Event != nil:
		if request.Event.Stopped {
			s.stopped.Store(true)
		}
		return Reply{Verdict: new(Judge(*request.Event))}, nil
	case request.Ask == "origin" && s.Origin != nil:
		s.busy.Lock()
		defer s.busy.Unlock()
		return Reply{Origin: s.Origin(request.Stack)}, nil
	case request.Ask == "printer" && s.Printer != nil:
		s.busy.Lock()
		defer s.busy.Unlock()
		printer, err := s.Printer()
		return Reply{Plan: &Plan{Printer: printer, Env: []string{"LD_PRELOAD=" + printer.Library}}}, err
	}
	select {
	case <-s.ctx.Done():
		return Reply{}, s.ctx.Err()
	case <-s.planned:
	}
	if request.Ask != "rebuild" {
		return Reply{Plan: &s.plan}, nil
	}
	if s.Rebuild == nil {
		return Reply{}, errors.New("this session cannot build again")
	}
	s.busy.Lock()
	defer s.busy.Unlock()
	plan, err := s.Rebuild(messages)
	return Reply{Plan: &plan}, err
}

// replyWriter sends each write as a message.
type replyWriter struct {
	mu sync.Mutex
	to *json.Encoder
}

func (w *replyWriter) send(reply Reply) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.to.Encode(reply)
}

func (w *replyWriter) Write(text []byte) (int, error) {
	if len(text) > 0 {
		w.send(Reply{Message: string(text)})
	}
	return len(text), nil
}
