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
	terminal := interactive && s.Host.UI.OnTerminal()
	command := engine.Command{Args: launch(args), Input: interactive && s.Host.UI.In != nil, Terminal: terminal}
	if terminal {
		command.Env = []string{"TERM=" + cmp.Or(os.Getenv("TERM"), "xterm")}
		if width, height, ok := s.Host.UI.Size(); ok {
			command.Env = append(command.Env, fmt.Sprintf("TCB_ROWS=%d", height), fmt.Sprintf("TCB_COLUMNS=%d", width))
		}
	}
	process, err := s.container.Exec(ctx, command)
	return &Foreground{session: s, process: process}, err
}

func launch(args []string) []string { return append([]string{"sh", Scripts + "/launch.sh"}, args...) }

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
	streams := f.session.Host.UI
	if f.process.Terminal {
		state, err := term.MakeRaw(int(streams.In.Fd()))
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(int(streams.In.Fd()), state) }()
	}
	go f.relay(ctx, signals)
	return status(f.process.Wait(ctx, streams.In, streams.Out, streams.Err))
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
				if width, height, ok := f.session.Host.UI.Size(); ok && f.process != nil && f.process.Terminal {
					_ = f.process.Resize(ctx, width, height)
				}
			case f.OnSignal != nil:
				f.OnSignal(sig)
			default:
				f.session.Signal(sig)
			}
		}
	}
}

// Signal sends a signal to every process in the session.
func (s *Session) Signal(signal os.Signal) {
	s.agent.send(signalFrame, uint32(signal.(syscall.Signal)), nil)
}
