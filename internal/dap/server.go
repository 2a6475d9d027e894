// Package dap speaks the Debug Adapter Protocol on stdio. It answers the editor itself while a session is set up,
// and then relays messages between the editor and LLDB's adapter in the session.
package dap

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Workflow is a kind of session.
type Workflow struct {
	// Start sets up a session, hands its adapter to the editor, and cleans up. It returns when the context ends.
	Start func(context.Context, *ui.UI, *project.Project, session.Editor) error
	// Overlaps says that a second session can be set up while the first runs, so that a failed restart costs nothing.
	Overlaps bool
}

// capabilities are those that the adapters of LLDB 16 and later share, plus restart, which tcb implements.
var capabilities = object{
	"supportsConfigurationDoneRequest":  true,
	"supportsFunctionBreakpoints":       true,
	"supportsConditionalBreakpoints":    true,
	"supportsHitConditionalBreakpoints": true,
	"supportsLogPoints":                 true,
	"supportsEvaluateForHovers":         true,
	"supportsSetVariable":               true,
	"supportsDelayedStackTraceLoading":  true,
	"supportsExceptionInfoRequest":      true,
	"supportsRestartRequest":            true,
	"exceptionBreakpointFilters":        []object{{"filter": "cpp_throw", "label": "C++ throw"}, {"filter": "cpp_catch", "label": "C++ catch"}},
}

// maxWaiting is how many requests can queue up while a session is set up. Beyond that, a disconnect is not noticed.
const maxWaiting = 1000

type server struct {
	Workflow
	editor      sender
	console     *ui.UI
	paths       paths
	breakpoints breakpoints

	// dir is the working directory that the launch request names.
	dir        string
	initialize object
	// entry is the argument of tcb-go, which says whether to stop at the start: yes, no or auto. It is empty before the launch.
	entry   string
	current *run
}

// Serve speaks the protocol on the UI's streams until the editor disconnects or exits.
// The workflow gets another UI, whose output the editor shows in its debug console.
func Serve(ctx context.Context, u *ui.UI, workflow Workflow) error {
	s := &server{Workflow: workflow, initialize: object{}, dir: "."}
	s.editor.out, s.paths.aliases, s.breakpoints.settings = u.Out, map[string]string{}, map[string]setting{}
	s.console = ui.New(nil, newConsole(&s.editor, "stdout"), newConsole(&s.editor, "console"))

	life, end := context.WithCancelCause(ctx)
	defer end(nil)
	requests := make(chan message, maxWaiting)
	go func() { end(readRequests(u.In, requests)) }()
	s.loop(life, requests)
	if s.current != nil {
		s.current.stop()
	}
	cause := context.Cause(life)
	if last, ok := errors.AsType[disconnect](cause); ok {
		s.editor.event("terminated", nil)
		s.editor.succeed(message(last), nil)
		return nil
	} else if errors.Is(cause, io.EOF) {
		return nil
	}
	return cause
}

// disconnect is the editor's last request.
type disconnect message

func (disconnect) Error() string { return "the editor has disconnected" }

func readRequests(from io.Reader, requests chan<- message) error {
	for lines := bufio.NewReader(from); ; {
		switch m, err := readMessage(lines); {
		case err != nil:
			return fmt.Errorf("cannot read the editor's request: %w", err)
		case m.Command == "disconnect":
			return disconnect(m)
		case m.Type == "request":
			requests <- m
		}
	}
}

func (s *server) loop(ctx context.Context, requests <-chan message) {
	// Requests that arrived before the end are still answered.
	for ctx.Err() == nil || len(requests) > 0 {
		var ended <-chan struct{}
		if s.current != nil && ctx.Err() == nil {
			ended = s.current.done
		}
		select {
		case <-ctx.Done():
		case request := <-requests:
			s.handle(ctx, request)
		case <-ended:
			s.finish()
		}
	}
}

// finish reports a run that has ended by itself.
func (s *server) finish() {
	r := s.current
	s.current = nil
	if r.exited != nil {
		s.editor.event("exited", r.exited)
	} else if r.err != nil && !errors.Is(r.err, context.Canceled) {
		s.editor.output("stderr", fmt.Sprintf("tcb: %v\n", r.err))
	}
	s.editor.event("terminated", nil)
}

