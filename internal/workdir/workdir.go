// Package workdir lays out the work folder, in which tcb keeps what it can make again. Users know it as TCB_CACHE_DIR.
package workdir

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gofrs/flock"
)

// Dir is the work folder.
type Dir string

// The work folder's directories. Nothing else under the root is tcb's.
const (
	Downloads = "downloads"
	// Unpacked holds files from tcb's own binary and from packages.
	Unpacked = "unpacked"
	// Sessions holds each image's entries: compiled passes, precompiled headers and the debuggers' indexes.
	Sessions = "sessions"
	// Sources holds copies of each image's headers and sources, for editors.
	Sources = "sources"
	Logs    = "logs"
	// Builds lists, by key, the records in the builder's cache that each build used.
	Builds = "builds"
	// Newest has an empty file for each key, dated when its image was last built. It is not in Folders, since it cannot be made again.
	Newest = "newest"
)

// Folders lists them all.
var Folders = []string{Downloads, Unpacked, Sessions, Sources, Logs, Builds}

// Path names something in the work folder.
func (d Dir) Path(parts ...string) string {
	return filepath.Join(append([]string{string(d)}, parts...)...)
}

// Make creates a directory in the work folder. Only its owner can enter, since it holds copies of their code.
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

// Unpack returns a folder that fill has filled, now or earlier. A damaged one is filled again. name must follow from the content.
func (d Dir) Unpack(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	path := d.Path(Unpacked, name)
	seal := path + ".seal"
	if ReadSeal(seal).Matches(path) {
		return path, nil
	}
	draft, release, err := d.Draft(ctx, Unpacked)
	if err != nil {
		return "", err
	}
	defer release()
	if ReadSeal(seal).Matches(path) {
		return path, nil
	}
	if err := os.Mkdir(draft, 0o700); err != nil {
		return "", err
	}
	if err := fill(draft); err != nil {
		return "", err
	}
	if err := SealOf(draft).Write(seal); err != nil {
		return "", err
	}
	// What is there may be whole and in use, and only have lacked its seal.
	if ReadSeal(seal).Matches(path) {
		return path, nil
	}
	if err := Remove(path); err != nil {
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
var ownName = regexp.MustCompile(`^(([a-z]+-)?[0-9a-f]{8,}(\.log|\.seal)?|partial|pushed|usage|lock|draft\d*|lldb\d+)$`)

// Empty removes all that is tcb's from one of the Folders, and returns its size.
func (d Dir) Empty(folder string) (size int64, err error) {
	entries, _ := os.ReadDir(d.Path(folder))
	for _, entry := range entries {
		if !ownName.MatchString(entry.Name()) {
			continue
		}
		freed, err := d.Remove(folder, entry.Name())
		if size += freed; err != nil {
			return size, err
		}
	}
	return size, nil
}

// Remove removes one name from one of the Folders, if it exists, and returns its size.
func (d Dir) Remove(folder, name string) (int64, error) {
	path := d.Path(folder, name)
	size := diskUsage(path)
	if err := Remove(path); err != nil {
		return size, fmt.Errorf("cannot empty the cache: %w; remove that by hand", err)
	}
	return size, nil
}
