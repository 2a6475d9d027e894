package source

import (
	"archive/tar"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/internal/abi"
	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/toolchains"
)

// A prefix may be /usr or a conda environment, so only LLVM's own files are taken.
var (
	prefixTools   = slices.Concat(toolchains.CoreTools, toolchains.EverydayTools, []string{"clang", "clang++"})
	prefixFolders = []string{"include/llvm", "include/llvm-c", "lib/cmake/llvm", "lib/libLLVM*"}
	// clangFolders hold its built-in headers, its runtimes, and what its plugins are built with.
	clangFolders    = []string{"lib/clang/*/include", "lib/clang/*/lib", "lib/clang/*/share", "include/clang", "include/clang-c", "lib/cmake/clang"}
	majorDefinition = regexp.MustCompile(`#define LLVM_VERSION_MAJOR (\d+)`)
	// glibc is not packed, since the image has its own.
	glibc = regexp.MustCompile(`^(ld-linux.*|lib(c|m|dl|rt|pthread|util|resolv)\.so\.\d+)$`)
)

// packing maps each name in the archive to the file that gives its content.
type packing map[string]string

// Prefix pins the value of --prefix: an installed LLVM, packed so that the same files give the same digest.
func Prefix(dir string) (*toolchains.File, Supplier, error) {
	for _, needed := range []string{"bin/opt", "bin/llvm-config", "include/llvm/Pass.h"} {
		if _, err := os.Stat(filepath.Join(dir, needed)); err != nil {
			return nil, nil, fmt.Errorf("%s is not an installed LLVM with its headers: it has no %s; give the folder that `llvm-config --prefix` prints", dir, needed)
		}
	}
	files := packing{}
	for _, tool := range prefixTools {
		if err := files.addProgram(dir, "bin/"+tool); err != nil {
			return nil, nil, err
		}
	}
	file := &toolchains.File{Name: "prefix.tar", HasClang: files["bin/clang"] != ""}
	config, _ := os.ReadFile(filepath.Join(dir, "include/llvm/Config/llvm-config.h"))
	if match := majorDefinition.FindSubmatch(config); match != nil {
		file.Major, _ = strconv.Atoi(string(match[1]))
	}
	folders := prefixFolders
	if file.HasClang {
		folders = slices.Concat(folders, clangFolders)
		// Without this, clang++ would be the image's clang 16, whose IR an older opt cannot read.
		files["bin/clang++"] = cmp.Or(files["bin/clang++"], files["bin/clang"])
	}
	for _, pattern := range folders {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range matches {
			if err := files.addTree(dir, name); err != nil {
				return nil, nil, err
			}
		}
	}
	sum, err := Supplier(files.write).sum()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot pack %s: %w", dir, err)
	}
	file.SHA256 = sum
	return file, files.write, nil
}

// addProgram adds a program, if it is there, with the libraries that it loads.
func (p packing) addProgram(dir, name string) error {
	path := filepath.Join(dir, name)
	if !exists(path) {
		// conda keeps the tools for tests here.
		path = filepath.Join(dir, "libexec/llvm", filepath.Base(name))
	}
	if !exists(path) {
		return nil
	}
	process, err := abi.Load(abi.Host{}, path)
	if err != nil {
		return fmt.Errorf("cannot pack %s: %w", dir, err)
	}
	if len(process.Missing) > 0 {
		return fmt.Errorf("cannot pack %s: %s needs %s, which is not found; set LD_LIBRARY_PATH as you do to run it", dir, name, process.Missing[0].Name)
	}
	p[name] = process.Objects[0].Path
	for _, object := range process.Objects {
		for _, needed := range object.Needed {
			if !glibc.MatchString(filepath.Base(needed)) {
				p["lib/"+filepath.Base(needed)] = process.Library(needed).Path
			}
		}
	}
	return nil
}

func (p packing) addTree(dir, name string) error {
	return fs.WalkDir(os.DirFS(dir), name, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		// A broken link, or a link to a folder, has no content to pack.
		if path, err := filepath.EvalSymlinks(filepath.Join(dir, name)); err == nil {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				p[name], err = filepath.Abs(path)
				return err
			}
		}
		return nil
	})
}

func (p packing) write(w io.Writer) error {
	archive := tar.NewWriter(w)
	names := slices.Sorted(maps.Keys(p))
	// With a shared LLVM, the image replaces each static library by a reference to it.
	shared := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "lib/libLLVM-") || name == "lib/libLLVM.so" })
	packedAs := map[string]string{}
	var total int64
	for _, name := range names {
		info, err := os.Stat(p[name])
		if err != nil {
			return err
		}
		header := &tar.Header{Name: name, Mode: 0o644}
		if strings.HasPrefix(name, "bin/") {
			header.Mode = 0o755
		}
		if first, ok := packedAs[p[name]]; ok {
			header.Typeflag = tar.TypeSymlink
			header.Linkname, _ = filepath.Rel(filepath.Dir(name), first)
		} else if !shared || !strings.HasSuffix(name, ".a") {
			header.Size, packedAs[p[name]] = info.Size(), name
		}
		if total += header.Size; total > download.MaxSize {
			return fmt.Errorf("its LLVM is larger than the limit of %d GiB; install it with a shared libLLVM, or build it with --source", download.MaxSize>>30)
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if header.Size > 0 {
			if err := copyFile(archive, p[name]); err != nil {
				return err
			}
		}
	}
	return archive.Close()
}
