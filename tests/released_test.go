//go:build engine

package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// releasedCommit is the oldest tcb whose images, cache folders and tcb.toml files must keep working.
const releasedCommit = "433b71c"

// releasedTcb builds that tcb from the repository's history, once for each machine.
func releasedTcb(t *testing.T) string {
	t.Helper()
	path := filepath.Join(devFolder(t, releasedCommit), "tcb")
	if _, err := os.Stat(path); err != nil {
		const build = `git -C .. archive -o "$1/source.tar" "$0"; cd "$1"; tar -xf source.tar; CGO_ENABLED=0 go build -o "$2.new" ./cmd/tcb; mv "$2.new" "$2"`
		runner{T: t}.run("sh", "-ec", build, releasedCommit, t.TempDir(), path).want(0)
	}
	return path
}

// TestReleasedFilesStillWork never compares keys: the image is found by its digest, its tag or its short name.
func TestReleasedFilesStillWork(t *testing.T) {
	t.Parallel()
	old, engine := releasedTcb(t), startPrivateEngine(t, "")

	// The old tcb keeps its cache folder between runs, so only the first run installs the packages.
	kept := filepath.Join(filepath.Dir(old), "cache")
	r := engine.runner(t).with("TCB_CACHE=")
	r.dir = t.TempDir()
	r.run("cp", examples+"/count.cpp", examples+"/two.ll", ".").want(0)
	r.run(old, "init").want(0)
	built := r.run(old, "build", "llvm", "--version", "14", "--packaged", "--cache", kept, "--push", "--json").want(0)
	image := built.image()
	r.run("cp", "-r", kept, "toolchains").want(0)
	_, passTable, found := strings.Cut(r.read("tcb.toml"), "[pass]")
	if !found {
		t.Fatalf("tcb init wrote:\n%s", r.read("tcb.toml"))
	}

	// The file as the old tcb wrote it, with the image in the engine.
	works := func(flags ...string) result {
		r.Helper()
		return r.tcb(append([]string{"pass", "debug", "--batch", "-x", "print F"}, flags...)...).want(0, "unsigned Total", `define i32 @square`)
	}
	works("--toolchain", "llvm-14-packaged")
	r.tcb("inspect", image.Tag, "--sbom").want(0, "pkg:deb/debian/llvm-14@")

	// The same with a cache and a digest, as its manual says to add them.
	r.write("tcb.toml", "format = 1\ncache = 'toolchains'\n[llvm]\nversion = 14\npackaged = true\ndigest = '"+built.digest()+"'\n[pass]"+passTable)
	r.run(old, "build", "--cache-only").want(0, image.Tag)
	layers := r.layers(image.Tag)
	r.gets(layers, "--cache-only")

	// A newcomer has only the project.
	r.tcb("rm", image.Tag).want(0)
	r.tcb("ls", "--json").want(0, `^\[\]`)
	r = r.with("TCB_CACHE_DIR=" + t.TempDir())
	works().want(0, "pull from .*: done")
	r.gets(layers, "--cache-only")
}
