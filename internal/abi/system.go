// Package abi reads ELF files and says whether a plugin will load into an opt. It runs none of their code.
package abi

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// System is the machine or image in which opt runs.
type System interface {
	Open(path string) (File, error)
	// LibraryPath is its LD_LIBRARY_PATH.
	LibraryPath() string
}

// File is an open file.
type File struct {
	io.ReaderAt
	io.Closer
	// Path is absolute and has no symbolic link.
	Path string
	Size int64
}

// Host is the machine that tcb runs on.
type Host struct{}

// Open implements System.
func (Host) Open(path string) (File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	if !info.Mode().IsRegular() {
		return File{}, fmt.Errorf("%s is not a regular file", path)
	}
	resolved, err := filepath.Abs(path)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return File{}, err
	}
	file, err := os.Open(path)
	return File{ReaderAt: file, Closer: file, Path: resolved, Size: info.Size()}, err
}

// LibraryPath implements System.
func (Host) LibraryPath() string { return os.Getenv("LD_LIBRARY_PATH") }

// readSmall reads the first megabytes of a file, or nothing if it cannot be opened.
func readSmall(system System, path string) []byte {
	file, err := system.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, min(file.Size, 16<<20))
	n, _ := file.ReadAt(data, 0)
	return data[:n]
}
