package compile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/session"
)

// shim.sh connects to shimPort and sends its name, its directory, the number of variables and the variables, and the number of
// arguments and the arguments. The answer is "exec" and a command line, or an exit code and messages. NUL ends each field.
const shimPort = 5041

const shimDir = session.Work + "/shims"

// installShims gives the shim every usual name of a compiler and of llvm-config.
func installShims(view memo.View) error {
	script, err := Scripts.ReadFile("scripts/shim.sh")
	if err != nil {
		return err
	}
	if err := errors.Join(view.Reset(shimDir), view.WriteFile(shimDir+"/launch", script, 0o755)); err != nil {
		return err
	}
	names := []string{"ccache", "sccache", "cppcheck", "cpplint", "include-what-you-use", "iwyu"}
	for _, name := range []string{"cc", "gcc", "clang", "c++", "g++", "clang++", "llvm-config", "clang-tidy"} {
		names = append(names, name)
		for major := 7; major <= 30; major++ {
			names = append(names, fmt.Sprintf("%s-%d", name, major))
		}
	}
	root, dir, err := view.Root(shimDir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		err = errors.Join(err, root.Symlink("launch", dir+"/"+name))
	}
	return err
}

// shimServer answers the shims of one command of a build system.
type shimServer struct {
	*Compiler
	ctx   context.Context
	trace *memo.Trace
	// probing says that the calls only test the compiler, in directories with random names, so there is nothing to reuse.
	probing bool

	mu     sync.Mutex
	result Result
	// failure is the first error that is more than a compiler's own.
	failure error
}

func (s *shimServer) serve(conn io.ReadWriteCloser) {
	fields := session.NewFields(conn)
	call := invocation{cxx: strings.Contains(fields.Text(), "++"), dir: fields.Text(), env: fields.List(), args: fields.List()}
	if fields.Err != nil {
		return
	}
	for _, field := range s.answer(call) {
		_, _ = io.WriteString(conn, strings.ReplaceAll(field, "\x00", "")+"\x00")
	}
}

func (s *shimServer) answer(call invocation) []string {
	view := memo.View{Mounts: s.builder.Mounts}
	call = call.expand(view, s.trace)
	var done step
	var err error
	if s.probing || !call.reusable(view) {
		compiler, flags, failure := s.commandLine(s.ctx, s.rules(s.ctx, s.builder, call.dir, s.trace), call)
		if err = failure; err == nil {
			return append([]string{"exec", compiler}, words(flags)...)
		}
	} else {
		done, err = s.run(s.ctx, s.builder, call, s.trace)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result.add(done)
	status, isCompilers := errors.AsType[session.ExitStatus](err)
	if err != nil && !isCompilers {
		status = 1
	}
	if s.failure == nil && (status > 128 || !isCompilers) {
		s.failure = err
	}
	return []string{strconv.Itoa(int(status)), done.messages}
}
