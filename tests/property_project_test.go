//go:build engine && linux

package tests

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

type buildKind string

const (
	looseFiles   buildKind = "files"
	cmakeProject buildKind = "cmake"
	makeProject  buildKind = "make"
)

// randomProject is a copy of testdata/random that a test changes. Each of its source files reports its name and the
// numbers that it was compiled with, and the pass prints those reports.
type randomProject struct {
	runner
	kind   buildKind
	random *rand.Rand
	// files holds what a clean checkout has, by path, and history each earlier state of a file.
	files   map[string]string
	history []fileState
	// libraries are builds of vendor/libvendor.a with different numbers.
	libraries []string
	// flag and option are the values of --cxxflag=-DFLAG and -D OPTION. Zero leaves one out.
	flag, option   int
	savesDuringRun int
}

type fileState struct {
	path, content string
	date          time.Time
}

const (
	libraryPath = "vendor/libvendor.a"
	partSource  = "#include \"report.h\"\nstatic int Done = REPORT(100);\n"
)

// editable matches the number in a file that an edit replaces. It has three digits, so an edit keeps the file's size.
var editable = regexp.MustCompile(`\b\d{3}\b`)

func newRandomProject(t *testing.T, kind buildKind, random *rand.Rand) *randomProject {
	t.Helper()
	p := &randomProject{runner: withPrintPass(t), kind: kind, random: random, files: map[string]string{}}
	template := runner{T: t, dir: "testdata/random"}
	paths := []string{"common/linked.h", "project/pass.cpp", "project/report.h", "project/second/nested.h"}
	switch kind {
	case cmakeProject:
		paths = append(paths, "project/CMakeLists.txt")
	case makeProject:
		paths = append(paths, "project/Makefile", "project/generated.txt")
	}
	for _, path := range paths {
		p.save(path, template.read(path))
	}
	p.save("two.ll", p.read("two.ll"))
	p.save("project/first/README", "Headers here come before those in second.\n")
	p.save("project/part1.cpp", partSource)
	p.save("project/part2.cpp", partSource)
	must(t, os.Symlink("../common", p.dir+"/project/linked"))

	scratch := runner{T: t, dir: t.TempDir()}
	for number := range 4 {
		scratch.write("vendor.c", fmt.Sprintf("int vendor(void) { return %d; }\n", number))
		scratch.run("sh", "-ec", "gcc -fPIC -c vendor.c; ar rc vendor.a vendor.o").want(0)
		p.libraries = append(p.libraries, scratch.read("vendor.a"))
	}
	p.save(libraryPath, p.libraries[0])
	return p
}

// arguments are those of the tcb command that runs the pass.
func (p *randomProject) arguments() []string {
	arguments := []string{"pass", "run", "project", "two.ll"}
	if p.kind == looseFiles {
		arguments = slices.Concat([]string{"pass", "run"}, p.matching(`\.cpp$`), []string{"two.ll"})
		for _, flag := range strings.Fields(looseFlags) {
			arguments = append(arguments, "--cxxflag="+flag)
		}
	}
	if p.flag != 0 {
		arguments = append(arguments, fmt.Sprintf("--cxxflag=-DFLAG=%d", p.flag))
	}
	if p.option != 0 {
		arguments = append(arguments, fmt.Sprintf("-DOPTION=%d", p.option))
	}
	return arguments
}

const looseFlags = "-Iproject/first -Iproject/second -Iproject/linked -Lvendor -lvendor"

// plainCommand is the shell line with which a user would build the project without tcb.
func (p *randomProject) plainCommand() string {
	flags, option := "$BASE_FLAGS", ""
	if p.flag != 0 {
		flags += fmt.Sprintf(" -DFLAG=%d", p.flag)
	}
	if p.option != 0 {
		option = fmt.Sprintf("-DOPTION=%d", p.option)
	}
	switch p.kind {
	case cmakeProject:
		return fmt.Sprintf(`CXXFLAGS="%s" cmake -G Ninja -DCMAKE_CXX_COMPILER_FORCED=ON -S project -B build %s >/tmp/log; ninja -C build`, flags, option)
	case makeProject:
		return fmt.Sprintf(`CXXFLAGS="%s" make -C project %s`, flags, strings.TrimPrefix(option, "-D"))
	default:
		return fmt.Sprintf("$CXX %s %s -shared project/*.cpp %s -o plugin.so", flags, option, looseFlags)
	}
}

// export writes a clean copy of the project.
func (p *randomProject) export(dir string) {
	p.Helper()
	must(p.T, os.RemoveAll(dir))
	for path, content := range p.files {
		runner{T: p.T, dir: dir}.write(path, content)
	}
	must(p.T, os.Symlink("../common", dir+"/project/linked"))
}

func (p *randomProject) matching(pattern string) []string {
	wanted := regexp.MustCompile(pattern)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.files)), func(path string) bool { return !wanted.MatchString(path) })
}

func (p *randomProject) pick(pattern string) string {
	paths := p.matching(pattern)
	return paths[p.random.IntN(len(paths))]
}

func (p *randomProject) state(path string) fileState {
	p.Helper()
	info, err := os.Stat(filepath.Join(p.dir, path))
	must(p.T, err)
	return fileState{path, p.files[path], info.ModTime()}
}

// save writes a file either in place or by renaming a new file, as editors differ.
func (p *randomProject) save(path, content string) {
	p.Helper()
	if _, exists := p.files[path]; exists {
		p.history = append(p.history, p.state(path))
	}
	p.files[path] = content
	if p.random.IntN(2) == 0 {
		p.write(path, content)
		return
	}
	must(p.T, os.MkdirAll(filepath.Dir(filepath.Join(p.dir, path)), 0o755))
	p.write("draft", content)
	must(p.T, os.Rename(p.dir+"/draft", filepath.Join(p.dir, path)))
}

// restore saves a file with a given date.
func (p *randomProject) restore(old fileState) {
	p.Helper()
	p.save(old.path, old.content)
	must(p.T, os.Chtimes(filepath.Join(p.dir, old.path), old.date, old.date))
}

func (p *randomProject) remove(path string) {
	p.Helper()
	delete(p.files, path)
	must(p.T, os.Remove(filepath.Join(p.dir, path)))
}

// edited is a file's content with another number.
func (p *randomProject) edited(path string) string {
	for {
		if content := editable.ReplaceAllString(p.files[path], strconv.Itoa(100+p.random.IntN(900))); content != p.files[path] {
			return content
		}
	}
}

// unusedPart is a free name for a source. There are few names, so a deleted file's name soon returns.
func (p *randomProject) unusedPart() string {
	for {
		if path := fmt.Sprintf("project/part%d.cpp", p.random.IntN(6)); p.files[path] == "" {
			return path
		}
	}
}

// another is a number from 0 to 3 that differs from the given one.
func (p *randomProject) another(number int) int { return (number + 1 + p.random.IntN(3)) % 4 }
