package source

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tcb-dev/tcb/internal/download"
	"github.com/tcb-dev/tcb/llb"
	"github.com/tcb-dev/tcb/toolchains"
)

// Tests are most of a checkout's files, and no build reads them.
var testFile = regexp.MustCompile(`^((llvm|clang|lldb|libc)/)?(test|unittests)/[^/]+/`)

// Checkout pins the value of --source where that is a folder: llvm-project, or LLVM's folder alone.
// Of llvm-project it takes what LLVM and the projects are built from.
func Checkout(ctx context.Context, dir string, projects []string) (*toolchains.File, Supplier, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, nil, err
	}
	const mark = "lib/Support/CMakeLists.txt"
	if filepath.Base(root) == "llvm" && exists(root, mark) {
		root = filepath.Dir(root)
	}
	parts := []string{"."}
	if exists(root, "llvm", mark) {
		parts = slices.Concat([]string{"llvm"}, neighboursOf(root), projects)
	} else if !exists(root, mark) {
		return nil, nil, fmt.Errorf("%s holds no LLVM source: it has no llvm/%s; give the top folder of llvm-project", dir, mark)
	}
	var names []string
	for _, part := range parts {
		found, err := listFiles(ctx, root, part)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot list the files of %s: %w", dir, err)
		}
		names = append(names, slices.DeleteFunc(found, testFile.MatchString)...)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	supply := Supplier(func(w io.Writer) error { return packCheckout(w, root, names) })
	sum, err := supply.sum()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot pack %s: %w", dir, err)
	}
	return &toolchains.File{Name: "checkout.tar", SHA256: sum, Checkout: root, Major: declaredMajor(root)}, supply, nil
}

// neighboursOf lists the folders beside llvm that this version builds with. In an older checkout, folders of these names are the user's own.
func neighboursOf(root string) (folders []string) {
	content, _ := os.ReadFile(filepath.Join(root, "llvm", "CMakeLists.txt"))
	for folder, sign := range map[string]string{"cmake": "LLVM_COMMON_CMAKE_UTILS", "third-party": "LLVM_THIRD_PARTY_DIR", "libc": "FindLibcCommonUtils"} {
		if bytes.Contains(content, []byte(sign)) {
			folders = append(folders, folder)
		}
	}
	return folders
}

var majorSetting = regexp.MustCompile(`(?i)set\s*\(\s*LLVM_VERSION_MAJOR\s+(\d+)`)

// declaredMajor reads a checkout's major version from its CMake files, or returns 0. Newer versions set it in LLVMVersion.cmake.
func declaredMajor(root string) int {
	for _, name := range []string{"cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt", "CMakeLists.txt"} {
		content, _ := os.ReadFile(filepath.Join(root, name))
		if match := majorSetting.FindSubmatch(content); match != nil {
			major, _ := strconv.Atoi(string(match[1]))
			return major
		}
	}
	return 0
}

func exists(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}

// listFiles lists the files in a folder under root. In a git checkout it leaves out what git ignores, and elsewhere it leaves out build folders.
func listFiles(ctx context.Context, root, dir string) (names []string, err error) {
	full := filepath.Join(root, dir)
	if !exists(full) {
		return nil, nil
	}
	var complaint bytes.Buffer
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	git.Dir, git.Stderr = full, &complaint
	listed, err := git.Output()
	switch inGit := exists(root, ".git") || exists(full, ".git"); {
	case err != nil && inGit:
		return nil, fmt.Errorf("git ls-files failed: %w\n%s", err, bytes.TrimSpace(complaint.Bytes()))
	case len(listed) == 0:
		err := fs.WalkDir(os.DirFS(root), dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && (entry.Name() == ".git" || exists(root, name, "CMakeCache.txt")) {
				return fs.SkipDir
			} else if err == nil && !entry.IsDir() {
				names = append(names, name)
			}
			return err
		})
		return names, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(string(listed), "\x00"), "\x00") {
		found := []string{path.Join(dir, name)}
		// git lists a submodule, or a repository inside its own, as a folder.
		if info, err := os.Lstat(filepath.Join(full, name)); err == nil && info.IsDir() && exists(full, name, ".git") {
			if found, err = listFiles(ctx, root, found[0]); err != nil {
				return nil, err
			}
		}
		names = append(names, found...)
	}
	return names, nil
}

// packCheckout writes a tar that depends on the names, contents and execute bits alone.
func packCheckout(w io.Writer, root string, names []string) error {
	archive := tar.NewWriter(w)
	var total int64
	for _, name := range names {
		file := filepath.Join(root, name)
		header := &tar.Header{Name: "source/" + name, Mode: 0o644, ModTime: time.Unix(llb.Epoch, 0)}
		info, err := os.Lstat(file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			// git still lists a file whose deletion is not committed.
			continue
		case err != nil:
			return err
		case info.Mode().Type() == fs.ModeSymlink:
			header.Typeflag = tar.TypeSymlink
			header.Linkname, err = os.Readlink(file)
		case !info.Mode().IsRegular():
			continue
		case info.Mode()&0o100 != 0:
			header.Mode = 0o755
			fallthrough
		default:
			header.Size = info.Size()
		}
		if total += header.Size; total > download.MaxSize {
			return fmt.Errorf("it is larger than the limit of %d GiB; have git ignore what the build does not need", download.MaxSize>>30)
		}
		if err := errors.Join(err, archive.WriteHeader(header)); err != nil {
			return err
		}
		if header.Size > 0 {
			if err := copyFile(archive, file); err != nil {
				return err
			}
		}
	}
	return archive.Close()
}
