package scaffold

import (
	"cmp"
	"debug/elf"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/tcb-dev/tcb/internal/project"
	"github.com/tcb-dev/tcb/toolchains"
)

// maxEntries limits how many files of a project are examined.
const maxEntries = 20_000

// survey is what a project seems to be. Its paths are relative.
type survey struct {
	// Source and Input are the pass's.
	Source []string
	Input  string
	LLVM   int
	// Packaged says that Debian has that LLVM.
	Packaged bool

	Android        bool
	Build, Package string
	// Program and Libraries were built for a device.
	Program   string
	Libraries []string
}

var (
	registersPass  = regexp.MustCompile(`RegisterPass\s*<|RegisterStandardPasses|llvmGetPassPluginInfo`)
	usesLLVM       = regexp.MustCompile(`(?i)find_package\s*\(\s*LLVM\b(?:\s+(\d+))?|llvm-config(?:-(\d+))?`)
	usesNDK        = regexp.MustCompile(`ANDROID_NDK|ANDROID_ABI|android\.toolchain\.cmake|-linux-android|\bNDK\b|com\.android\.application`)
	applicationID  = regexp.MustCompile(`applicationId\s*=?\s*["']([A-Za-z][\w.]*)["']`)
	buildFileNames = []string{"cmakelists.txt", "cmakepresets.json", "makefile", "gnumakefile", "build.gradle", "build.gradle.kts", "android.mk"}
)

// files holds a project's files by their likely role, as paths relative to dir. The shallowest come first.
type files struct {
	dir                             string
	builds, passes, ir, c, binaries []string
}

func listFiles(dir string) files {
	f := files{dir: dir}
	seen := 0
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		path, _ = filepath.Rel(dir, path)
		seen++
		if seen > maxEntries {
			return fs.SkipAll
		}
		if err != nil {
			return nil
		}
		switch name := strings.ToLower(entry.Name()); {
		case entry.IsDir() && (path != "." && name[0] == '.' || name == "cmakefiles" || name == "node_modules"):
			return fs.SkipDir
		case !entry.Type().IsRegular():
		case slices.Contains(buildFileNames, name):
			f.builds = append(f.builds, path)
		case slices.Contains([]string{".cpp", ".cc", ".cxx"}, filepath.Ext(name)) && registersPass.Match(f.read(path)):
			f.passes = append(f.passes, path)
		case filepath.Ext(name) == ".ll" || filepath.Ext(name) == ".bc":
			f.ir = append(f.ir, path)
		case filepath.Ext(name) == ".c":
			f.c = append(f.c, path)
		case filepath.Ext(name) == "" || filepath.Ext(name) == ".so":
			f.binaries = append(f.binaries, path)
		}
		return nil
	})
	for _, list := range [][]string{f.builds, f.passes, f.ir, f.c, f.binaries} {
		slices.SortStableFunc(list, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	}
	return f
}

// read returns nothing for a file that is unreadable, or too large to be a build file or a pass.
func (f files) read(path string) []byte {
	text, _ := project.ReadBytes(filepath.Join(f.dir, path))
	return text
}

func look(dir string) (s survey) {
	f := listFiles(dir)
	s.lookForPass(f)
	s.lookForAndroid(f)
	return s
}

func (s *survey) lookForPass(f files) {
	s.LLVM = 14
	if len(f.passes) > 0 {
		s.Source = f.passes[:1]
		if !slices.ContainsFunc(f.passes, func(path string) bool { return !strings.Contains(string(f.read(path)), "llvmGetPassPluginInfo") }) {
			s.LLVM = 19
		}
		for _, path := range f.builds {
			if match := usesLLVM.FindSubmatch(f.read(path)); match != nil {
				major, _ := strconv.Atoi(string(match[1]) + string(match[2]))
				if _, known := toolchains.Find(major); known {
					s.LLVM = major
				}
				s.Source = []string{filepath.Dir(path)}
				break
			}
		}
		s.Input = cmp.Or(slices.Concat(f.ir, f.c)...)
	}
	release, _ := toolchains.Find(s.LLVM)
	s.Packaged = release.Packaged
}

func (s *survey) lookForAndroid(f files) {
	for _, path := range f.builds {
		text := f.read(path)
		s.Android = s.Android || usesNDK.Match(text) || strings.EqualFold(filepath.Base(path), "Android.mk")
		if match := applicationID.FindSubmatch(text); match != nil {
			s.Android, s.Package = true, cmp.Or(s.Package, string(match[1]))
		}
	}
	var libraries []string
	for _, path := range f.binaries {
		if forAndroid(filepath.Join(f.dir, path)) {
			s.Android = true
			if filepath.Ext(path) == "" {
				s.Program = cmp.Or(s.Program, path)
			} else {
				libraries = append(libraries, path)
			}
		}
	}
	s.Libraries = slices.DeleteFunc(libraries, func(path string) bool { return filepath.Dir(path) != filepath.Dir(s.Program) })
	exists := func(path string) bool {
		_, err := os.Stat(filepath.Join(f.dir, path))
		return err == nil
	}
	if s.Package != "" && exists("gradlew") {
		s.Build = "./gradlew installDebug"
		return
	}
	for dir := filepath.Dir(cmp.Or(s.Program, "build/program")); dir != "."; dir = filepath.Dir(dir) {
		if exists(dir + "/CMakeCache.txt") {
			s.Build = "cmake --build " + shellescape.Quote(dir)
			return
		}
	}
	if exists("Makefile") {
		s.Build = "make"
	}
}

// forAndroid reports whether the NDK linked a file.
func forAndroid(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return file.Section(".note.android.ident") != nil
}
