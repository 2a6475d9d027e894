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
	// OnSignal, if set, gets the signals in place of the command.
	OnSignal func(os.Signal)
}

// Start starts a command, which gets the caller's streams with Wait. interactive says that it reads stdin.
func (s *Session) Start(ctx context.Context, args []string, interactive bool) (*Foreground, error) {
	terminal := interactive && OnTerminal()
	command := engine.Command{Args: append([]string{"sh", Scripts + "/launch.sh"}, args...), Input: interactive, Terminal: terminal}
	if terminal {
		command.Env = []string{"TERM=" + cmp.Or(os.Getenv("TERM"), "xterm")}
		if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
			command.Env = append(command.Env, fmt.Sprintf("TCB_ROWS=%d", height), fmt.Sprintf("TCB_COLUMNS=%d", width))
		}
	}
	process, err := s.container.Exec(ctx, command)
	return &Foreground{session: s, process: process}, err
}

// OnTerminal is false if any stream is redirected, since a terminal has only one output.
func OnTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

var relayed = []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGWINCH}

// takeSignals collects the signals that would cancel ctx, and returns a context that only release ends.
// It fails if one has come already.
func takeSignals(ctx context.Context) (_ context.Context, _ <-chan os.Signal, release func(), _ error) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, relayed...)
	if err := ctx.Err(); err != nil {
		signal.Stop(signals)
		return nil, nil, nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	return ctx, signals, func() {
		cancel()
		signal.Stop(signals)
	}, nil
}

// Wait connects the command to the caller until it ends. Signals go to the command, which decides what they mean.
func (f *Foreground) Wait(ctx context.Context) error {
	ctx, signals, release, err := takeSignals(ctx)
	if err != nil {
		return err
	}
	defer release()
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

// relay passes on signals, and the terminal's size to a process that has one. Its errors only mean that the command has ended.
func (f *Foreground) relay(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case sig := <-signals:
			switch {
			case sig == syscall.SIGWINCH:
				if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && f.process != nil && f.process.Terminal {
					_ = f.process.Resize(ctx, width, height)
				}
			case f.OnSignal != nil:
				f.OnSignal(sig)
			default:
				_ = f.session.container.Tell(fmt.Sprintf("signal %d", sig))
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
