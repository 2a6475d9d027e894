package lit

import (
	"os"
	"reflect"
	"testing"
	"testing/fstest"

	"github.com/tcb-dev/tcb/internal/session"
)

func TestFind(t *testing.T) {
	dir, test := t.TempDir(), &fstest.MapFile{Data: []byte("; RUN: opt\n")}
	err := os.CopyFS(dir, fstest.MapFS{
		"a.ll": test, "notes.md": test, "Inputs/b.ll": test, ".git/c.ll": test, "build/CMakeCache.txt": {}, "build/lit.site.cfg.py": {},
		"own/lit.cfg.py": {}, "own/deep/d.ll": test, "input.ll": {}, "wide.ll": {Data: []byte("\xff\xfeR\x00U\x00N\x00:\x00")},
	})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]found{
		"":               {Suites: []string{dir + "/own"}, Files: []string{dir + "/a.ll", dir + "/wide.ll"}},
		"/own/deep/d.ll": {Suites: []string{dir + "/own"}},
		"/notes.md":      {Files: []string{dir + "/notes.md"}},
		"/input.ll":      {},
	} {
		got, err := find([]string{dir + path}, func(other string) bool { return session.Within(other, dir) })
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v", path, got, err)
		}
	}
}
