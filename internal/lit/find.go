package lit

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/memo"
)

// found is where lit is to look for tests.
type found struct {
	// Sites are the directories in which CMake has configured a suite, and Suites those of the user's that have a lit configuration.
	Sites, Suites []string
	// Files have RUN lines, and are in none of the Suites.
	Files []string
}

var (
	siteNames   = []string{"lit.site.cfg.py", "lit.site.cfg"}
	configNames = append([]string{"lit.cfg.py", "lit.cfg"}, siteNames...)
	// testSuffixes keep documents that quote a RUN line from being taken for tests. A file that the user names may have any suffix.
	testSuffixes = []string{".ll", ".mir", ".c", ".cc", ".cpp", ".cxx", ".m", ".s", ".test"}
)

func holds(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// find looks for suites and tests in some paths, and for a suite around each, as far up as the session can see.
func find(paths []string, visible func(dir string) bool) (f found, err error) {
	for _, path := range paths {
		dir := path
		for visible(dir) && dir != "/" && !holds(dir, configNames...) {
			dir = filepath.Dir(dir)
		}
		if visible(dir) && holds(dir, configNames...) {
			f.Suites = append(f.Suites, dir)
		} else if err := f.walk(path); err != nil {
			return f, err
		}
	}
	slices.Sort(f.Suites)
	slices.Sort(f.Files)
	return found{Suites: slices.Compact(f.Suites), Files: slices.Compact(f.Files)}, nil
}

func (f *found) walk(top string) error {
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		switch {
		case !entry.IsDir():
			if (path == top || !hidden && slices.Contains(testSuffixes, filepath.Ext(path))) && IsTest(path) {
				f.Files = append(f.Files, path)
			}
		case path == top:
		case hidden || entry.Name() == "Inputs" || entry.Name() == "Output" || holds(path, "CMakeCache.txt"):
			return fs.SkipDir
		case holds(path, configNames...):
			f.Suites = append(f.Suites, path)
			return fs.SkipDir
		}
		return nil
	})
}

// findSites lists the directories under a session's build directory that have a configured suite.
func findSites(view memo.View, buildDir string) (sites []string, err error) {
	root, top, err := view.Root(buildDir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains(siteNames, entry.Name()) {
			sites = append(sites, buildDir+strings.TrimPrefix(filepath.Dir(path), top))
		} else if os.IsNotExist(err) {
			return nil
		}
		return err
	})
	slices.Sort(sites)
	return slices.Compact(sites), err
}
