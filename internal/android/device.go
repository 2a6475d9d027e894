// Package android debugs a process on a device, with an LLDB in a container that can reach only that device.
package android

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tcb-dev/tcb/internal/adb"
	"github.com/tcb-dev/tcb/internal/buildid"
)

//go:embed scripts/*.sh
var scripts embed.FS

// tmp is where adb's user may write and run programs.
const tmp = "/data/local/tmp"

// script is the command line that runs one of the scripts on a device.
func script(name string, args ...string) []string {
	text, err := scripts.ReadFile("scripts/" + name)
	if err != nil {
		panic(err)
	}
	return append([]string{"sh", "-c", string(text), name}, args...)
}

// user runs programs on a device: as adb's own user, or as an app's.
type user struct {
	adb.Device
	app string
	// home is a directory in which the user may write and run programs.
	home string
}

func (u user) command(args []string) []string {
	if u.app == "" {
		return args
	}
	return slices.Concat([]string{"run-as", u.app}, args)
}

func (u user) output(ctx context.Context, args ...string) (string, error) {
	return u.Output(ctx, nil, u.command(args)...)
}

// job is a program that runs on the device while the session does.
type job struct {
	*adb.Process
	stdout *bufio.Reader
	done   chan struct{}
	// code and err are set once done is closed.
	code int
	err  error
}

func (u user) start(ctx context.Context, terminal bool, stderr io.Writer, args []string) (*job, error) {
	process, err := u.Start(ctx, terminal, u.command(args)...)
	if err != nil {
		return nil, err
	}
	read, write := io.Pipe()
	context.AfterFunc(ctx, func() { read.Close() })
	j := &job{Process: process, stdout: bufio.NewReader(read), done: make(chan struct{})}
	go func() {
		defer close(j.done)
		j.code, j.err = process.Wait(write, stderr)
		write.CloseWithError(j.err)
	}()
	return j, nil
}

func (j *job) line() (string, error) {
	line, err := j.stdout.ReadString('\n')
	return strings.TrimSpace(line), err
}

// finish closes the program's stdin, and waits a few seconds for it to exit.
func (j *job) finish() {
	_ = j.CloseInput()
	select {
	case <-j.done:
	case <-time.After(5 * time.Second):
		j.Close()
	}
}

// release resumes the process that hold.sh has stopped.
func (j *job) release() error {
	j.finish()
	return nil
}

const (
	pulse   = time.Second
	silence = 15 * time.Second
)

// watch calls lost if the device goes away. adb notices a pulled cable, but not a network that falls silent.
func watch(ctx context.Context, device adb.Device, lost func(error)) error {
	echo, err := user{Device: device}.start(ctx, false, io.Discard, []string{"cat"})
	if err != nil {
		return err
	}
	gone := func(how string) {
		lost(fmt.Errorf("the device %s %s; connect it again, and check it with: adb devices", device.Serial, how))
	}
	// Missed pulses are counted instead of elapsed time, so that suspending this machine does not look like a timeout.
	answers := make(chan struct{}, 1)
	go func() {
		defer close(answers)
		for _, err := echo.line(); err == nil; _, err = echo.line() {
			select {
			case answers <- struct{}{}:
			default:
			}
		}
	}()
	go func() {
		beat := time.Tick(pulse)
		for missed := time.Duration(0); missed < silence; {
			select {
			case _, open := <-answers:
				missed = 0
				if !open {
					gone("was disconnected")
					return
				}
			case <-beat:
				missed += pulse
				_, _ = echo.Write([]byte("\n"))
			}
		}
		gone("has stopped answering")
	}()
	return nil
}

// identify reads the machine and the build id of a file on the device.
func (u user) identify(ctx context.Context, path string) (buildid.Identity, error) {
	return buildid.Read(&remoteFile{read: func(block int64) (string, error) {
		return u.output(ctx, "dd", "if="+path, fmt.Sprint("bs=", blockSize), fmt.Sprint("skip=", block), "count=1")
	}, index: -1})
}

const blockSize = 8192

// remoteFile reads a file on the device in blocks, and caches the last block.
type remoteFile struct {
	read  func(block int64) (string, error)
	index int64
	block string
}

func (f *remoteFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		if at/blockSize != f.index {
			if f.block, err = f.read(at / blockSize); err != nil {
				return n, err
			}
			f.index = at / blockSize
		}
		if at < 0 || at%blockSize >= int64(len(f.block)) {
			return n, io.EOF
		}
		n += copy(p[n:], f.block[at%blockSize:])
	}
	return n, nil
}

// log keeps the start of a program's output.
type log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.Write(p[:min(len(p), 4096-l.text.Len())])
	return len(p), nil
}

func (l *log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.TrimSpace(l.text.String())
}
