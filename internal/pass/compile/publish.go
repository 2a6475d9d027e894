package compile

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/memo"
	"github.com/tcb-dev/tcb/internal/session"
)

// EntryPoint is the function by which opt finds a plugin's passes for the new pass manager.
const EntryPoint = "llvmGetPassPluginInfo"

// Library is a built shared library.
type Library struct {
	// Path is in the session, and is never reused for other content. Name is its file name, after a directory if another has the same.
	Path, Name string
	SHA256     string
	// Built is where the build system put it. It is empty for a library that tcb did not build.
	Built string
}

// publish copies those of some files that are shared libraries to a directory of their own, where a later build cannot
// disturb them and where they find each other. trace may be nil.
func publish(view memo.View, paths []string, trace *memo.Trace) ([]Library, error) {
	var libraries []Library
	var contents [][]byte
	count := map[string]int{}
	for _, path := range paths {
		content, err := view.ReadFile(path, nil)
		if err != nil || view.IsLink(path) {
			continue
		}
		file, err := elf.NewFile(bytes.NewReader(content))
		if err != nil || file.Type != elf.ET_DYN || file.Section(".interp") != nil {
			continue
		}
		name := filepath.Base(path)
		// The loader asks for a versioned library by its soname.
		if soname, _ := file.DynString(elf.DT_SONAME); len(soname) == 1 && strings.HasPrefix(name, soname[0]+".") {
			name = soname[0]
		}
		library := Library{Path: path, Built: path, Name: name, SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
		// A build may copy its library to a second place.
		if !slices.ContainsFunc(libraries, func(other Library) bool { return other.Name == name && other.SHA256 == library.SHA256 }) {
			libraries, contents = append(libraries, library), append(contents, content)
			count[name]++
		}
	}
	dir := session.Work + "/plugins/" + memo.Digest(libraries)[:8]
	built := slices.Clone(libraries)
	for i := range libraries {
		library := &libraries[i]
		if count[library.Name] > 1 {
			library.Name = distinctDir(built, i) + "/" + library.Name
		}
		library.Path = dir + "/" + library.Name
		if err := view.WriteFile(library.Path, contents[i], 0o755); err != nil {
			return nil, err
		}
		if trace != nil {
			trace.Wrote(library.Path)
		}
	}
	return libraries, nil
}

// LinkBack makes the libraries reachable where they were built, for a project's tests, and returns the build directory.
// A build that was not repeated has left no libraries there.
func LinkBack(view memo.View, libraries []Library) (string, error) {
	root, dir, err := view.Root(buildDir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	for _, library := range libraries {
		if rest, ok := strings.CutPrefix(library.Built, buildDir+"/"); ok {
			name := filepath.Join(dir, rest)
			if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.RemoveAll(name), root.Symlink(library.Path, name)); err != nil {
				return "", err
			}
		}
	}
	return buildDir, nil
}

// distinctDir names a library's directory by what sets it apart from those of its namesakes.
func distinctDir(libraries []Library, index int) string {
	own := libraries[index]
	common := filepath.Dir(own.Path)
	for _, other := range libraries {
		if other.Name == own.Name {
			common = commonDir(common, filepath.Dir(other.Path))
		}
	}
	if common == filepath.Dir(own.Path) {
		return filepath.Base(common)
	}
	return strings.ReplaceAll(strings.TrimPrefix(filepath.Dir(own.Path)[len(common):], "/"), "/", "-")
}

func commonDir(dir, path string) string {
	for !session.Within(path, dir) {
		dir = filepath.Dir(dir)
	}
	return dir
}

func definesEntry(view memo.View, object string) bool {
	content, _ := view.ReadFile(object, nil)
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return false
	}
	symbols, _ := file.Symbols()
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == EntryPoint && s.Section != elf.SHN_UNDEF })
}
