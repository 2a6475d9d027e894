package session

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"github.com/tcb-dev/tcb/internal/engine"
)

// Mounts says which host paths a container has, and where.
type Mounts []engine.Mount

// Find returns the innermost mount that holds a path of the session.
func (mounts Mounts) Find(path string) (found engine.Mount, ok bool) {
	for _, m := range mounts {
		if Within(path, m.Target) && len(m.Target) >= len(found.Target) {
			found, ok = m, true
		}
	}
	return found, ok
}

// OnHost returns the host's path for a clean path of the session, if a mount holds it.
func (mounts Mounts) OnHost(path string) (string, bool) {
	m, ok := mounts.Find(path)
	if !ok || m.Source == "" {
		return "", false
	}
	return m.Source + path[len(m.Target):], true
}

// add mounts a path, unless an outer mount gives as much. A path with links in it is mounted under both of its names.
func (mounts *Mounts) add(path string, writable bool) error {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return fmt.Errorf("cannot mount %s: %w", path, err)
	}
	if InImage(resolved) {
		return fmt.Errorf("a session cannot mount %s, which would hide the toolchain's own files; copy it into your project", resolved)
	}
	if outer, ok := mounts.Find(resolved); !ok || outer.ReadOnly && writable {
		mounts.put(engine.Mount{Source: resolved, Target: resolved, ReadOnly: !writable})
	}
	if _, ok := mounts.Find(path); !ok && !InImage(path) {
		outer, _ := mounts.Find(resolved)
		mounts.put(engine.Mount{Source: resolved, Target: path, ReadOnly: outer.ReadOnly})
	}
	return nil
}

// put replaces the mount at the same target.
func (mounts *Mounts) put(m engine.Mount) {
	*mounts = append(slices.DeleteFunc(*mounts, func(old engine.Mount) bool { return old.Target == m.Target }), m)
}

// userMounts returns the mounts of the user's files, and the Named files that no mount holds. private is hidden wherever it would show.
func userMounts(spec Spec, private string) (mounts Mounts, staged []string, err error) {
	if InImage(spec.Dir) {
		return nil, nil, fmt.Errorf("a session mounts the current folder at its own path, and %s would hide the toolchain's; run tcb in your project's folder", spec.Dir)
	}
	reads := slices.Clone(spec.Reads)
	if spec.Root != "" && !InImage(spec.Root) {
		reads = append(reads, spec.Root)
	}
	writes := append([]string{spec.Dir}, spec.Writes...)
	for i, paths := range [][]string{writes, reads} {
		// Outer directories first, so that they make the inner ones unnecessary.
		for _, path := range slices.SortedFunc(slices.Values(paths), func(a, b string) int { return cmp.Compare(len(a), len(b)) }) {
			if err := mounts.add(path, i == 0); err != nil {
				return nil, nil, err
			}
		}
	}
	for _, path := range spec.Named {
		_, missing := os.Stat(path)
		outer, mounted := mounts.Find(path)
		switch {
		case !mounted:
			staged = append(staged, path)
		case missing == nil && (outer.ReadOnly || isLink(path)):
			err = mounts.add(path, true)
		case outer.ReadOnly:
			err = mounts.add(filepath.Dir(path), true)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if spec.ProtectGit {
		mounts.protectGit(slices.Concat(writes, reads, spec.Named))
	}
	if resolved, err := filepath.EvalSymlinks(private); err == nil && !Within(spec.Dir, resolved) {
		if _, ok := mounts.Find(resolved); ok {
			mounts.put(engine.Mount{Target: resolved, ReadOnly: true})
		}
	}
	return mounts, staged, nil
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

// protectGit covers the repositories that hold one of the paths, and those directly under one.
func (mounts *Mounts) protectGit(paths []string) {
	var dirs []string
	for _, path := range paths {
		children, _ := os.ReadDir(path)
		for _, child := range children {
			if child.IsDir() {
				dirs = append(dirs, filepath.Join(path, child.Name()))
			}
		}
		for ; path != "/"; path = filepath.Dir(path) {
			dirs = append(dirs, path)
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if git, err := filepath.EvalSymlinks(filepath.Join(dir, ".git")); err == nil {
			if outer, ok := mounts.Find(git); ok && !outer.ReadOnly {
				mounts.put(engine.Mount{Source: git, Target: git, ReadOnly: true})
			}
		}
	}
}

// someNames lists a few of a directory's entries. An engine behind a forwarded socket, or in a VM, may have another directory at its path.
func someNames(dir string) []string {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(8)
	// The engine's API would alter the others.
	return slices.DeleteFunc(names, func(name string) bool { return !utf8.ValidString(name) })
}
