package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/tcb-dev/tcb/internal/cli"
)

// guardedCommand is the hidden command that runs the rest of its command line as the child of a guard.
const guardedCommand = "__guarded"

// lifeline is the child's descriptor for a pipe whose other end only the guard has.
const lifeline = 3

// guard runs a command line in a second tcb, and passes signals on to it. If this process is killed,
// the second one gets SIGHUP, and can still detach from the process that it debugs.
func guard(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ours.Close()
	child := exec.Command(self, append([]string{guardedCommand}, args...)...)
	child.Stdin, child.Stdout, child.Stderr, child.ExtraFiles = os.Stdin, os.Stdout, os.Stderr, []*os.File{theirs}
	// A signal that kills the caller's whole process group must not reach the child.
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGWINCH)
	defer signal.Stop(signals)
	err = child.Start()
	theirs.Close()
	if err != nil {
		return err
	}
	go func() {
		for sig := range signals {
			_ = child.Process.Signal(sig)
		}
	}()
	err = child.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return cli.ExitStatus(exit.ExitCode())
	} else if err != nil {
		return fmt.Errorf("the tcb process that ran the session ended unexpectedly: %w", err)
	}
	return nil
}

// watchGuard sends this process SIGHUP when its guard has gone.
func watchGuard() {
	syscall.CloseOnExec(lifeline)
	// The reader of stdout may be gone too. signal.Ignore would be inherited by the project's build command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifeline, "lifeline"))
		_ = syscall.Kill(os.Getpid(), syscall.SIGHUP)
	}()
}
