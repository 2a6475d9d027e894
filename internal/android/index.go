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
)

// maxEntries bounds the search of one directory, which could be a whole home directory.
const maxEntries = 500_000

// binaryFile is an ELF file on the host.
type binaryFile struct {
	// path is the real path, and name is the base name of the file or of a link to it.
	path, name string
	buildid.Identity
}

// fileIndex lists the user's files.
type fileIndex struct {
	binaries []binaryFile
	// byName holds the paths of all files, by base name.
	byName map[string][]string
	// tooLarge lists the directories that were searched only in part.
	tooLarge []string
}

var binaryName = regexp.MustCompile(`^[^.]+$|\.(so(\.[\d.]+)?|debug|dbg|sym|elf|out|unstripped)$`)

// indexFiles lists the files in some directories, given by their real paths. It skips what it cannot read.
func indexFiles(roots []string) *fileIndex {
	p := &fileIndex{byName: map[string][]string{}}
	seen := map[string]bool{}
	for _, root := range roots {
		left := maxEntries
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			left--
			switch {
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

func (p *fileIndex) add(path string, entry fs.DirEntry, named bool) {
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
		path, err = filepath.EvalSymlinks(path)
	}
	if err == nil {
		p.binaries = append(p.binaries, binaryFile{path, name, id})
	}
}

// How useful a file is to a debugger, from worst to best.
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
func (p *fileIndex) best(fits func(binaryFile) bool) (binaryFile, bool) {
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
