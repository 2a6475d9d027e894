package dap

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"regexp"
	"sync"
	"sync/atomic"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
)

// run is one start of the program, with its own session and adapter.
type run struct {
	*server
	cancel context.CancelFunc
	// ready is closed when the adapter takes breakpoints, and done when the run has cleaned up and set err.
	ready, done chan struct{}
	err         error
	// stopped says that the run's events are no longer passed to the editor.
	stopped atomic.Bool

	adapter   session.Adapter
	toAdapter sender
	// pending holds a func(message) for each open request.
	pending sync.Map
	// closed says that the adapter will send no more responses.
	closed  atomic.Bool
	refusal atomic.Pointer[string]

	// Only the listen goroutine uses the remaining fields.
	ids      map[any]any
	mirrored map[string]bool
	exited   object
}

// begin starts a run, and waits until its adapter accepts breakpoints.
func (s *server) begin(ctx context.Context) (*run, error) {
	ctx, cancel := context.WithCancel(ctx)
	r := &run{server: s, cancel: cancel, ready: make(chan struct{}), done: make(chan struct{}), ids: map[any]any{}, mirrored: map[string]bool{}}
	go func() {
		defer close(r.done)
		r.err = r.start(ctx)
		r.refusePending()
		if refusal := r.refusal.Load(); refusal != nil {
			r.err = errors.New(*refusal)
		}
	}()
	select {
	case <-r.ready:
		return r, nil
	case <-r.done:
		if _, bare := errors.AsType[session.ExitStatus](r.err); bare || r.err == nil {
			return nil, errors.New("the debugger ended before the program started; see the debug console")
		}
		return nil, r.err
	}
}

// start loads the project again, so that a restart sees changes to tcb.toml.
func (r *run) start(ctx context.Context) error {
	p, err := project.Load(r.dir)
	if err != nil {
		return err
	}
	return r.Start(ctx, r.console, p, r.serve)
}

// stop ends the run, and waits until it has cleaned up.
func (r *run) stop() {
	r.stopped.Store(true)
	r.cancel()
	<-r.done
}

// serve is a session.Editor.
func (r *run) serve(ctx context.Context, adapter session.Adapter) error {
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	r.adapter, r.toAdapter.out = adapter, requests
	listened := make(chan struct{})
	go func() {
		defer close(listened)
		r.listen(ctx, bufio.NewReader(replies))
	}()
	go func() {
		r.call("initialize", r.initialize)
		arguments := maps.Clone(adapter.Arguments)
		arguments["stopOnEntry"] = adapter.Running && r.entry == "yes"
		// Newer adapters answer only once they are configured.
		r.ask(adapter.Request, arguments, func(response message) {
			if response.failed() && response.Type != "" {
				r.refusal.Store(new(cause(response)))
				r.cancel()
			}
		})
	}()
	err := adapter.Session.Run(ctx, adapter.Command, stdin, stdout, r.console.Err)
	stdin.Close()
	stdout.Close()
	<-listened
	return err
}

func cause(response message) string {
	detail, _ := response.Body["error"].(object)
	format, _ := detail["format"].(string)
	return cmp.Or(format, response.Message, "the debugger refused to "+response.Command)
}

// ask sends a request. Its response goes to then, before any later message is read.
func (r *run) ask(command string, arguments object, then func(message)) {
	r.toAdapter.send(message{Type: "request", Command: command, Arguments: arguments}, func(seq int) { r.pending.Store(seq, then) })
	if r.closed.Load() {
		r.refusePending()
	}
}

func (r *run) refusePending() {
	r.closed.Store(true)
	r.pending.Range(func(seq, _ any) bool {
		r.settle(seq, message{Success: new(false), Message: "the session has ended"})
		return true
	})
}

func (r *run) settle(seq any, response message) {
	if then, ok := r.pending.LoadAndDelete(seq); ok {
		then.(func(message))(response)
	}
}

// call waits for the response, or for the end of the run.
func (r *run) call(command string, arguments object) {
	answered := make(chan struct{})
	r.ask(command, arguments, func(message) { close(answered) })
	<-answered
}

func (r *run) listen(ctx context.Context, from *bufio.Reader) {
	// An adapter may end in the middle of a message, and must not block as it writes the rest.
	defer func() { _, _ = io.Copy(io.Discard, from) }()
	ready := sync.OnceFunc(func() { close(r.ready) })
	for {
		m, err := readMessage(from)
		if err != nil {
			if !errors.Is(err, io.EOF) && !r.stopped.Load() {
				r.editor.output("stderr", "tcb: cannot read what the debugger sent: "+err.Error()+"\n")
				r.cancel()
			}
			return
		}
		if err := r.paths.toEditor(ctx, r.adapter.Session, m.Body, r.mirrored); err != nil && ctx.Err() == nil {
			r.editor.output("stderr", "tcb: cannot copy a source out of the toolchain: "+err.Error()+"\n")
		}
		switch {
		case m.Type == "response" && m.RequestSeq != nil:
			r.settle(*m.RequestSeq, m)
		case m.Type != "event" || r.stopped.Load() || m.Event == "capabilities":
		case m.Event == "initialized":
			ready()
		case m.Event == "exited":
			// The program's last output may still be on its way.
			r.exited = m.Body
		case m.Event == "terminated":
			r.cancel()
		case m.Event == "output" && ownCommand.MatchString(text(m.Body["output"])):
		default:
			r.renumber(m.Body)
			r.editor.event(m.Event, m.Body)
		}
	}
}

// ownCommand matches the adapter's echo of the commands that tcb gave it.
var ownCommand = regexp.MustCompile(`^Running \w+Commands:\n`)

func text(value any) string {
	s, _ := value.(string)
	return s
}
