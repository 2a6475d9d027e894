// Package pass builds, runs and debugs LLVM passes in a session.
package pass

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/session"
)

// The kinds of source.
const (
	Files  = "files"
	CMake  = "cmake"
	Make   = "make"
	Plugin = "plugin"
)

// Source is the user's pass.
type Source struct {
	Kind string `json:"kind"`
	// Paths are the files, or the project's folder.
	Paths []string `json:"paths"`
	// Defines are NAME=VALUE: macros, CMake options or make variables, by kind.
	Defines []string `json:"defines"`
	// Flags go to the compiler.
	Flags []string `json:"flags"`
}

var (
	cxxSuffixes = []string{".cpp", ".cc", ".cxx", ".c++"}
	makefiles   = []string{"GNUmakefile", "makefile", "Makefile"}
)

func suffix(path string) string { return strings.ToLower(filepath.Ext(path)) }

func isCXX(path string) bool {
	return slices.Contains(cxxSuffixes, suffix(path)) || filepath.Ext(path) == ".C"
}

// realPath finds a file that the user named.
func realPath(dir, name string) (string, os.FileInfo, error) {
	info, err := os.Stat(session.Abs(dir, name))
	if err != nil {
		return "", nil, fmt.Errorf("cannot read %s: %w", name, errors.Unwrap(err))
	}
	path, err := session.RealPath(session.Abs(dir, name))
	if err == nil {
		err = oneLine(path)
	}
	return path, info, err
}

// oneLine refuses text that a debugger would take for two commands.
func oneLine(texts ...string) error {
	for _, text := range texts {
		if strings.ContainsAny(text, "\r\n") {
			return fmt.Errorf("%q has a line break, which a debugger cannot be given", text)
		}
	}
	return nil
}

// FindSource tells what the SOURCE arguments are.
func FindSource(dir string, names []string) (Source, error) {
	source := Source{Kind: Files}
	for _, name := range names {
		path, info, err := realPath(dir, name)
		if err != nil {
			return source, err
		}
		switch base := filepath.Base(name); {
		case info.IsDir():
			if source.Kind, err = projectKind(name, path); err != nil {
				return source, err
			}
		case base == "CMakeLists.txt":
			source.Kind, path = CMake, filepath.Dir(path)
		case slices.Contains(makefiles, base):
			source.Kind, path = Make, filepath.Dir(path)
		case suffix(name) == ".so" || strings.Contains(base, ".so."):
			source.Kind = Plugin
		case !isCXX(name):
			return source, fmt.Errorf("%s is not a pass: give C++ files (%s), a CMake or Make project, or a built .so, and the input last", name, strings.Join(cxxSuffixes, ", "))
		}
		if source.Kind != Files && len(names) > 1 {
			return source, fmt.Errorf("%s is a whole pass by itself, so it must be the only SOURCE", name)
		}
		if !slices.Contains(source.Paths, path) {
			source.Paths = append(source.Paths, path)
		}
	}
	return source, nil
}

func projectKind(name, dir string) (string, error) {
	has := func(file string) bool {
		_, err := os.Stat(filepath.Join(dir, file))
		return err == nil
	}
	switch {
	case has("CMakeCache.txt") && !has("CMakeLists.txt"):
		return "", fmt.Errorf("%s is a build folder; give the folder with CMakeLists.txt", name)
	case has("CMakeLists.txt"):
		return CMake, nil
	case slices.ContainsFunc(makefiles, has):
		return Make, nil
	}
	return "", fmt.Errorf("%s has no CMakeLists.txt and no Makefile; name the C++ files instead, as in %s", name, filepath.Join(name, "*.cpp"))
}

// Input is what a pass runs on.
type Input struct {
	Path string
	// NeedsClang says that it is C or C++.
	NeedsClang bool
}

// FindInput tells what the INPUT argument is.
func FindInput(dir, name string) (Input, error) {
	path, info, err := realPath(dir, name)
	if err != nil {
		return Input{}, err
	}
	input := Input{Path: path, NeedsClang: suffix(name) == ".c" || isCXX(name)}
	if !info.Mode().IsRegular() || !input.NeedsClang && suffix(name) != ".ll" && suffix(name) != ".bc" {
		return input, fmt.Errorf("%s is not an input: the last argument is a .ll, .bc, .c or .cpp file", name)
	}
	return input, nil
}
