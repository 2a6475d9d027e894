// Package workdir lays out the folder in which tcb keeps what it can make again.
package workdir

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"
)

// Dir is the cache's root.
type Dir string

// The cache's folders. Nothing else under the root is tcb's.
const (
	Downloads = "downloads"
	// Unpacked holds files from tcb's own binary and from packages.
	Unpacked = "unpacked"
	// Sessions holds compiled passes and the debuggers' indexes, by image.
	Sessions = "sessions"
	// Sources holds copies of each image's headers and sources, for editors.
	Sources = "sources"
	Logs    = "logs"
)

// Folders lists them all.
var Folders = []string{Downloads, Unpacked, Sessions, Sources, Logs}

// Path names something in the cache.
func (d Dir) Path(parts ...string) string {
	return filepath.Join(append([]string{string(d)}, parts...)...)
}

// Make creates a folder in the cache. Only its owner can enter, since it holds copies of their code.
func (d Dir) Make(parts ...string) (string, error) {
	path := d.Path(parts...)
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", fmt.Errorf("cannot write the cache: %w; set TCB_CACHE_DIR to a writable folder", err)
	}
	return path, nil
}

// Draft lets one process at a time work under the returned name in a folder. What a killed one left there is gone.
func (d Dir) Draft(ctx context.Context, parts ...string) (path string, release func(), err error) {
	dir, err := d.Make(parts...)
	if err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return "", nil, err
	}
	path = filepath.Join(dir, "draft")
	release = func() {
		os.RemoveAll(path)
		lock.Close()
	}
	if err := os.RemoveAll(path); err != nil {
		release()
		return "", nil, err
	}
	return path, release, nil
}

// Unpack returns a folder that fill has filled, now or earlier. name must follow from the content.
func (d Dir) Unpack(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	path := d.Path(Unpacked, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	draft, release, err := d.Draft(ctx, Unpacked)
	if err != nil {
		return "", err
	}
	defer release()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return "", err
	}
	if err := fill(draft); err != nil {
		return "", err
	}
	return path, os.Rename(draft, path)
}

// Scratch makes a file with no name, so that nothing is left of it however tcb ends.
func (d Dir) Scratch() (*os.File, error) {
	dir, err := d.Make(Unpacked)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "draft")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// ownName matches what tcb puts in its folders. TCB_CACHE_DIR may lead to some that hold the user's files too.
var ownName = regexp.MustCompile(`^(([a-z]+-)?[0-9a-f]{8,}(\.log)?|partial|pushed|lock|draft\d*|lldb\d+)$`)

// Empty removes all that is tcb's from one of the Folders, and returns its size.
func (d Dir) Empty(folder string) (size int64, err error) {
	entries, _ := os.ReadDir(d.Path(folder))
	for _, entry := range entries {
		if !ownName.MatchString(entry.Name()) {
			continue
		}
		path := d.Path(folder, entry.Name())
		_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				// A session may have made it read-only.
				_ = os.Chmod(name, 0o700)
			} else if info, err := os.Lstat(name); err == nil {
				size += info.Size()
			}
			return nil
		})
		if err := os.RemoveAll(path); err != nil {
			return size, fmt.Errorf("cannot empty the cache: %w; remove that by hand", err)
		}
	}
	return size, nil
}
