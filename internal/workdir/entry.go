package workdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// The groups of entries that each image has under Sessions.
const (
	// Tools are made from the image alone. Every session can read them, and none that runs a project's code can write them.
	Tools = "tools"
	// Kept entries belong to one project, and no other project's session sees them.
	Kept = "kept"
	// Running entries end with their session.
	Running = "running"
)

// Entry is a directory that is kept or trimmed as a whole. It is not trimmed while it is open.
type Entry struct {
	// Files is the directory for its content.
	Files string
	dir   *os.File
	work  Dir
}

// Open opens an entry of an image, and creates it if necessary. This counts as a use.
func (d Dir) Open(image, group, name string) (*Entry, error) {
	for {
		files, err := d.Make(Sessions, image, group, name, "files")
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		// Another process may trim the entry between its creation and the lock.
		dir, err := lockDir(filepath.Dir(files), syscall.LOCK_SH)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		_ = os.Chtimes(dir.Name(), time.Now(), time.Now())
		return &Entry{Files: files, dir: dir, work: d}, nil
	}
}

// lockDir fails with fs.ErrNotExist if the directory was removed while it waited.
func lockDir(path string, how int) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), how); err != nil {
		dir.Close()
		return nil, err
	}
	locked, _ := dir.Stat()
	if current, err := os.Stat(path); err != nil || !os.SameFile(locked, current) {
		dir.Close()
		return nil, fs.ErrNotExist
	}
	return dir, nil
}

// Path names a record that is kept beside the entry's files, out of every session's reach.
func (e *Entry) Path(name string) string { return filepath.Join(e.dir.Name(), name) }

// Lock waits until no other holder is changing the entry.
func (e *Entry) Lock(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(e.Path("lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// Clear removes the entry's files. Their directory stays, since a session may have it mounted.
func (e *Entry) Clear() error { return Clear(e.Files) }

// Measure records the entry's size for Trim. Call it after a change.
func (e *Entry) Measure() {
	before, _ := recordedSize(e.dir.Name())
	if growth := measure(e.dir.Name()) - before; growth != 0 {
		e.work.addUsage(growth)
	}
}

func recordedSize(dir string) (int64, error) {
	text, _ := os.ReadFile(filepath.Join(dir, "size"))
	return strconv.ParseInt(string(text), 10, 64)
}

// entryOverhead stands for the disk blocks of an entry's directories and records.
const entryOverhead = 16_000

func measure(dir string) int64 {
	size := diskUsage(dir) + entryOverhead
	if info, err := os.Stat(dir); err == nil {
		_ = os.WriteFile(filepath.Join(dir, "size"), strconv.AppendInt(nil, size, 10), 0o600)
		_ = os.Chtimes(dir, time.Time{}, info.ModTime())
	}
	return size
}

// Close allows the entry to be trimmed.
func (e *Entry) Close() { e.dir.Close() }
