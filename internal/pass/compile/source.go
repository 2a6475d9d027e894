package compile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/debugger"
	"github.com/tcb-dev/tcb/internal/session"
)

// Kind is a kind of source.
type Kind string

// The kinds of source. None is for LLVM's own passes.
const (
	None   Kind = ""
	Files  Kind = "files"
	CMake  Kind = "cmake"
	Make   Kind = "make"
	Plugin Kind = "plugin"
)

// Source is the user's pass.
type Source struct {
	Kind Kind
	// Paths are the files, or the project's directory.
	Paths []string
	// Defines are NAME=VALUE: macros, CMake options or make variables, by kind.
	Defines []string
	// Flags go to every call of the C++ compiler.
	Flags []string
}

func (s Source) userFlags() []string {
	flags := slices.Clone(s.Flags)
	for _, define := range s.Defines {
		if s.Kind == Files {
			flags = append(flags, "-D"+define)
		}
	}
	return flags
}

var (
	makefiles   = []string{"GNUmakefile", "makefile", "Makefile"}
	libraryName = regexp.MustCompile(`(?i)\.so(\.\d+)*$`)
)

// FindFile returns the absolute path of a file that the user named. A link keeps its own name, as it does for a compiler.
func FindFile(dir, name string) (string, os.FileInfo, error) {
	path := session.Abs(dir, name)
	info, err := os.Stat(path)
	if err != nil {
		return "", nil, fmt.Errorf("cannot read %s: %w", Nearby(dir, path), errors.Unwrap(err))
	}
	if info.IsDir() {
		path, err = filepath.EvalSymlinks(path)
	}
	return path, info, errors.Join(err, debugger.OneLine(path))
}

// FindSource tells what the SOURCE arguments are.
func FindSource(dir string, names []string) (source Source, err error) {
	for _, name := range names {
		path, info, err := FindFile(dir, name)
		if err != nil {
			return source, err
		}
		name = Nearby(dir, path)
		switch base := filepath.Base(path); {
		case info.IsDir():
			if source.Kind, err = projectKind(name, path); err != nil {
				return source, err
			}
		case base == "CMakeLists.txt":
			source.Kind, path = CMake, filepath.Dir(path)
		case slices.Contains(makefiles, base):
			source.Kind, path = Make, filepath.Dir(path)
		case IsCXX(path) && info.Mode().IsRegular():
			source.Kind = Files
		case libraryName.MatchString(base) || strings.Contains(base, ".so."):
			source.Kind = Plugin
		default:
			return source, fmt.Errorf("%s is not a pass: give C++ files (%s), a CMake or Make project, or a built .so, and the input last", name, strings.Join(CXXSuffixes, ", "))
		}
		if source.Kind != Files && len(names) > 1 {
			return source, fmt.Errorf("%s is a whole pass by itself, so it must be the only SOURCE; to load another plugin first, use --load", name)
		}
		if !slices.Contains(source.Paths, path) {
			source.Paths = append(source.Paths, path)
		}
	}
	return source, nil
}

func projectKind(name, dir string) (Kind, error) {
	has := func(file string) bool {
		_, err := os.Stat(filepath.Join(dir, file))
		return err == nil
	}
	switch {
	case has("CMakeCache.txt") && !has("CMakeLists.txt"):
		return None, fmt.Errorf("%s is a build folder; give the folder with CMakeLists.txt", name)
	case has("CMakeLists.txt"):
		return CMake, nil
	case slices.ContainsFunc(makefiles, has):
		return Make, nil
	}
	return None, fmt.Errorf("%s has no CMakeLists.txt and no Makefile; name the C++ files instead, as in %s", name, filepath.Join(name, "*.cpp"))
}
