package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/ir"
	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/pass/compile"
	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/ui"
)

// Dir is where a session has what is made of the input.
const Dir = session.Work + "/input"

// Module is the input as one file that opt reads.
type Module struct {
	// Path is what to give opt.
	Path   string
	Triple string
	// Functions are those that it defines, and Optnone those of them with that attribute.
	Functions, Optnone []string
	// Unchecked says that opt has not read it yet. Render then tells whether it is valid.
	Unchecked bool
}

// IsMachineIR reports whether the module is for llc alone.
func (m Module) IsMachineIR() bool { return suffix(m.Path) == ".mir" }

// Reader reads an input in a session.
type Reader struct {
	Input
	Session *session.Session
	Memo    *memo.Memo
	UI      *ui.UI
	// OptFlags are those of the user's arguments that decide how IR is read.
	OptFlags []string
	// Lender returns a toolchain whose clang compiles C for one that has none.
	Lender func(context.Context) (images.Image, error)

	dropped sync.Map
}

func (r *Reader) view() memo.View { return memo.View{Mounts: r.Session.Mounts} }

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// Read compiles and links the input as it is on disk now. debugFlag, if not empty, goes to the compiles that choose no debug information.
func (r *Reader) Read(ctx context.Context, debugFlag string) (Module, error) {
	if debugFlag == "" {
		for _, note := range r.Notes {
			r.UI.Note("%s", note)
		}
	}
	if err := r.view().Reset(Dir); err != nil {
		return Module{}, err
	}
	paths, err := r.compileSources(ctx, debugFlag)
	if err != nil {
		return Module{}, err
	}
	for i, unit := range r.Units {
		if !unit.isSource() {
			if paths[i], err = r.withoutBOM(ctx, unit, paths[i]); err != nil {
				return Module{}, err
			}
		}
	}
	module := Module{Path: paths[0]}
	if len(paths) > 1 {
		if module.Path, err = r.link(ctx, paths); err != nil {
			return module, err
		}
	}
	if module.IsMachineIR() {
		text, err := r.view().ReadFile(r.Units[0].Path, nil)
		return module.withSummary(bytes.NewReader(text)), err
	}
	if module.Unchecked = r.isLargeText(ctx); module.Unchecked {
		text, err := r.view().ReadFile(r.Units[0].Path, nil)
		return module.withSummary(bytes.NewReader(text)), err
	}
	key := []any{"summary", r.Session.Dir, module.Path, r.OptFlags, compile.CompilerEnv(r.Session.Env)}
	return memo.Once(ctx, r.Memo, memo.Work[Module]{Key: key, View: r.view(), Do: func(trace *memo.Trace) (Module, error) {
		defer trace.ForgetWrites()
		return r.summarise(ctx, module, trace)
	}})
}

// isLargeText reports whether the input is so long that a program has written it, in the form that withSummary reads. To have opt
// check and print it would then take longer than the run itself.
func (r *Reader) isLargeText(ctx context.Context) bool {
	const large = 1 << 20
	if len(r.Units) > 1 || suffix(r.Units[0].Path) != ".ll" || len(r.OptFlags) > 0 {
		return false
	}
	file, err := r.Session.Files(ctx).Open(r.Units[0].Path)
	return err == nil && file.Size > large
}

// summarise has opt check the module, and reads opt's own rendering of it.
func (r *Reader) summarise(ctx context.Context, module Module, trace *memo.Trace) (Module, error) {
	const rendering = Dir + "/rendering.ll"
	if err := r.render(ctx, r.Units[0], module.Path, rendering, trace); err != nil {
		return module, err
	}
	root, name, err := r.view().Root(rendering)
	if err != nil {
		return module, err
	}
	defer root.Close()
	text, err := root.Open(name)
	if err != nil {
		return module, err
	}
	defer text.Close()
	return module.withSummary(text), nil
}

// Render writes a module as opt does when no pass changes it.
func (r *Reader) Render(ctx context.Context, module Module, output string) error {
	return r.render(ctx, r.Units[0], module.Path, output, &memo.Trace{})
}

const bom = "\ufeff"

// withoutBOM returns the path of a copy if the file starts with a byte order mark, which opt does not take.
func (r *Reader) withoutBOM(ctx context.Context, unit Unit, path string) (string, error) {
	file, err := r.Session.Files(ctx).Open(unit.Path)
	if err != nil {
		return "", err
	}
	start := make([]byte, len(bom))
	if _, _ = file.ReadAt(start, 0); string(start) != bom {
		return path, nil
	}
	text, err := r.view().ReadFile(unit.Path, nil)
	path = Dir + "/" + memo.Digest(unit.Path)[:8] + "/" + filepath.Base(unit.Path)
	return path, errors.Join(err, r.view().WriteFile(path, bytes.TrimPrefix(text, []byte(bom)), 0o644))
}

// render has opt read a unit's IR, and write it as text.
func (r *Reader) render(ctx context.Context, unit Unit, path, output string, trace *memo.Trace) error {
	var messages strings.Builder
	args := slices.Concat([]string{"opt"}, r.OptFlags, []string{"-S", path, "-o", output})
	err := r.Memo.Run(ctx, r.Session, session.Command{Args: args, Env: []string{"LLVM_DISABLE_SYMBOLIZATION=1"}, Stdout: &messages, Stderr: &messages}, trace)
	if !errors.As(err, new(session.ExitStatus)) {
		return err
	}
	name := compile.Nearby(r.Session.Dir, unit.Path)
	content, _ := r.view().ReadFile(unit.Path, nil)
	said := strings.NewReplacer("opt: ", "", path, name).Replace(messages.String())
	return compile.Explain(err, "%s\n%s", rejection(name, content, said, r.Session.Image.Manifest.Facts), excerpt(said))
}

var (
	attributes = regexp.MustCompile(`^\s*attributes (#\d+) = .*\boptnone\b`)
	triple     = regexp.MustCompile(`^\s*target triple = "(.*)"`)
)

// withSummary reads the module's text.
func (m Module) withSummary(text io.Reader) Module {
	// These are the words after each function's name, among which are its attributes and their groups.
	var groups [][]string
	optnone := map[string]bool{"optnone": true}
	for lines := bufio.NewReaderSize(text, 1<<16); ; {
		line, err := lines.ReadBytes('\n')
		switch start := bytes.TrimLeft(line, " "); {
		case bytes.HasPrefix(start, []byte("define ")):
			name, rest := ir.SplitHeader(string(line))
			m.Functions, groups = append(m.Functions, ir.Unquote(name)), append(groups, strings.Fields(rest))
		case bytes.HasPrefix(start, []byte("attributes ")):
			if match := attributes.FindSubmatch(line); match != nil {
				optnone[string(match[1])] = true
			}
		case bytes.HasPrefix(start, []byte("target ")):
			if match := triple.FindSubmatch(line); match != nil {
				m.Triple = string(match[1])
			}
		}
		if err != nil {
			break
		}
	}
	for i, name := range m.Functions {
		if slices.ContainsFunc(groups[i], func(group string) bool { return optnone[group] }) {
			m.Optnone = append(m.Optnone, name)
		}
	}
	return m
}
