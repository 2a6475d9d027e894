// Command tcb builds pinned LLVM toolchains and debugs passes and Android programs with them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/tcb-dev/tcb/internal/cli"
	"github.com/tcb-dev/tcb/internal/ui"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err := cli.Run(ctx, ui.Standard(), os.Args[1:])
	if status, ok := errors.AsType[cli.ExitStatus](err); ok {
		return int(status)
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "tcb: interrupted")
		return 130
	}
	fmt.Fprintln(os.Stderr, "tcb:", err)
	// It comes as text from the engine and from sessions.
	if strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) {
		fmt.Fprintln(os.Stderr, "A disk is full; free some space, for example with tcb rm, and run the same command again. A build resumes where it stopped")
	}
	if errors.As(err, &cli.UsageError{}) {
		return 2
	}
	return 1
}
