// Package project combines a command's flags, the TCB_* variables and tcb.toml into requests with absolute paths.
// Flags override variables, and variables override the file.
package project

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tcb-dev/tcb/internal/session"
)

// Project is the directory that a command works in, with the tcb.toml that applies there.
type Project struct {
	// Dir is the command's working directory. Dir and Root are absolute and contain no symbolic links.
	Dir string
	// Root is the directory of tcb.toml, or else the top of the enclosing git checkout, or else Dir.
	Root string

	file    File
	fileErr error
}

// Load reads the nearest tcb.toml in dir or above it. A broken file is not an error until File is called,
// so commands that need no settings still work.
func Load(dir string) (*Project, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot use the working directory: %w", err)
	}
	p := &Project{Dir: dir, Root: dir}
	switch parent, found := findAbove(dir, FileName); {
	case found == nil:
		p.Root = checkoutRoot(dir)
	case planted(parent, found):
		p.fileErr = fmt.Errorf("%s belongs to another user and is in a directory that everyone can write to, so tcb does not trust it; create your own with: touch %s",
			filepath.Join(parent, FileName), FileName)
	default:
		p.Root = parent
		p.file, p.fileErr = readFile(filepath.Join(parent, FileName))
	}
	return p, nil
}

// File returns the settings in tcb.toml, which are empty if there is no such file.
func (p *Project) File() (File, error) { return p.file, p.fileErr }

// Abs makes a path from the command line or a variable absolute. An empty path stays empty.
func (p *Project) Abs(path string) string { return join(p.Dir, path) }

// AbsAll applies Abs to a list.
func (p *Project) AbsAll(paths []string) (all []string) {
	for _, path := range paths {
		all = append(all, p.Abs(path))
	}
	return all
}

// join puts a relative path under dir. It keeps "link/..", which only the file system can resolve.
func join(dir, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	parts := strings.Split(path, "/")
	for len(parts) > 0 && (parts[0] == "." || parts[0] == "..") {
		dir, parts = filepath.Join(dir, parts[0]), parts[1:]
	}
	if slices.Contains(parts, "..") {
		return strings.TrimSuffix(dir, "/") + "/" + strings.Join(parts, "/")
	}
	return filepath.Join(dir, filepath.Join(parts...))
}

// realPath returns the absolute path of a directory, with symbolic links resolved.
func realPath(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		current, err := os.Getwd()
		if err != nil {
			return "", err
		}
		dir = current + "/" + dir
	}
	// The final "/." makes this fail for a file.
	return filepath.EvalSymlinks(dir + "/.")
}

// findAbove looks for a name in dir and then in its parents. The info is nil if there is no such entry.
func findAbove(dir, name string) (parent string, info fs.FileInfo) {
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return dir, info
		}
		if dir == filepath.Dir(dir) {
			return "", nil
		}
	}
}

// checkoutRoot returns the top of the git checkout around dir, or dir if there is none.
// A checkout that holds the home directory, as for dotfiles, is not a project: sessions must not see all of it.
func checkoutRoot(dir string) string {
	top, found := findAbove(dir, ".git")
	if found == nil || planted(top, found) || holdsHome(top) {
		return dir
	}
	return top
}

func holdsHome(dir string) bool {
	home, err := filepath.EvalSymlinks(os.Getenv("HOME"))
	return dir == "/" || err == nil && session.Within(home, dir)
}

// planted reports whether an entry belongs to another user and lies in a directory, such as /tmp, that everyone can write.
func planted(dir string, entry fs.FileInfo) bool {
	info, err := os.Stat(dir)
	owner := int(entry.Sys().(*syscall.Stat_t).Uid)
	return err == nil && info.Mode()&fs.ModeSticky != 0 && info.Mode()&0o002 != 0 && owner != 0 && owner != os.Getuid()
}

// UsageError is a mistake in the command line or in a setting. tcb exits with 2 for it.
type UsageError struct{ error }

// Usage formats a UsageError.
func Usage(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Or returns the first list that is not empty, as cmp.Or does for single values.
func Or(given, fallback []string) []string {
	if len(given) > 0 {
		return given
	}
	return fallback
}
