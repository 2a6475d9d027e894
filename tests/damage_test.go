//go:build engine

package tests

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// TestDamagedWorkFolder halves each kind of file in tcb's work folder, and then empties them all, as a power cut may.
func TestDamagedWorkFolder(t *testing.T) {
	t.Parallel()
	cache := t.TempDir()
	r := withPrintPass(t, "TCB_CACHE_DIR="+cache)
	number := 1
	r.write("value.cpp", returning("1"))
	check := func(t *testing.T, command ...string) {
		t.Helper()
		runner{t, r.dir, r.env}.tcb(append(command, "print.cpp", "value.cpp", "two.ll")...).want(0, fmt.Sprintf("VALUE=%d\n", number))
	}
	debug := []string{"pass", "debug", "--batch", "-x", "continue"}
	check(t, debug...)

	extensions := map[string]bool{}
	for path := range workFiles(t, cache) {
		extensions[filepath.Ext(path)] = true
	}
	if !extensions[".so"] {
		t.Fatalf("the work folder has no plugin, only %v", extensions)
	}
	damage := func(name, extension string, percent int64) {
		passed := t.Run(name, func(t *testing.T) {
			for path, size := range workFiles(t, cache) {
				if extension == "*" || filepath.Ext(path) == extension {
					must(t, os.Chmod(path, 0o755))
					must(t, os.Truncate(path, size*percent/100))
				}
			}
			check(t, "pass", "run")
			// An edit brings the files into use that an unchanged run does not read.
			number++
			r.write("value.cpp", returning(fmt.Sprint(number)))
			check(t, debug...)
		})
		if !passed {
			must(t, os.RemoveAll(cache+"/tcb"))
			check(t, debug...)
		}
	}
	for _, extension := range slices.Sorted(maps.Keys(extensions)) {
		damage("halve *"+extension, extension, 50)
	}
	damage("empty all", "*", 0)
}

// TestDamagedProjectBuild empties all that tcb keeps of a project's build.
func TestDamagedProjectBuild(t *testing.T) {
	t.Parallel()
	cache := t.TempDir()
	r := withPrintPass(t, "TCB_CACHE_DIR="+cache)
	r.write("value.cpp", returning("1"))
	r.tcb("pass", "run", "print.cpp", "value.cpp", "two.ll").want(0)
	for _, kind := range []string{"cmake", "make"} {
		project, _, _ := editedProject(t, kind)
		project = project.with(r.env...)
		before := workFiles(t, cache)
		project.tcb("pass", "run", "project", "two.ll").want(0, "VALUE=1\n")
		emptied := 0
		for path := range workFiles(t, cache) {
			if _, old := before[path]; !old {
				must(t, os.Chmod(path, 0o755))
				must(t, os.Truncate(path, 0))
				emptied++
			}
		}
		if emptied == 0 {
			t.Fatal("the build left no file")
		}
		project.tcb("pass", "run", "project", "two.ll").want(0, "VALUE=1\n")
	}
}
