package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/docker/go-units"
)

// DefaultLimit caps the entries of all images together.
const DefaultLimit = 4_000_000_000

// Limit returns the cap that TCB_CACHE_LIMIT sets, or DefaultLimit.
func Limit() (int64, error) {
	text := os.Getenv("TCB_CACHE_LIMIT")
	if text == "" {
		return DefaultLimit, nil
	}
	limit, err := units.FromHumanSize(text)
	if err != nil {
		return 0, fmt.Errorf("TCB_CACHE_LIMIT takes a size such as 500MB or 8GB, not %q", text)
	}
	return limit, nil
}

const imagePattern = "[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]"

func (d Dir) entries(group string) []string {
	names, _ := fs.Glob(os.DirFS(d.Path(Sessions)), imagePattern+"/"+group+"/*")
	for i, name := range names {
		names[i] = d.Path(Sessions, name)
	}
	return names
}

// Sweep removes the Running entries that are not open, including those that a killed tcb left.
func (d Dir) Sweep() {
	for _, path := range d.entries(Running) {
		removeUnused(path)
	}
}

// The file usage spares most commands a look at every entry. It has the total at the last Trim, and then each change, one a line.
const (
	usageFile     = "usage"
	maxUsageLines = 500
)

func (d Dir) addUsage(growth int64) {
	if file, err := os.OpenFile(d.Path(Sessions, usageFile), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintln(file, growth)
		file.Close()
	}
}

// fits reports whether the entries are known to be within a limit.
func (d Dir) fits(limit int64) bool {
	text, _ := os.ReadFile(d.Path(Sessions, usageFile))
	lines := strings.Fields(string(text))
	for _, line := range lines {
		size, err := strconv.ParseInt(line, 10, 64)
		if err != nil {
			return false
		}
		limit -= size
	}
	return limit >= 0 && len(lines) > 0 && len(lines) < maxUsageLines
}

// Trim removes entries, least recently used first, if they pass the limit. It makes a tenth of that free, and leaves open entries.
func (d Dir) Trim(limit int64) {
	if d.fits(limit) {
		return
	}
	type candidate struct {
		path string
		size int64
		used time.Time
	}
	var all []candidate
	var total int64
	for _, path := range d.entries("*") {
		info, err := os.Lstat(path)
		if err != nil || !info.IsDir() || filepath.Base(filepath.Dir(path)) == Running {
			continue
		}
		size, err := recordedSize(path)
		if err != nil {
			size = measure(path)
		}
		all = append(all, candidate{path, size, info.ModTime()})
		total += size
	}
	slices.SortFunc(all, func(a, b candidate) int { return a.used.Compare(b.used) })
	if total > limit {
		for _, entry := range all {
			if total > limit-limit/10 && removeUnused(entry.path) {
				total -= entry.size
			}
		}
	}
	_ = os.WriteFile(d.Path(Sessions, usageFile), fmt.Appendln(nil, total), 0o600)
}

func removeUnused(path string) bool {
	dir, err := lockDir(path, syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		return false
	}
	defer dir.Close()
	return Remove(path) == nil
}

// HoldSessions keeps IfNoSessions from running until release is called. A session holds it from before its container exists.
func (d Dir) HoldSessions() (release func(), err error) {
	path, err := d.Make(Sessions)
	if err != nil {
		return nil, err
	}
	dir, err := lockDir(path, syscall.LOCK_SH)
	if err != nil {
		return nil, err
	}
	return func() { dir.Close() }, nil
}

// IfNoSessions calls work while no session is open or can start, and reports whether it did.
func (d Dir) IfNoSessions(work func() error) (bool, error) {
	dir, err := lockDir(d.Path(Sessions), syscall.LOCK_EX|syscall.LOCK_NB)
	switch {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return false, nil
	case err == nil:
		defer dir.Close()
	}
	return true, work()
}

// Remove removes a tree, including directories that a session made read-only.
func Remove(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Clear removes everything in a directory.
func Clear(dir string) error {
	children, err := os.ReadDir(dir)
	for _, child := range children {
		err = errors.Join(err, Remove(filepath.Join(dir, child.Name())))
	}
	return err
}

func diskUsage(path string) (size int64) {
	_ = filepath.WalkDir(path, func(name string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(name); err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}
