package session

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Command is a program for Call.
type Command struct {
	Args []string
	// Dir is the session's directory if it is empty. Env is added to the session's variables.
	Dir string
	Env []string
	// Stdin loses only what the program reads. All three streams may be nil.
	Stdin          *os.File
	Stdout, Stderr io.Writer
}

// terminationTime is how long a cancelled program has to remove its half-written output.
const terminationTime = time.Second

// Call runs a program to its end. A code other than 0 is an ExitStatus.
//
// It starts much sooner than Run. But all calls share one stream, so a writer must not wait for another call.
func (s *Session) Call(ctx context.Context, c Command) error {
	if i := slices.IndexFunc(c.Args, func(arg string) bool { return strings.Contains(arg, "\x00") }); i >= 0 {
		return fmt.Errorf("the argument %q has a NUL character", c.Args[i])
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// No output may be written once Call has returned.
	var writing sync.Mutex
	returned := false
	defer func() {
		writing.Lock()
		defer writing.Unlock()
		returned = true
	}()
	write := func(to io.Writer, data []byte) {
		writing.Lock()
		defer writing.Unlock()
		if to == nil || returned {
			return
		}
		if _, err := to.Write(data); err != nil {
			cancel(err)
		}
	}
	input := newInput(c.Stdin)
	exited := make(chan int, 1)
	fields := slices.Concat([]string{cmp.Or(c.Dir, s.Dir), strconv.Itoa(len(c.Env))}, c.Env, c.Args)
	channel := s.agent.request(spawnFrame, fields, func(f frame) {
		switch f.kind {
		case dataFrame:
			write(c.Stdout, f.data)
		case errorsFrame:
			write(c.Stderr, f.data)
		case takenFrame:
			input.consume(f.number())
		case exitFrame:
			exited <- f.number()
		}
	})
	go input.feed(ctx, s.agent, channel)
	select {
	case code := <-exited:
		return status(code, context.Cause(ctx))
	case <-s.agent.ended:
		return s.agent.err
	case <-ctx.Done():
	}
	s.agent.send(closeFrame, channel, nil)
	select {
	case <-exited:
	case <-time.After(terminationTime):
	}
	return context.Cause(ctx)
}

// Output calls a program, and returns its stdout and stderr together.
func (s *Session) Output(ctx context.Context, args ...string) (string, error) {
	var out bytes.Buffer
	err := s.Call(ctx, Command{Args: args, Stdout: &out, Stderr: &out})
	return out.String(), err
}
