package symbolize

import (
	"archive/zip"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tcb-dev/tcb/internal/buildid"
)

// binary is a file that may hold frames.
type binary struct {
	// path is the real path, and name is the base name of the file or of a link to it.
	path, name, buildID string
	machine             elf.Machine
	size                int64
	// given says that --binary named it.
	given bool
	// A member of an archive has no file until it is unpacked. shown names it, and offset is where the archive has it.
	member *zip.File
	shown  string
	offset uint64
}

func readBinary(name string) (binary, bool) {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return binary{}, false
	}
	real, _ := filepath.EvalSymlinks(name)
	file, err := os.Open(real)
	if err != nil {
		return binary{}, false
	}
	defer file.Close()
	id, err := buildid.Read(file)
	return binary{path: real, shown: real, name: filepath.Base(name), buildID: id.BuildID, machine: id.Machine, size: info.Size()}, err == nil
}

// library holds the binaries of --binary, or else looks for some in the project.
type library struct {
	binaries []binary
	archives []*zip.ReadCloser
	// unpacked is a temporary directory, if there are archives.
	unpacked string
	// project is the directory to search, or empty. byName lists its files once it has been searched.
	project string
	byName  map[string][]string
}

// openLibrary takes ELF files, APKs and zips, and directories of ELF files.
func openLibrary(paths []string, project string) (*library, error) {
	l := &library{}
	if len(paths) == 0 {
		l.project = project
	}
	for _, root := range paths {
		before := len(l.binaries)
		if _, err := os.Stat(root); err != nil {
			return l, fmt.Errorf("cannot read --binary: %w", err)
		}
		add := func(name string, _ fs.DirEntry, _ error) error {
			if b, ok := readBinary(name); ok {
				l.binaries = append(l.binaries, b)
			}
			return nil
		}
		_ = add(root, nil, nil)
		_ = filepath.WalkDir(root+"/", add)
		if len(l.binaries) == before {
			if err := l.addArchive(root); err != nil {
				return l, err
			}
		}
		if len(l.binaries) == before {
			return l, fmt.Errorf("--binary takes an ELF file, or a directory, an APK or a zip that has some, and %s is none of those", root)
		}
	}
	for i := range l.binaries {
		l.binaries[i].given = true
	}
	return l, nil
}

// The notes of an ELF file come right after its headers.
const headSize, maxMemberSize = 1 << 16, 8 << 30

func (l *library) addArchive(path string) (err error) {
	archive, notZip := zip.OpenReader(path)
	if notZip != nil {
		return nil
	}
	l.archives = append(l.archives, archive)
	if l.unpacked == "" {
		if l.unpacked, err = os.MkdirTemp("", "tcb-symbols"); err != nil {
			return err
		}
		if l.unpacked, err = filepath.EvalSymlinks(l.unpacked); err != nil {
			return err
		}
	}
	for _, member := range archive.File {
		// The Android Gradle plugin adds these suffixes in an archive of symbols.
		name := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(member.Name), ".dbg"), ".sym")
		content, err := member.Open()
		if err != nil {
			continue
		}
		head, _ := io.ReadAll(io.LimitReader(content, headSize))
		offset, _ := member.DataOffset()
		if id, err := buildid.Read(bytes.NewReader(head)); err == nil {
			l.binaries = append(l.binaries, binary{
				path: fmt.Sprintf("%s/%d", l.unpacked, len(l.binaries)), shown: path + "!" + member.Name, name: name,
				buildID: id.BuildID, machine: id.Machine, size: int64(member.UncompressedSize64), member: member, offset: uint64(offset),
			})
		}
		content.Close()
	}
	return nil
}

// unpack gives a member of an archive its file.
func (b binary) unpack() error {
	if _, missing := os.Stat(b.path); b.member == nil || missing == nil {
		return nil
	}
	if b.member.UncompressedSize64 > maxMemberSize {
		return fmt.Errorf("%s is larger than the limit of %d GiB", b.shown, maxMemberSize>>30)
	}
	content, err := b.member.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.Create(b.path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("cannot unpack %s: %w", b.shown, err)
	}
	return nil
}

func (l *library) close() {
	for _, archive := range l.archives {
		archive.Close()
	}
	if l.unpacked != "" {
		_ = os.RemoveAll(l.unpacked)
	}
}

// maxSearched keeps the search short in a directory such as a home.
const maxSearched = 300_000

// search adds the project's binaries of a name. For a library in an APK, whose name the dump lacks, it adds all libraries.
func (l *library) search(module moduleKey) {
	if l.project == "" {
		return
	}
	if l.byName == nil {
		l.byName = map[string][]string{}
		seen := 0
		_ = filepath.WalkDir(l.project, func(path string, entry fs.DirEntry, err error) error {
			switch seen++; {
			case seen > maxSearched:
				return filepath.SkipAll
			case err != nil:
			// Gradle keeps CMake's output in .cxx.
			case entry.IsDir() && path != l.project && entry.Name() != ".cxx" && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
				return filepath.SkipDir
			case !entry.IsDir():
				l.byName[entry.Name()] = append(l.byName[entry.Name()], path)
			}
			return nil
		})
	}
	for name, paths := range l.byName {
		if name != module.name && (!module.isAPK() || !strings.HasSuffix(name, ".so")) {
			continue
		}
		for _, path := range paths {
			// A session sees no more than the project.
			if b, ok := readBinary(path); ok && strings.HasPrefix(b.path, l.project+"/") {
				l.binaries = append(l.binaries, b)
			}
		}
		delete(l.byName, name)
	}
}
