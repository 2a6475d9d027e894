package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/session"
)

// llvmVariables are the names by which projects ask where LLVM is.
var llvmVariables = []string{"LLVM_HOME", "LLVM_ROOT", "LLVM_INSTALL_DIR", "LT_LLVM_INSTALL_DIR", "LLVM_PREFIX", "LLVM_PATH"}

// build is one attempt to build a project. The build system runs in a container that sees the user's files read-only.
// If it has to write among them, a copy takes their place, at the same path.
type build struct {
	*Compiler
	dir string
	// copy is nil if nothing is copied.
	copy *projectCopy
	// view is the builder's, and key holds what decides the result besides the traced files.
	view memo.View
	key  any
	// removed are the user's files that were taken out of the copy, for make to generate again.
	removed []string
}

// writesSource says that a build tried to write in a directory of the user's that was not copied.
type writesSource struct{ dir string }

func (w writesSource) Error() string {
	return fmt.Sprintf("the build writes in %s, which is outside the project; tcb changes none of your files", w.dir)
}

func (c *Compiler) compileProject(ctx context.Context, passes []string) (result Result, partial bool, err error) {
	dir := c.Source.Paths[0]
	entry, err := c.Memo.Entry("copy", dir)
	if err != nil {
		return result, false, err
	}
	defer entry.Close()
	// What an earlier build had to copy saves this one a failed attempt.
	remembered, _ := os.ReadFile(entry.Path("copied"))
	copied, whole := strings.CutSuffix(string(remembered), "\n")
	if !whole || !c.canCopy(copied) {
		copied = ""
	}
	if c.Source.Kind == Make {
		copied = cmp.Or(copied, dir)
	}
	for {
		result, partial, err = c.attempt(ctx, newCopy(entry, copied, string(c.Session.Host.Work)), passes)
		written, ok := errors.AsType[writesSource](err)
		wider := commonDir(cmp.Or(copied, dir), cmp.Or(written.dir, dir))
		if !ok || wider == copied || !c.canCopy(wider) {
			return result, partial, err
		}
		copied = wider
		_ = os.WriteFile(entry.Path("copied"), []byte(copied+"\n"), 0o600)
	}
}

// canCopy reports whether a directory holds the project, and the build may see all of it.
func (c *Compiler) canCopy(dir string) bool {
	host, ok := c.Session.BuilderMounts(c.Visible, "", "").OnHost(dir)
	return ok && host == dir && session.Within(c.Source.Paths[0], dir)
}

func (c *Compiler) attempt(ctx context.Context, copy *projectCopy, passes []string) (Result, bool, error) {
	b := &build{Compiler: c, dir: c.Source.Paths[0], copy: copy}
	b.view.Mounts = c.Session.BuilderMounts(c.Visible, "", "")
	var state string
	if copy != nil {
		unlock, err := copy.entry.Lock(ctx)
		if err != nil {
			return Result{}, false, err
		}
		defer unlock()
		if state, err = copy.survey(); err != nil {
			return Result{}, false, err
		}
		b.view.Mounts = c.Session.BuilderMounts(c.Visible, copy.dir, copy.entry.Files)
	}
	// A directory that is no longer mounted must not be read from the record.
	var visible []string
	for _, m := range b.view.Mounts {
		visible = append(visible, m.Target)
	}
	b.key = []any{c.Source, c.Session.Env, state, visible}
	if err := b.view.Reset(buildDir); err != nil {
		return Result{}, false, err
	}
	if c.Source.Kind == Make {
		result, err := b.once(ctx, "make", b.make)
		return result, false, err
	}
	return b.cmake(ctx, passes)
}

func (b *build) derived() []string {
	if b.copy == nil {
		return []string{session.Work}
	}
	return []string{session.Work, b.copy.dir}
}

// once runs a whole build, unless nothing that it looked at has changed.
func (b *build) once(ctx context.Context, key any, do func(context.Context, *memo.Trace) (Result, error)) (Result, error) {
	return memo.Once(ctx, b.Memo, memo.Work[Result]{Key: []any{b.key, key}, View: b.view, Derived: b.derived(), Do: func(trace *memo.Trace) (Result, error) {
		result, err := do(ctx, trace)
		slices.SortFunc(result.Commands, func(a, b Command) int { return strings.Compare(a.File, b.File) })
		return result, err
	}})
}

// start has the builder running, and the copy as the user's files are.
func (b *build) start(ctx context.Context) (err error) {
	var copied string
	if b.copy != nil {
		copied = b.copy.dir
		if err := b.copy.refresh(); err != nil {
			return fmt.Errorf("cannot copy %s for its build: %w", copied, err)
		}
	}
	if b.builder != nil && b.copied == copied {
		return nil
	}
	b.Close()
	if err := installShims(b.view); err != nil {
		return err
	}
	b.copied = copied
	b.builder, err = b.Session.OpenBuilder(ctx, b.dir, b.view.Mounts)
	return err
}

// runTool runs a command of the build system, and answers its calls of the compiler.
func (b *build) runTool(ctx context.Context, command session.Command, probing bool, trace *memo.Trace) (Result, error) {
	command.Env = append(command.Env, "PATH="+shimDir+":"+images.Path, "CC=cc", "CXX=c++", "PYTHONDONTWRITEBYTECODE=1")
	// The search for leaks would fail a generator that is built with a sanitizer, since it does not work under the tracer.
	command.Env = append(command.Env, "ASAN_OPTIONS=detect_leaks=0")
	for _, name := range llvmVariables {
		command.Env = append(command.Env, name+"="+images.Prefix)
	}
	server := &shimServer{Compiler: b.Compiler, ctx: ctx, trace: trace, probing: probing}
	b.builder.Listen(shimPort, server.serve)
	err := b.Memo.Run(ctx, b.builder, command, trace)
	server.mu.Lock()
	defer server.mu.Unlock()
	var written string
	for _, path := range trace.Writes() {
		if m, ok := b.view.Mounts.Find(path); ok && m.ReadOnly && m.Source != "" && !session.InImage(path) {
			written = commonDir(cmp.Or(written, filepath.Dir(path)), path)
		}
	}
	if written != "" && ctx.Err() == nil {
		return server.result, writesSource{written}
	}
	return server.result, cmp.Or(server.failure, err)
}

// show prints a build system's messages, unless the build is about to be tried again.
func (b *build) show(messages string, err error) {
	if !errors.As(err, new(writesSource)) {
		b.UI.Print(messages)
	}
}
