package android

import (
	"debug/elf"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/buildid"
	"github.com/tcb-dev/tcb/internal/session"
)

// maxEntries bounds the search of one folder, which may be a home folder.
const maxEntries = 500_000

// binaryFile is an ELF file on the host.
type binaryFile struct {
	// path has no link in it, and name is what the file or a link to it is called.
	path, name string
	buildid.Identity
}

// project is the user's files.
type project struct {
	binaries []binaryFile
	// byName holds the paths of all files, by their last part.
	byName map[string][]string
	// tooLarge lists the folders that were searched only in part.
	tooLarge []string
}

var binaryName = regexp.MustCompile(`^[^.]+$|\.(so(\.[\d.]+)?|debug|dbg|sym|elf|out|unstripped)$`)

// searchProject lists the files in some folders, given by their real paths. It passes over what it cannot read.
func searchProject(roots []string) *project {
	p := &project{byName: map[string][]string{}}
	seen := map[string]bool{}
	for _, root := range roots {
		left := maxEntries
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch left--; {
			case left < 0:
				p.tooLarge = append(p.tooLarge, root)
				return fs.SkipAll
			case err != nil:
			case !entry.IsDir():
				p.add(path, entry, path == root)
			case seen[path] || entry.Name() == ".git" || entry.Name() == "node_modules":
				return fs.SkipDir
			default:
				seen[path] = true
			}
			return nil
		})
	}
	return p
}

func (p *project) add(path string, entry fs.DirEntry, named bool) {
	name := entry.Name()
	p.byName[name] = append(p.byName[name], path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || !named && info.Mode()&0o100 == 0 && !binaryName.MatchString(name) {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	id, err := buildid.Read(file)
	if err == nil && entry.Type()&fs.ModeSymlink != 0 {
		path, err = session.RealPath(path)
	}
	if err == nil {
		p.binaries = append(p.binaries, binaryFile{path, name, id})
	}
}

// What a file offers a debugger, worst first.
const (
	stripped = iota
	symbolTable
	debugInfo
)

func (b binaryFile) quality() int {
	file, err := elf.Open(b.path)
	if err != nil {
		return stripped
	}
	defer file.Close()
	switch {
	case file.Section(".debug_info") != nil:
		return debugInfo
	case file.Section(".symtab") != nil:
		return symbolTable
	}
	return stripped
}

func (b binaryFile) isLibrary() bool { return strings.Contains(b.name, ".so") }

// best returns, of the binaries that fit, the one with the most symbols.
func (p *project) best(fits func(binaryFile) bool) (binaryFile, bool) {
	var found []binaryFile
	for _, b := range p.binaries {
		if fits(b) {
			found = append(found, b)
		}
	}
	if len(found) == 0 {
		return binaryFile{}, false
	}
	return slices.MaxFunc(found, func(a, b binaryFile) int { return a.quality() - b.quality() }), true
}
