package memo

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/internal/session"
)

// Input is something that a command learned about a path, which has no links in its parents.
type Input struct {
	Path  string
	Kind  Kind
	State string
}

// Kind says how closely a command looked.
type Kind string

// The kinds of input.
const (
	// Stat tells "none", "dir", "file" or a link's target.
	Stat Kind = "s"
	// Read tells a file's SHA-256 or the names in a directory too.
	Read Kind = "r"
	// Unseen is a host path that the session has not mounted. It was "none" on the host as well.
	Unseen Kind = "u"
)

const (
	absent     = "none"
	linkPrefix = "link "
	// executable follows the state of a file that may be run.
	executable = " x"
	maxLinks   = 40
)

// View looks at a session's files from the host.
type View struct{ Mounts session.Mounts }

func (v View) look(path string, kind Kind) string {
	host, ok := v.Mounts.OnHost(path)
	if kind == Unseen {
		host, ok = path, true
	}
	info, err := os.Lstat(host)
	switch {
	case !ok || err != nil:
		return absent
	case info.Mode().Type() == fs.ModeSymlink:
		target, _ := os.Readlink(host)
		return linkPrefix + target
	case info.IsDir() && kind == Read:
		return "dir " + hashNames(host)
	case info.IsDir():
		return "dir"
	}
	state := "file"
	if kind == Read && info.Mode().IsRegular() {
		state, _ = download.Sum(host)
	}
	if info.Mode()&0o100 != 0 {
		state += executable
	}
	return state
}

// hashNames agrees with its namesake in tracer.c.
func hashNames(dir string) string {
	var total uint64
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		sum := sha256.Sum256([]byte(entry.Name()))
		total += binary.LittleEndian.Uint64(sum[:])
	}
	return fmt.Sprintf("%016x", total)
}

// resolve follows links as the session would, and notes each step on the way that could change. It stops at a missing component.
func (v View) resolve(path string, note func(Input)) string {
	done, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0 && links < maxLinks; {
		name := rest[0]
		rest = rest[1:]
		next := filepath.Join(done, name)
		if _, mounted := v.Mounts.OnHost(done); mounted && name == ".." {
			note(Input{done, Stat, v.look(done, Stat)})
		}
		if _, mounted := v.Mounts.OnHost(next); !mounted {
			done = next
			continue
		}
		state := v.look(next, Stat)
		target, isLink := strings.CutPrefix(state, linkPrefix)
		switch {
		case state == absent:
			return next
		case !isLink:
			done = next
			continue
		case filepath.IsAbs(target):
			done = "/"
		}
		note(Input{next, Stat, state})
		rest = append(strings.Split(target, "/"), rest...)
		links++
	}
	return done
}

// Resolve returns a path as it is with no links.
func (v View) Resolve(path string) string { return v.resolve(path, func(Input) {}) }

// IsLink reports whether a path is a symbolic link.
func (v View) IsLink(path string) bool { return strings.HasPrefix(v.look(path, Stat), linkPrefix) }

// Writable reports whether what a session writes at a path is on the host.
func (v View) Writable(path string) bool {
	m, ok := v.Mounts.Find(v.Resolve(path))
	return ok && m.Source != "" && !m.ReadOnly
}

// Exists reports whether the session has a mounted file or directory, and adds that to a trace.
func (v View) Exists(path string, trace *Trace) bool {
	path = v.resolve(path, trace.add)
	if _, mounted := v.Mounts.OnHost(path); !mounted {
		return false
	}
	state := v.look(path, Stat)
	trace.add(Input{path, Stat, state})
	return state != absent
}

// ReadFile reads a mounted file, and adds what it read to a trace.
func (v View) ReadFile(path string, trace *Trace) ([]byte, error) {
	path = v.resolve(path, trace.add)
	host, mounted := v.Mounts.OnHost(path)
	state := v.look(path, Stat)
	if !strings.HasPrefix(state, "file") {
		if mounted {
			trace.add(Input{path, Stat, state})
		}
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	if info, err := os.Stat(host); err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	content, err := os.ReadFile(host)
	if trace != nil {
		trace.add(Input{path, Read, fmt.Sprintf("%x", sha256.Sum256(content)) + strings.TrimPrefix(state, "file")})
	}
	return content, err
}

// Root opens the mount that holds a path, and returns the path within it. A session chose the names there, so no link may lead out.
func (v View) Root(path string) (*os.Root, string, error) {
	m, ok := v.Mounts.Find(path)
	if !ok || m.Source == "" || m.ReadOnly {
		return nil, "", &fs.PathError{Op: "open", Path: path, Err: fs.ErrPermission}
	}
	root, err := os.OpenRoot(m.Source)
	return root, filepath.Join(".", path[len(m.Target):]), err
}

// WriteFile writes a file into a writable mount, and creates its directory.
func (v View) WriteFile(path string, content []byte, mode fs.FileMode) error {
	root, name, err := v.Root(path)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	// A process may have the old file mapped.
	_ = root.Remove(name)
	return root.WriteFile(name, content, mode)
}

// Reset makes an empty directory in a writable mount.
func (v View) Reset(dir string) error {
	root, name, err := v.Root(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	return root.MkdirAll(name, 0o755)
}