func (s *server) handle(ctx context.Context, request message) {
	var err error
	switch starts := request.Command == "launch" || request.Command == "attach"; {
	case request.Command == "initialize" && (request.Arguments["linesStartAt1"] == false || request.Arguments["pathFormat"] == "uri"):
		// LLDB's adapters ignore both, and would stop on other lines.
		err = errors.New("this adapter counts lines from 1 and takes plain paths; set the editor's client to the same")
	case request.Command == "initialize":
		s.initialize = object{"adapterID": "tcb", "pathFormat": "path", "linesStartAt1": true, "columnsStartAt1": true}
		maps.Copy(s.initialize, request.Arguments)
		s.editor.succeed(request, capabilities)
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case starts && s.entry != "":
		err = errors.New("this adapter has already started a session; use restart, or start a new adapter")
	case starts:
		err = s.launch(ctx, request)
	case request.Command == "restart" && s.entry != "":
		err = s.restart(ctx, request)
	case s.current == nil && request.Command == "threads":
		s.editor.succeed(request, object{"threads": []any{}})
	case s.current == nil:
		err = errors.New("no program is being debugged")
	case request.Command == "configurationDone":
		s.current.resume(func(response message) { s.editor.answer(request, response) })
	default:
		s.current.forward(request)
	}
	if err != nil {
		s.editor.refuse(request, err)
	}
}

func (s *server) launch(ctx context.Context, request message) (err error) {
	if dir := text(request.Arguments["cwd"]); dir != "" {
		s.dir = dir
		s.paths.learn(dir)
	}
	switch request.Arguments["stopOnEntry"] {
	case true:
		s.entry = "yes"
	case false:
		s.entry = "no"
	default:
		s.entry = "auto"
	}
	if s.current, err = s.begin(ctx); err != nil {
		s.editor.output("stderr", fmt.Sprintf("tcb: %v\n", err))
		return err
	}
	s.editor.succeed(request, nil)
	s.editor.event("initialized", nil)
	return nil
}

// restart does all that a launch does, so the code is built and sent again.
func (s *server) restart(ctx context.Context, request message) error {
	old := s.current
	if old != nil && !s.Overlaps {
		old.stop()
		old, s.current = nil, nil
	}
	next, err := s.begin(ctx)
	switch {
	case err != nil && old != nil:
		return fmt.Errorf("%w; the session is unchanged", err)
	case err != nil:
		s.editor.refuse(request, err)
		s.editor.event("terminated", nil)
		return nil
	case old != nil:
		old.stop()
	}
	s.current = next
	next.restore()
	s.editor.succeed(request, nil)
	s.editor.event("continued", object{"threadId": 0, "allThreadsContinued": true})
	next.resume(func(message) {})
	return nil
}

// resume lets the program run to its first stop.
func (r *run) resume(then func(message)) {
	r.call("evaluate", object{"context": "repl", "expression": "`tcb-go " + r.entry})
	r.ask("configurationDone", object{}, then)
}

func (r *run) forward(request message) {
	remember := func(message) {}
	if setsBreakpoints(request.Command) {
		remember = r.breakpoints.remember(request)
	}
	r.paths.toSession(r.adapter.Session, request.Arguments)
	r.ask(request.Command, request.Arguments, func(response message) {
		r.renumber(response.Body)
		remember(response)
		dropAddresses(response.Body)
		r.editor.answer(request, response)
	})
}

// beforeIR matches the mark that lldb_ir.py puts before a value's IR, and the value's address.
var beforeIR = regexp.MustCompile(`(0x[0-9a-f]+ )?\x{fdd1}`)

func dropAddresses(body object) {
	visit("", body, func(_ string, o object) {
		for _, key := range []string{"value", "result"} {
			if shown, ok := o[key].(string); ok {
				o[key] = beforeIR.ReplaceAllString(shown, "")
			}
		}
	})
}
