//go:build engine

package tests

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/go-dap"
)

// dapClient is an editor's side of a session. go-dap decodes all that the adapter sends.
type dapClient struct {
	runner
	cmd      *exec.Cmd
	stdin    io.WriteCloser
	stdout   io.Closer
	messages chan any
	seq      int
	// events have come and not been awaited.
	events []dap.EventMessage
	output string
	thread int
}

type args = map[string]any

func (r runner) startAdapter(words ...string) *dapClient {
	r.Helper()
	c := &dapClient{runner: r, cmd: r.command(tcbPath, append([]string{"dap"}, words...)...), messages: make(chan any, 1000)}
	stdout, err := c.cmd.StdoutPipe()
	must(r.T, err)
	c.stdin, err = c.cmd.StdinPipe()
	must(r.T, err)
	var stderr bytes.Buffer
	c.stdout, c.cmd.Stderr = stdout, &stderr
	must(r.T, c.cmd.Start())
	r.Cleanup(func() {
		c.stdin.Close()
		if _ = c.cmd.Wait(); r.Failed() {
			r.Logf("output:\n%s\nstderr:\n%s", c.output, &stderr)
		}
	})
	go func() {
		for from := bufio.NewReader(stdout); ; {
			m, err := dap.ReadProtocolMessage(from)
			if err != nil {
				c.messages <- err
				return
			}
			c.messages <- m
		}
	}()
	if !call[*dap.InitializeResponse](c, "initialize", args{"adapterID": "test", "linesStartAt1": true, "pathFormat": "path"}).Body.SupportsRestartRequest {
		r.Error("no restart")
	}
	return c
}

func (c *dapClient) next() dap.ResponseMessage {
	c.Helper()
	select {
	case m := <-c.messages:
		switch m := m.(type) {
		case error:
			c.Fatal(m)
		case *dap.OutputEvent:
			c.output += m.Body.Output
		case dap.EventMessage:
			c.events = append(c.events, m)
		case dap.ResponseMessage:
			return m
		}
	case <-time.After(3 * time.Minute):
		c.Fatalf("the adapter is silent after %+v", c.events)
	}
	return nil
}

func (c *dapClient) send(command string, arguments args) {
	c.Helper()
	c.seq++
	text, err := json.Marshal(args{"seq": c.seq, "type": "request", "command": command, "arguments": arguments})
	must(c.T, err)
	must(c.T, dap.WriteBaseMessage(c.stdin, text))
}

// call sends a request, whose response must be of a type.
func call[R dap.ResponseMessage](c *dapClient, command string, arguments args) R {
	c.Helper()
	for c.send(command, arguments); ; {
		if m := c.next(); m != nil && m.GetResponse().RequestSeq == c.seq {
			response, ok := m.(R)
			if !ok {
				c.Fatalf("%s: %+v", command, m)
			}
			return response
		}
	}
}

// await returns the first event of a type, and drops those before it.
func await[E dap.EventMessage](c *dapClient) E {
	c.Helper()
	for {
		for len(c.events) > 0 {
			event, ok := c.events[0].(E)
			if c.events = c.events[1:]; ok {
				return event
			}
		}
		c.next()
	}
}

func (c *dapClient) matches(text, pattern string) {
	c.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		c.Fatalf("no match for %q in: %s", pattern, text)
	}
}

func (c *dapClient) launch(arguments args) {
	c.Helper()
	call[*dap.LaunchResponse](c, "launch", arguments)
	await[*dap.InitializedEvent](c)
}

func (c *dapClient) refused(command, pattern string) {
	c.Helper()
	c.matches(call[*dap.ErrorResponse](c, command, args{}).Message, pattern)
}

func (c *dapClient) breakAt(path string, breakpoints ...args) []dap.Breakpoint {
	c.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.dir, path)
	}
	return call[*dap.SetBreakpointsResponse](c, "setBreakpoints", args{"source": args{"path": path}, "breakpoints": append([]args{}, breakpoints...)}).Body.Breakpoints
}

// do sends a request that lets the program run, and returns the stack at the next stop.
func (c *dapClient) do(command string) []dap.StackFrame {
	c.Helper()
	if response := call[dap.ResponseMessage](c, command, args{"threadId": c.thread}).GetResponse(); !response.Success {
		c.Fatalf("%+v", response)
	}
	c.thread = await[*dap.StoppedEvent](c).Body.ThreadId
	return call[*dap.StackTraceResponse](c, "stackTrace", args{"threadId": c.thread, "levels": 5}).Body.StackFrames
}

func (c *dapClient) stopsAt(command, path string, line int) dap.StackFrame {
	c.Helper()
	top := c.do(command)[0]
	if top.Source == nil || top.Source.Path != filepath.Join(c.dir, path) || top.Line != line {
		c.Fatalf("%s stopped in %s at %+v:%d, not %s:%d", command, top.Name, top.Source, top.Line, path, line)
	}
	return top
}

func (c *dapClient) local(frame dap.StackFrame, name string) string {
	c.Helper()
	scope := call[*dap.ScopesResponse](c, "scopes", args{"frameId": frame.Id}).Body.Scopes[0]
	variables := call[*dap.VariablesResponse](c, "variables", args{"variablesReference": scope.VariablesReference}).Body.Variables
	i := slices.IndexFunc(variables, func(v dap.Variable) bool { return v.Name == name })
	if i < 0 {
		c.Fatalf("no %s among %+v", name, variables)
	}
	return variables[i].Value
}

func (c *dapClient) evaluate(frame dap.StackFrame, expression string) string {
	c.Helper()
	place := "watch"
	if strings.HasPrefix(expression, "`") {
		place = "repl"
	}
	return call[*dap.EvaluateResponse](c, "evaluate", args{"frameId": frame.Id, "expression": expression, "context": place}).Body.Result
}

// runsToEnd returns the program's exit code.
func (c *dapClient) runsToEnd(command string) int {
	c.Helper()
	c.send(command, args{"threadId": c.thread})
	code := await[*dap.ExitedEvent](c).Body.ExitCode
	await[*dap.TerminatedEvent](c)
	return code
}

// disconnect also checks that the container is gone by the time of the response.
func (c *dapClient) disconnect() {
	c.Helper()
	call[*dap.DisconnectResponse](c, "disconnect", args{})
	if left := c.containers(); left != "" {
		c.Errorf("containers are left: %s", left)
	}
	must(c.T, c.cmd.Wait())
}

// die closes the streams, as a killed editor's are.
func (c *dapClient) die() {
	c.Helper()
	if c.containers() == "" {
		c.Fatal("the session's container is not listed")
	}
	c.stdout.Close()
	c.stdin.Close()
	_ = c.cmd.Wait()
	c.containerIsGone()
}
