package session

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

const guardedVariable = "TCB_GUARDED"

// Guarded runs a function in a second tcb, to which this one passes its signals. If this one is killed, the second
// gets SIGHUP, and so can still put things in order.
func Guarded(run func() error) error {
	if os.Getenv(guardedVariable) != "" {
		_ = os.Unsetenv(guardedVariable)
		const lifeline = 3
		syscall.CloseOnExec(lifeline)
		// Its output may have gone with the first.
		signal.Ignore(syscall.SIGPIPE)
		go func() {
			_, _ = io.Copy(io.Discard, os.NewFile(lifeline, "lifeline"))
			_ = syscall.Kill(os.Getpid(), syscall.SIGHUP)
		}()
		return run()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ours.Close()
	second := exec.Command(self, os.Args[1:]...)
	second.Env = append(os.Environ(), guardedVariable+"=1")
	second.Stdin, second.Stdout, second.Stderr, second.ExtraFiles = os.Stdin, os.Stdout, os.Stderr, []*os.File{theirs}
	// What kills the caller's whole process group must not reach it.
	second.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, relayed...)
	defer signal.Stop(signals)
	err = second.Start()
	if theirs.Close(); err != nil {
		return err
	}
	go func() {
		for sig := range signals {
			_ = second.Process.Signal(sig)
		}
	}()
	err = second.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 {
		return ExitStatus(exit.ExitCode())
	}
	return err
}
