package tests

import (
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
)

// withSilentEngine returns a tcb command whose engine accepts a connection and never answers. connected waits for that connection.
func withSilentEngine(t *testing.T, args ...string) (cmd *exec.Cmd, connected func()) {
	t.Helper()
	// The path of a socket must be short.
	dir, err := os.MkdirTemp("", "tcb")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", dir+"/engine")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	cmd = exec.Command(tcbPath, args...)
	cmd.Dir, cmd.Env = dir, []string{"DOCKER_HOST=unix://" + dir + "/engine", "TCB_CACHE_DIR=" + dir, "TERM=xterm"}
	return cmd, func() {
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
	}
}

func TestExitCodeNamesTheSignal(t *testing.T) {
	t.Parallel()
	for signal, want := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGHUP: 129} {
		cmd, connected := withSilentEngine(t, "ls")
		var stderr strings.Builder
		cmd.Stderr = &stderr
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		connected()
		_ = cmd.Process.Signal(signal)
		_ = cmd.Wait()
		if got := cmd.ProcessState.ExitCode(); got != want || stderr.String() != "tcb: interrupted\n" {
			t.Errorf("%v: exit code %d, with %q", signal, got, stderr.String())
		}
	}
}

// tcb key waits a few seconds for the silent engine, which is long enough for a progress line.
func TestProgressModesOnTerminal(t *testing.T) {
	t.Parallel()
	for mode, draws := range map[string]bool{"auto": true, "tty": true, "plain": false, "quiet": false} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			cmd, _ := withSilentEngine(t, "key", "llvm", "--version", "14", "--packaged", "--progress", mode)
			terminal, err := pty.Start(cmd)
			if err != nil {
				t.Fatal(err)
			}
			defer terminal.Close()
			// The read ends with an error when tcb exits.
			output, _ := io.ReadAll(terminal)
			if err := cmd.Wait(); err != nil || strings.Contains(string(output), "\x1b") != draws {
				t.Errorf("%v, after %q", err, output)
			}
		})
	}
}
