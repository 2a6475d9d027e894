package session

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/internal/engine"
)

// stage stands in for the host directories that a session may write but must not see: /tmp, and those of its Named files.
// What the session leaves there is delivered to the host afterwards.
type stage struct {
	// root holds each directory at its host path.
	root string
	// seeded holds the Named files, each with the digest of what it held at the start.
	seeded map[string]string
	// mounts are those of the user's files, whose mount points are no output.
	mounts Mounts
	// created holds the entries of /tmp that deliver has added.
	created []string
}

// newStage prepares the directories, and returns their mounts.
func newStage(root string, named []string, mounts Mounts) (*stage, Mounts, error) {
	s := &stage{root: root, seeded: map[string]string{}, mounts: mounts}
	dirs := []string{"/tmp"}
	for _, path := range named {
		dirs = append(dirs, filepath.Dir(path))
	}
	slices.Sort(dirs)
	var own Mounts
	for _, dir := range dirs {
		if _, mounted := mounts.Find(dir); mounted {
			continue
		}
		if err := os.MkdirAll(root+dir, 0o700); err != nil {
			return nil, nil, err
		}
		if _, staged := own.Find(dir); !staged {
			own.put(engine.Mount{Source: root + dir, Target: dir})
		}
	}
	// The engine would create a missing mount point as root, and the user could not remove it.
	for _, m := range mounts {
		if _, staged := own.Find(m.Target); staged {
			if err := os.MkdirAll(root+filepath.Dir(m.Target), 0o700); err != nil {
				return nil, nil, err
			}
		}
	}
	for _, path := range named {
		if err := copyFile(path, root+path, os.O_EXCL); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, fmt.Errorf("cannot read %s: %w", path, err)
		}
		s.seeded[path], _ = download.Sum(root + path)
	}
	return s, own, nil
}

// deliver copies the new and changed files to the host. Only a Named file is ever replaced.
func (s *stage) deliver() error {
	var refused []string
	err := filepath.WalkDir(s.root, func(name string, entry fs.DirEntry, err error) error {
		path := strings.TrimPrefix(name, s.root)
		if _, mounted := s.mounts.Find(path); mounted && entry != nil && entry.IsDir() {
			return fs.SkipDir
		} else if mounted || err != nil || !entry.Type().IsRegular() {
			return err
		}
		sum, err := download.Sum(name)
		if err != nil {
			return err
		}
		before, named := s.seeded[path]
		switch onHost, _ := download.Sum(regularOrNothing(path)); {
		case sum == before || sum == onHost:
		case named:
			return copyFile(name, path, os.O_TRUNC)
		case !s.mayCreate(path) || copyFile(name, path, os.O_EXCL) != nil:
			refused = append(refused, path)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("cannot deliver what the session wrote: %w", err)
	}
	return s.rescue(refused)
}

func regularOrNothing(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return path
}

// mayCreate keeps a session from adding files to another project: it allows a file directly in /tmp or beside a Named file,
// and one in a directory of /tmp that the host lacked.
func (s *stage) mayCreate(path string) bool {
	if filepath.Base(path) == "tcb.toml" {
		return false
	}
	for named := range s.seeded {
		if filepath.Dir(named) == filepath.Dir(path) {
			return true
		}
	}
	inside, ok := strings.CutPrefix(path, "/tmp/")
	top, _, _ := strings.Cut(inside, "/")
	if _, err := os.Lstat("/tmp/" + top); ok && errors.Is(err, fs.ErrNotExist) {
		s.created = append(s.created, top)
	}
	return ok && slices.Contains(s.created, top)
}

// rescue keeps the files that cannot go to their own paths, and fails.
func (s *stage) rescue(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp("", "tcb-output-")
	for _, path := range paths {
		if err == nil {
			err = copyFile(s.root+path, dir+path, os.O_EXCL)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot deliver %s, which the session wrote: %w", paths[0], err)
	}
	return fmt.Errorf("the session wrote %s, but the host's own %s is not mounted and is left as it is; the new file is %s. To write there, add --mount %[2]s:rw",
		paths[0], filepath.Dir(paths[0]), dir+paths[0])
}

func copyFile(from, to string, flag int) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o777)
	}
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|flag, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
