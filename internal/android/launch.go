package android

import (
	"bufio"
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/internal/buildid"
	"github.com/tcb-dev/tcb/internal/session"
)

// program is a launched program's streams. They go through adb, since LLDB's own launch gives a program no input.
type program struct {
	*job
	terminal bool
	// drained is closed when all its output has been shown.
	drained chan struct{}
}

// launch starts a shell that will exec the program once LLDB has attached to it.
func (d *debugging) launch(ctx context.Context, shell user) (target, error) {
	dir := absolute(tmp, d.Cwd)
	env, libraryDirs := absoluteLibraryPath(dir, d.Env)
	found, err := shell.output(ctx, script("locate.sh", append([]string{dir, d.Program[0]}, libraryDirs...)...)...)
	if err != nil {
		return target{}, err
	}
	t := target{as: shell, launched: true}
	for file := range strings.SplitSeq(strings.TrimSuffix(found, "\x00"), "\x00") {
		t.files = append(t.files, path.Clean(file))
	}
	id, err := shell.identify(ctx, t.files[0])
	if errors.Is(err, buildid.ErrNotELF) {
		return t, fmt.Errorf("%s is not a native program; if it is a script, give the command that it runs", t.files[0])
	} else if err != nil {
		return t, err
	}
	t.machine = id.Machine
	command := slices.Clone(d.Program)
	if !strings.Contains(command[0], "/") {
		command[0] = t.files[0]
	}

	// On a pty the program's output comes line by line, and not only when a buffer is full.
	t.program = &program{terminal: (d.terminal || d.editor != nil || d.CommandFile != "") && d.input == nil, drained: make(chan struct{})}
	gate := script("gate.sh", slices.Concat([]string{dir}, env, []string{"--"}, command)...)
	if t.program.job, err = shell.start(d.life, t.program.terminal, lines{d.ui.Err, d.terminal}, gate); err != nil {
		return t, err
	}
	first, err := t.program.line()
	t.pid, _ = strconv.Atoi(first)
	if t.pid == 0 {
		return t, errors.Join(fmt.Errorf("cannot start a shell in %s: %s", dir, first), err)
	}
	go t.program.show(lines{d.ui.Out, d.terminal && !t.program.terminal})
	t.release = func() error { return t.program.open(d.input) }

	own, err := shell.identify(ctx, fmt.Sprintf("/proc/%d/exe", t.pid))
	if err == nil && own.Machine != t.machine {
		err = d.stopAfterExec(ctx, &t, own.Machine)
	}
	return t, err
}

func absolute(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// absoluteLibraryPath rewrites LD_LIBRARY_PATH, since LLDB cannot fetch a library that was loaded by a relative path.
func absoluteLibraryPath(dir string, env []string) (rewritten, dirs []string) {
	const name = "LD_LIBRARY_PATH="
	for _, pair := range env {
		if value, ok := strings.CutPrefix(pair, name); ok && value != "" {
			dirs = strings.Split(value, ":")
			for i, entry := range dirs {
				// The loader itself expands $ORIGIN.
				if !strings.HasPrefix(entry, "$") {
					dirs[i] = absolute(dir, entry)
				}
			}
			pair = name + strings.Join(dirs, ":")
		}
		rewritten = append(rewritten, pair)
	}
	return rewritten, dirs
}

// show copies the program's stdout.
func (p *program) show(output io.Writer) {
	defer close(p.drained)
	if p.terminal {
		// The pty echoes the line that opens the gate.
		_, _ = p.line()
	}
	if _, err := io.Copy(output, p.stdout); err != nil {
		_, _ = io.Copy(io.Discard, p.stdout)
	}
}

// status waits for the rest of an ended program's output, and returns its exit code.
func (p *program) status(ctx context.Context) error {
	select {
	case <-p.drained:
	case <-ctx.Done():
		return ctx.Err()
	}
	<-p.done
	if p.err != nil || p.code == 0 {
		return p.err
	}
	return session.ExitStatus(p.code)
}

// open lets the shell exec the program. input may be nil.
func (p *program) open(input io.Reader) error {
	if _, err := p.Write([]byte("\n")); err != nil {
		return err
	}
	if input != nil {
		go func() {
			_, _ = io.Copy(p, input)
			p.endInput()
		}()
	}
	return nil
}

func (p *program) endInput() {
	if p.terminal {
		_, _ = p.Write([]byte("\x04"))
	} else {
		_ = p.CloseInput()
	}
}

// lines writes each line ending as CR LF if the terminal is in raw mode, as it is while LLDB runs.
type lines struct {
	out io.Writer
	raw bool
}

func (l lines) Write(p []byte) (int, error) {
	if !l.raw {
		return l.out.Write(p)
	}
	_, err := io.WriteString(l.out, strings.ReplaceAll(string(p), "\n", "\r\n"))
	return len(p), err
}

// stopAfterExec stops a program at its first instruction when its architecture differs from the shell's. No lldb-server can follow
// such an exec, so the server for the shell's architecture runs up to the exec, and the server for the program's attaches afterwards.
func (d *debugging) stopAfterExec(ctx context.Context, t *target, shell elf.Machine) error {
	pid := strconv.Itoa(t.pid)
	s, err := d.serve(ctx, t.as, shell, func(address string) []string { return []string{"gdbserver", address, "--attach", pid} })
	if err != nil {
		return err
	}
	s.killOnExit(t.pid)
	conn, err := s.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	replies := bufio.NewReader(conn)
	exchange := func(packet, want string) error {
		_, err := io.WriteString(conn, packet)
		reply, readErr := replies.ReadString('#')
		_, reply, _ = strings.Cut(reply, "$")
		if !strings.HasPrefix(reply, want) {
			return errors.Join(fmt.Errorf("the program did not start: lldb-server answered %q to %s", reply, packet), cmp.Or(err, readErr))
		}
		return nil
	}
	// The server would overlook a packet that comes together with the acknowledgement of a stop.
	if err := exchange("+$QStartNoAckMode#b0", "OK"); err != nil {
		return err
	}
	if err := errors.Join(t.release(), exchange("+$c#63", "T")); err != nil {
		return err
	}
	// The server is killed, since it would send SIGCONT as it detached. The holder lets the program run however the session ends.
	holder, err := t.as.start(d.life, false, &log{}, script("hold.sh", "--pid", pid))
	if err != nil {
		return err
	}
	if _, err := holder.line(); err != nil {
		return err
	}
	s.killOnExit(0)
	s.finish()
	t.release, t.execed = holder.release, true
	return nil
}
