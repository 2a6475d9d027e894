//go:build engine

package tests

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// screen is the output of a running program, and its keyboard if it has one.
type screen struct {
	t        *testing.T
	keyboard *os.File
	mu       sync.Mutex
	output   bytes.Buffer
	seen     int
}

var escapes = regexp.MustCompile(`\x1b\[[?\d;]*[a-zA-Z]|\r`)

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(p)
}

func (s *screen) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return escapes.ReplaceAllString(s.output.String(), "")
}

// await waits for a pattern in the output after the last match.
func (s *screen) await(pattern string) {
	s.t.Helper()
	s.awaitFor(time.Minute, pattern)
}

func (s *screen) awaitFor(limit time.Duration, pattern string) {
	s.t.Helper()
	for deadline := time.Now().Add(limit); ; time.Sleep(20 * time.Millisecond) {
		text := s.text()
		if match := regexp.MustCompile(pattern).FindStringIndex(text[min(s.seen, len(text)):]); match != nil {
			s.seen += match[1]
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("no %q after byte %d of:\n%s", pattern, s.seen, text)
		}
	}
}

// enter types keys, and waits for a pattern.
func (s *screen) enter(keys, pattern string) {
	s.t.Helper()
	_, err := s.keyboard.WriteString(keys)
	must(s.t, err)
	s.await(pattern)
}

func watchOutput(t *testing.T, cmd *exec.Cmd) *screen {
	t.Helper()
	s := &screen{t: t}
	cmd.Stdout, cmd.Stderr = s, s
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return s
}

func onTerminal(t *testing.T, cmd *exec.Cmd) *screen {
	t.Helper()
	cmd.Env = append(cmd.Env, "TERM=xterm")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 31, Cols: 173})
	must(t, err)
	s := &screen{t: t, keyboard: terminal}
	go func() { _, _ = io.Copy(s, terminal) }()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		terminal.Close()
	})
	return s
}

func TestShellOnTerminal(t *testing.T) {
	t.Parallel()
	cmd := inExamples(t).command(tcbPath, "shell", "--toolchain", packaged(t, "14").Tag)
	s := onTerminal(t, cmd)
	s.await(`\(llvm-14-packaged\)`)
	s.enter("stty size\n", "31 173")
	must(t, pty.Setsize(s.keyboard, &pty.Winsize{Rows: 40, Cols: 150}))
	s.enter("until stty size | grep 40; do sleep 0.1; done\n", "40 150")
	s.enter("sh -c 'echo $((6 * 7)); exec sleep 1000'\n", "42\n")
	s.enter("\x03", `packaged\)`)
	s.enter("\x10", "sleep 1000")
	s.enter("\x15exit 9\n", "exit")
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 9 {
		t.Errorf("exit code %d", cmd.ProcessState.ExitCode())
	}
}

func TestRerun(t *testing.T) {
	for debugger, prompt := range map[string]string{"gdb": `\(gdb\) `, "lldb": `\(lldb\) `} {
		t.Run(debugger, func(t *testing.T) {
			t.Parallel()
			r := inExamples(t)
			original := r.read("count.cpp")
			cmd := r.command(tcbPath, "pass", "debug", "count.cpp", "two.ll", "--toolchain", packaged(t, "14").Tag, "--debugger", debugger)
			s := onTerminal(t, cmd)
			s.await(`(?s)15\s+unsigned Total = 0;.*` + prompt)
			s.enter("b count.cpp:19\n", `(?s)Breakpoint 2.*`+prompt)

			r.write("count.cpp", original+"oops")
			s.enter("rerun\n", `(?s)error: .*the session is unchanged.*`+prompt)
			s.enter("print F\n", `(?s)define i32 @square.*`+prompt)

			r.write("count.cpp", strings.Replace(original, "Total = 0", "Total = 500", 1))
			s.enter("rerun\n", `(?s)15\s+unsigned Total = 500;.*`+prompt)
			s.enter("continue\n", `(?s)19\s+llvm::errs`)
			s.enter("print Total\n", "= 502")

			// The entry follows its function to another line.
			r.write("count.cpp", strings.Repeat("\n", 100)+original)
			s.enter(map[string]string{"gdb": "delete 2", "lldb": "breakpoint delete 2"}[debugger]+"\nrerun\n", `(?s)115\s+unsigned Total = 0;.*`+prompt)
			s.enter("kill\n", `(?s)y or n|Process \d+ exited`)
			s.enter("y\nquit\n", "")
			must(t, cmd.Wait())
		})
	}
}

func TestNothingStaysBehind(t *testing.T) {
	t.Parallel()
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
		r := inExamples(t)
		containers := func() string { return r.run("docker", "ps", "-aq", "--filter", "volume="+r.dir).want(0).stdout }
		cmd := r.command(tcbPath, "shell", "--toolchain", packaged(t, "14").Tag, "--", "sh", "-c", "echo started; exec sleep 1000")
		watchOutput(t, cmd).await("started")
		if containers() == "" {
			t.Fatal("the session's container is not listed")
		}
		must(t, cmd.Process.Signal(signal))
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != code {
			t.Errorf("%v gave exit code %d", signal, cmd.ProcessState.ExitCode())
		}
		eventually(t, "the container is gone", func() bool { return containers() == "" })
	}
}

func TestCallerOwnsWhatIsWritten(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "tcb-user")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.CopyFS(dir, os.DirFS(examples)))
	r := runner{t, dir, nil}
	r.run("cp", tcbPath, dir).want(0)
	cmd := r.command("sh", "-ec", `./tcb shell -- touch made
./tcb pass debug count.cpp two.ll --batch
mkdir make cmake
cp count.cpp make
cp count.cpp cmake
echo 'count.so: count.cpp; $(CXX) -shared -fPIC $$(llvm-config --cxxflags) $< -o $@' > make/Makefile
printf 'cmake_minimum_required(VERSION 3.20)\nproject(Count C CXX)\nfind_package(LLVM REQUIRED CONFIG)\n' > cmake/CMakeLists.txt
printf 'include_directories(${LLVM_INCLUDE_DIRS})\nadd_library(Count MODULE count.cpp)\n' >> cmake/CMakeLists.txt
./tcb pass run make two.c
./tcb pass run cmake two.c`)
	cmd.Env = append(cmd.Env, "TCB_TOOLCHAIN="+packaged(t, "14").Tag)
	uid := uint32(os.Getuid())
	if uid == 0 {
		uid = 4321
		socket, err := os.Stat(strings.TrimPrefix(cmp.Or(os.Getenv("DOCKER_HOST"), "/var/run/docker.sock"), "unix://"))
		must(t, err)
		must(t, os.Chown(dir, int(uid), int(uid)))
		cmd.Env = append(cmd.Env, "HOME="+dir, "TCB_CACHE_DIR="+dir+"/cache")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid, Groups: []uint32{socket.Sys().(*syscall.Stat_t).Gid}}}
	}
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("unsigned Total")) {
		t.Fatalf("%v\n%s", err, out)
	}
	made, err := os.Stat(filepath.Join(dir, "made"))
	must(t, err)
	if owner := made.Sys().(*syscall.Stat_t).Uid; owner != uid {
		t.Errorf("the file belongs to %d, not %d", owner, uid)
	}
}
