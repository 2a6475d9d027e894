package session

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
)

// Spec says what a session can read and write. All paths are absolute paths on the host, and the session has them at the same place.
// Nothing else can be written, except for /tmp, whose files Close delivers to the host.
type Spec struct {
	Image images.Image
	// Dir is the working directory, which is writable. Root is the project's directory, which is readable.
	Root, Dir string
	// Reads and Writes are more files and directories to mount.
	Reads, Writes []string
	// Named are files that the user's arguments name, and that may not exist yet. The session can read, create and
	// replace them, without seeing the rest of their directories.
	Named []string
	// Env holds NAME=VALUE pairs.
	Env []string
	// Scripts are merged at the path Scripts. Each has its files in a directory "scripts".
	Scripts []fs.FS
	// ProtectGit makes .git read-only, for a session that runs a project's code. Hooks would run on the host.
	ProtectGit bool
	// Started, if set, is called once the session runs, to offer it services.
	Started func(*Session)
}

// Name adds files to Named, unless they lie in one of the read-only directories, which the user has asked to keep as they are.
func (s *Spec) Name(paths, readOnly []string) {
	for _, path := range paths {
		if !slices.ContainsFunc(readOnly, func(dir string) bool { return dir != "" && Within(path, dir) }) {
			s.Named = append(s.Named, path)
		}
	}
}

// Abs resolves a path against a directory, and the links in all but its last component, which need not exist.
func Abs(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	// Cleaning first would give "link/.." another meaning.
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	if resolved, err := filepath.EvalSymlinks(parent); err == nil {
		return filepath.Join(resolved, name)
	}
	return filepath.Clean(path)
}

// WithNeighbours adds the directory of each file, where its headers and libraries are. For a link, that is the link's own
// directory: of the place that it leads to, only the file becomes visible.
func WithNeighbours(paths ...string) (reads []string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && !InImage(filepath.Dir(path)) {
			reads = append(reads, filepath.Dir(path))
		}
		reads = append(reads, path)
	}
	return reads
}

// FilesAmong returns the files and directories that the words of a command name, as far as a session can mount them.
func FilesAmong(dir string, words []string) (paths []string) {
	for _, word := range words {
		path := Abs(dir, word)
		if resolved, err := filepath.EvalSymlinks(path); err == nil && !InImage(resolved) {
			paths = append(paths, path)
		}
	}
	return paths
}

// tmpPath finds files of /tmp within a shell line or a debugger command.
var tmpPath = regexp.MustCompile(`(?:^|[\s='"<>])(/tmp/[^\s'"<>;|&()]+)`)

// NamedFiles returns the regular files, existing or new, that arguments name as FILE, -oFILE or -option=FILE.
func NamedFiles(dir string, args []string) (paths []string) {
	for _, arg := range args {
		words := []string{arg}
		if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			words = []string{value}
		} else if value, ok := strings.CutPrefix(arg, "-o"); ok {
			words = []string{value}
		}
		for _, match := range tmpPath.FindAllStringSubmatch(arg, -1) {
			words = append(words, match[1])
		}
		for _, word := range words {
			path := Abs(dir, word)
			parent, err := os.Stat(filepath.Dir(path))
			if word == "" || err != nil || !parent.IsDir() || InImage(filepath.Dir(path)) || slices.Contains(paths, path) {
				continue
			}
			if info, err := os.Stat(path); os.IsNotExist(err) || err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// imageFolders must stay as the image has them.
var imageFolders = []string{
	images.Prefix, "/tcb", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/proc", "/sys", "/dev",
	"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/include", "/usr/share", "/usr/local/bin",
}

// InImage reports whether a session has a path from its image. Mounting it would hide the toolchain's files.
func InImage(path string) bool {
	return filepath.IsAbs(path) && slices.ContainsFunc(imageFolders, func(folder string) bool { return Within(folder, path) || Within(path, folder) })
}

// Within reports whether a clean path is a directory or lies under it.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return ok && (rest == "" || rest[0] == '/')
}
