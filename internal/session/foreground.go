package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/tcb-dev/tcb/internal/engine"
)

// Foreground is a command that is to have the caller's streams.
type Foreground struct {
	session *Session
	process *engine.Process
}

// Start starts a command, which gets the caller's streams with Wait. interactive says that it reads stdin.
func (s *Session) Start(ctx context.Context, args []string, interactive bool) (*Foreground, error) {
	// A terminal has one output, so with any stream redirected there must be none.
	terminal := interactive && isTerminal(os.Stdin) && isTerminal(os.Stdout) && isTerminal(os.Stderr)
	command := engine.Command{Args: append([]string{"sh", Scripts + "/launch.sh"}, args...), Input: interactive, Terminal: terminal}
	if terminal {
		command.Env = []string{"TERM=" + cmp.Or(os.Getenv("TERM"), "xterm")}
		if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
			command.Env = append(command.Env, fmt.Sprintf("TCB_ROWS=%d", height), fmt.Sprintf("TCB_COLUMNS=%d", width))
		}
	}
	process, err := s.container.Exec(ctx, command)
	return &Foreground{s, process}, err
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Wait connects the command to the caller until it ends. Signals go to the command, which decides what they mean.
func (f *Foreground) Wait(ctx context.Context) error {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGWINCH)
	defer signal.Stop(signals)
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	if f.process.Terminal {
		state, err := term.MakeRaw(int(os.Stdin.Fd()))
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), state) }()
	}
	go f.relay(ctx, signals)
	return status(f.process.Wait(ctx, os.Stdin, os.Stdout, os.Stderr))
}

// relay ignores errors: they mean that the command has just ended.
func (f *Foreground) relay(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case sig := <-signals:
			if sig != syscall.SIGWINCH {
				_ = f.session.container.Tell(fmt.Sprintf("signal %d", sig))
			} else if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && f.process.Terminal {
				_ = f.process.Resize(ctx, width, height)
			}
		}
	}
}

// Attach runs a command in the foreground.
func (s *Session) Attach(ctx context.Context, args []string, interactive bool) error {
	foreground, err := s.Start(ctx, args, interactive)
	if err != nil {
		return err
	}
	return foreground.Wait(ctx)
}
