package session

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/engine"
)

// imageFolders must stay as the image has them.
var imageFolders = []string{
	images.Prefix, "/tcb", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/proc", "/sys", "/dev",
	"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/include", "/usr/share", "/usr/local/bin",
}

// RealPath is a path as a session sees it: absolute, with no symbolic link.
func RealPath(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	return filepath.Join(dir, resolved), err
}

// FilesAmong returns the real paths of those words of a command that name files which a session can mount.
func FilesAmong(words []string) (paths []string) {
	for _, word := range words {
		if path, err := RealPath(word); err == nil && !hidesImage(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func hidesImage(path string) bool {
	return slices.ContainsFunc(imageFolders, func(folder string) bool { return within(folder, path) || within(path, folder) })
}

// projectMounts gives the session dir to write, and what lies outside it to read.
// A file brings its folder, where its headers and libraries are.
func projectMounts(dir string, reads []string) ([]engine.Mount, error) {
	if hidesImage(dir) {
		return nil, fmt.Errorf("a session mounts the current folder at its own path, and %s would hide the toolchain's; run tcb in your project's folder", dir)
	}
	mounts := []engine.Mount{{Source: dir, Target: dir}}
	for _, path := range reads {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && !hidesImage(filepath.Dir(path)) {
			path = filepath.Dir(path)
		}
		if hidesImage(path) {
			return nil, fmt.Errorf("a session cannot mount %s, which would hide the toolchain's own files; copy it into your project", path)
		}
		if !slices.ContainsFunc(mounts, func(m engine.Mount) bool { return within(path, m.Target) }) {
			mounts = append(mounts, engine.Mount{Source: path, Target: path, ReadOnly: true})
		}
	}
	return mounts, nil
}

// someNames joins a few of a folder's entries with slashes. An engine behind a forwarded socket, or in a VM, may have another folder at its path.
func someNames(dir string) string {
	folder, err := os.Open(dir)
	if err != nil {
		return ""
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(8)
	// The engine's API would alter the others.
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return !utf8.ValidString(name) }), "/")
}
