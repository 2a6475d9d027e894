package compile

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/workdir"
)

const maxCopyBytes, maxCopyFiles = 2 << 30, 200_000

// projectCopy is a directory of the user's, copied for a build that writes among its sources.
type projectCopy struct {
	entry *workdir.Entry
	dir   string
	// private is tcb's work folder, which may lie in dir.
	private string
	// files holds the stamp of each of the user's files, by relative path.
	files map[string]stamp
}

// stamp changes whenever a file does. It has the time of the last status change, which no tool can set back.
type stamp string

const directory stamp = "directory"

// newCopy returns nil for an empty dir.
func newCopy(entry *workdir.Entry, dir, private string) *projectCopy {
	if dir == "" {
		return nil
	}
	private, _ = filepath.EvalSymlinks(private)
	return &projectCopy{entry: entry, dir: dir, private: private}
}

// leftOut holds what no build reads, and the state by which another build system would take its old results for current.
var leftOut = []string{
	".git", ".hg", ".svn", ".cache", ".venv", "compile_commands.json", "*.gch", "*.pch", "CMakeCache.txt", "CMakeFiles", ".ninja_log", ".ninja_deps",
}

// dependencyRule is how a compiler starts the list of the headers that it read, which were the host's.
var dependencyRule = regexp.MustCompile(`^[^=\n#]*\.(o|lo|so|d)\b[^=\n]*:`)

func isLeftOut(path string, entry fs.DirEntry) bool {
	if filepath.Ext(path) == ".d" && entry.Type().IsRegular() {
		text, _ := os.ReadFile(path)
		return dependencyRule.Match(text)
	}
	return slices.ContainsFunc(leftOut, func(pattern string) bool {
		matches, _ := filepath.Match(pattern, entry.Name())
		return matches
	})
}

// stampOf also reports whether the file changed so lately that another change could get the same stamp.
func stampOf(path string) (s stamp, size int64, recent bool, err error) {
	var info unix.Stat_t
	if err := unix.Lstat(path, &info); err != nil {
		return "", 0, false, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	if info.Mode&unix.S_IFMT == unix.S_IFDIR {
		return directory, 0, false, nil
	}
	tick := 20 * time.Millisecond
	if info.Ctim.Nsec == 0 {
		tick = 2 * time.Second
	}
	age := time.Since(time.Unix(info.Ctim.Unix()))
	return stamp(fmt.Sprint(info.Ino, info.Mode, info.Size, info.Mtim, info.Ctim)), info.Size, age.Abs() < tick, nil
}

// survey lists the user's files, and returns a text that changes whenever one of them does.
func (p *projectCopy) survey() (string, error) {
	p.files = map[string]stamp{}
	var total int64
	err := filepath.WalkDir(p.dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && entry != nil && entry.IsDir() && path != p.dir:
			return fs.SkipDir
		case err != nil || path == p.dir:
			return err
		case entry.IsDir() && (path == p.private || isLeftOut(path, entry)):
			return fs.SkipDir
		case isLeftOut(path, entry) || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return nil
		}
		s, size, recent, err := stampOf(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if recent {
			s += stamp(rand.Text())
		}
		name, _ := filepath.Rel(p.dir, path)
		p.files[name] = s
		if total += size; total > maxCopyBytes || len(p.files) > maxCopyFiles {
			return fmt.Errorf("%s is built in a copy, which may have %d GiB and %d files; give the pass's own folder, or its C++ files", p.dir, maxCopyBytes>>30, maxCopyFiles)
		}
		return err
	})
	return memo.Digest(p.dir, p.files), err
}

// has reports whether the user has a file.
func (p *projectCopy) has(path string) bool {
	name, _ := filepath.Rel(p.dir, path)
	return p.files[name] != ""
}

// strayObjects returns the user's object files that lie among generated ones, though make neither makes nor names them.
// Their sources are gone, and a recipe that links *.o would still take them.
func (p *projectCopy) strayObjects(generated []string, recipes string) (stray []string) {
	objectDirs := map[string]bool{}
	for _, path := range generated {
		objectDirs[filepath.Dir(path)] = objectDirs[filepath.Dir(path)] || filepath.Ext(path) == ".o"
	}
	for name := range p.files {
		path := filepath.Join(p.dir, name)
		if filepath.Ext(name) == ".o" && objectDirs[filepath.Dir(path)] && !strings.Contains(recipes, filepath.Base(name)) {
			stray = append(stray, path)
		}
	}
	return stray
}

// copied is what refresh last did: the stamps of a file and of its copy.
type copied struct{ Original, Copy stamp }

// sameDate is the date of every file in a copy, so that the order of the user's edits plays no part.
var sameDate = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

// refresh makes the copy hold the surveyed files, and nothing that a build has left.
func (p *projectCopy) refresh() error {
	defer p.entry.Measure()
	before, now := map[string]copied{}, map[string]copied{}
	if text, err := os.ReadFile(p.entry.Path("stamps")); err != nil || json.Unmarshal(text, &before) != nil {
		clear(before)
	}
	err := filepath.WalkDir(p.entry.Files, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == p.entry.Files {
			return err
		}
		name, _ := filepath.Rel(p.entry.Files, path)
		s, _, _, _ := stampOf(path)
		if current := (copied{p.files[name], s}); current == before[name] {
			now[name] = current
			return nil
		}
		if err := workdir.Remove(path); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(p.entry.Files)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		if _, kept := now[name]; kept {
			continue
		}
		if err := p.copyFile(root, name); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		} else if err != nil {
			return err
		}
		s, _, _, _ := stampOf(filepath.Join(p.entry.Files, name))
		now[name] = copied{p.files[name], s}
	}
	text, err := json.Marshal(now)
	if err != nil {
		return err
	}
	return os.WriteFile(p.entry.Path("stamps"), text, 0o600)
}

func (p *projectCopy) copyFile(root *os.Root, name string) error {
	path := filepath.Join(p.dir, name)
	if p.files[name] == directory {
		return root.Mkdir(name, 0o755)
	}
	if target, err := os.Readlink(path); err == nil {
		return root.Symlink(target, name)
	}
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return err
	}
	to, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close(), root.Chtimes(name, sameDate, sameDate))
}
