// Package memo repeats work only when something that it looked at has changed.
//
// A tracer logs every file that a command reads, every name that it looks for in vain and every directory that it lists.
// The result is reused while all of those have the same content. Dates play no part, and no build system is trusted to
// know its own inputs.
package memo

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/tcb-dev/tcb/internal/session"
	"github.com/tcb-dev/tcb/internal/workdir"
)

// Memo keeps the results of one project with one image. Its records are on the host, where no session can reach them.
type Memo struct {
	session *session.Session
	project string
	toolbox
}

// New returns the memo of a project, which is any text that identifies it.
func New(s *session.Session, project string) *Memo {
	return &Memo{session: s, project: project}
}

// Digest is a short name for some values.
func Digest(values ...any) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}

// ownVersion is in every key, since another tcb may give the same request other flags.
var ownVersion = sync.OnceValue(func() string {
	path, _ := os.Executable()
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
})

// Entry opens an entry of the work folder that belongs to the project.
func (m *Memo) Entry(kind string, key ...any) (*workdir.Entry, error) {
	return m.session.Entry(workdir.Kept, kind+"-"+Digest(m.project, key))
}

// Work is something to do once.
type Work[T any] struct {
	// Key holds all that decides the result, other than the files that the trace shows. It may not hold pointers.
	Key  any
	View View
	// Derived is the trace's.
	Derived []string
	// Part, if set, gets the inputs and outputs too, for work that is a step of a larger one.
	Part *Trace
	Do   func(*Trace) (T, error)
}

type record[T any] struct {
	Inputs  []Input
	Outputs []output
	Value   T
}

// output is a file, whose content is in the entry under its index, or a directory or a link.
type output struct {
	Path string
	Mode fs.FileMode
	// Content is the file's SHA-256, or the link's target.
	Content string
}

// Once returns the recorded result and restores its files if the inputs are unchanged. Otherwise it does the work.
// A failure is never recorded.
func Once[T any](ctx context.Context, m *Memo, work Work[T]) (value T, err error) {
	entry, err := m.Entry("step", ownVersion(), work.Key)
	if err != nil {
		return value, err
	}
	defer entry.Close()
	unlock, err := entry.Lock(ctx)
	if err != nil {
		return value, err
	}
	defer unlock()

	var r record[T]
	trace := &Trace{Derived: work.Derived}
	if text, err := os.ReadFile(entry.Path("record")); err != nil || json.Unmarshal(text, &r) != nil ||
		!work.View.unchanged(r.Inputs) || work.View.restore(entry, r.Outputs) != nil {
		r = record[T]{}
		r.Value, err = work.Do(trace)
		if err := ctx.Err(); err != nil {
			return value, err
		}
		r.Inputs = slices.Collect(maps.Keys(trace.inputs))
		work.Part.include(r.Inputs, trace.Writes(), trace.unsure)
		if err == nil && !trace.unsure {
			err = save(entry, work.View, r, trace.Writes())
		}
		return r.Value, err
	}
	var writes []string
	for _, o := range r.Outputs {
		writes = append(writes, o.Path)
	}
	work.Part.include(r.Inputs, writes, false)
	return r.Value, nil
}

// IncludeInputs adds the inputs of finished work.
func (t *Trace) IncludeInputs(other *Trace) {
	t.include(slices.Collect(maps.Keys(other.inputs)), nil, other.unsure)
}

func (t *Trace) include(inputs []Input, writes []string, unsure bool) {
	if t == nil {
		return
	}
	for _, input := range inputs {
		t.add(input)
	}
	for _, path := range writes {
		t.Wrote(path)
	}
	if unsure {
		t.Unsure()
	}
}

func (v View) unchanged(inputs []Input) bool {
	return !slices.ContainsFunc(inputs, func(input Input) bool { return v.look(input.Path, input.Kind) != input.State })
}

func save[T any](entry *workdir.Entry, view View, r record[T], writes []string) error {
	defer entry.Measure()
	if err := errors.Join(os.RemoveAll(entry.Path("record")), entry.Clear()); err != nil {
		return err
	}
	for _, path := range writes {
		o, content, ok := view.readOutput(path)
		if !ok {
			continue
		}
		if err := os.WriteFile(filepath.Join(entry.Files, strconv.Itoa(len(r.Outputs))), content, 0o600); err != nil {
			return err
		}
		r.Outputs = append(r.Outputs, o)
	}
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(entry.Path("record"), text, 0o600)
}

// readOutput fails for a temporary file, which is gone or was never on the host.
func (v View) readOutput(path string) (o output, content []byte, ok bool) {
	root, name, err := v.Root(path)
	if err != nil {
		return o, nil, false
	}
	defer root.Close()
	info, err := root.Lstat(name)
	if err != nil {
		return o, nil, false
	}
	o = output{Path: path, Mode: info.Mode()}
	switch info.Mode().Type() {
	case fs.ModeDir:
	case fs.ModeSymlink:
		o.Content, err = root.Readlink(name)
	case 0:
		content, err = root.ReadFile(name)
		o.Content = fmt.Sprintf("%x", sha256.Sum256(content))
	default:
		return o, nil, false
	}
	return o, content, err == nil
}

// restore writes nothing unless every file in the entry is whole.
func (v View) restore(entry *workdir.Entry, outputs []output) error {
	contents := make([][]byte, len(outputs))
	for i, o := range outputs {
		if !o.Mode.IsRegular() {
			continue
		}
		contents[i], _ = os.ReadFile(filepath.Join(entry.Files, strconv.Itoa(i)))
		if fmt.Sprintf("%x", sha256.Sum256(contents[i])) != o.Content {
			return fmt.Errorf("the copy of %s is damaged", o.Path)
		}
	}
	for i, o := range outputs {
		if err := v.writeOutput(o, contents[i]); err != nil {
			return err
		}
	}
	return nil
}

func (v View) writeOutput(o output, content []byte) error {
	if o.Mode.IsRegular() {
		return v.WriteFile(o.Path, content, o.Mode.Perm())
	}
	root, name, err := v.Root(o.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	if o.Mode.IsDir() {
		return root.MkdirAll(name, 0o755)
	}
	_ = root.Remove(name)
	return errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.Symlink(o.Content, name))
}
