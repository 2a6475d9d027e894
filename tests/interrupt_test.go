//go:build engine

package tests

import (
	"syscall"
	"testing"
)

func TestInterruptedBatch(t *testing.T) {
	t.Parallel()
	r := withPrintPass(t)
	r.write("value.cpp", `#include <cstdio>
#include <unistd.h>
long value() {
  std::puts("in the pass");
  std::fflush(stdout);
  for (;;)
    sleep(1);
}`)
	for _, debugger := range []string{"gdb", "lldb"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			cmd := r.command(tcbPath, "pass", "debug", "print.cpp", "value.cpp", "two.ll", "--debugger", debugger, "--batch", "-x", "continue")
			s := watchOutput(t, cmd)
			s.await("in the pass\n")
			must(t, cmd.Process.Signal(signal))
			r.containerIsGone()
			_ = cmd.Wait()
			if got, want := cmd.ProcessState.ExitCode(), 128+int(signal); got != want {
				t.Errorf("%s, %v: exit code %d, want %d\n%s", debugger, signal, got, want, s.text())
			}
		}
	}
}
