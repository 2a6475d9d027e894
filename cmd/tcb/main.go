// Command tcb builds pinned LLVM toolchains and debugs passes and Android programs with them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/tcb-dev/tcb/internal/cli"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err := cli.Run(ctx, os.Args[1:])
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
	if errors.As(err, &cli.UsageError{}) {
		return 2
	}
	return 1
}
