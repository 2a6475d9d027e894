// Package cache lays out the folder in which tcb keeps what it can make again.
package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

// Find returns the folder tcb in TCB_CACHE_DIR, or else in the user's cache folder.
func Find() (Dir, error) {
	parent := os.Getenv("TCB_CACHE_DIR")
	if parent == "" {
		var err error
		if parent, err = os.UserCacheDir(); err != nil {
			return "", fmt.Errorf("cannot place the cache: %w; set TCB_CACHE_DIR", err)
		}
	}
	root, err := filepath.Abs(filepath.Join(parent, "tcb"))
	return Dir(root), err
}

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

// Unpack returns a folder that fill has filled, now or earlier. name must follow from the content.
func (d Dir) Unpack(name string, fill func(dir string) error) (string, error) {
	path := d.Path(Unpacked, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	parent, err := d.Make(Unpacked)
	if err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(parent, "draft")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return "", err
	}
	if err := os.Rename(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return path, nil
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
