// Command tcb builds pinned LLVM toolchains and debugs passes and Android programs with them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/tcb-dev/tcb/internal/cli"
	"github.com/tcb-dev/tcb/internal/ui"
)

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, received := cancelOnSignal()
	guarded := len(args) > 0 && args[0] == guardedCommand
	if guarded {
		args = args[1:]
		watchGuard()
	}
	err := cli.Run(ctx, ui.New(os.Stdin, os.Stdout, os.Stderr), args, guarded)
	if errors.Is(err, cli.ErrNeedsGuard) && ctx.Err() == nil {
		err = guard(args)
	}
	return report(err, received())
}

// cancelOnSignal returns a context that ends at the first SIGINT, SIGTERM or SIGHUP.
// received returns the number of that signal, or 0.
func cancelOnSignal() (ctx context.Context, received func() int) {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	var number atomic.Int32
	go func() {
		defer cancel()
		number.Store(int32((<-signals).(syscall.Signal)))
	}()
	return ctx, func() int { return int(number.Load()) }
}

// report prints an error and returns the exit code for it. signal is the one that interrupted the command, or 0.
func report(err error, signal int) int {
	if status, ok := errors.AsType[cli.ExitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return 0
	case signal != 0:
		fmt.Fprintln(os.Stderr, "tcb: interrupted")
		return 128 + signal
	}
	fmt.Fprintln(os.Stderr, "tcb:", err)
	// ENOSPC reaches us only as message text, so errors.Is cannot match it.
	if strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) {
		fmt.Fprintln(os.Stderr, "A disk is full; free some space, for example with tcb rm, and run the same command again. A build resumes where it stopped")
	}
	if errors.As(err, &cli.UsageError{}) {
		return 2
	}
	return 1
}
