//go:build engine

package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// editCheckout builds the miniature LLVM from a git checkout, and again after each kind of edit. It then removes the images.
func editCheckout(t *testing.T, engine *privateEngine) {
	t.Helper()
	r := engine.runner(t)
	must(r.T, os.CopyFS(filepath.Join(r.dir, "fork"), os.DirFS("testdata/mini")))
	r.write("fork/.gitignore", "*.log\n")
	r.run("sh", "-ec", "cd fork; git init -q; git add .").want(0)
	flags := []string{"llvm", "--debug", "--source", "fork"}
	key := func() string { return r.tcb(append([]string{"key"}, flags...)...).want(0).stdout }
	var tags []string
	build := func(output string) result {
		built := r.tcb(append([]string{"build"}, flags...)...).want(0)
		if tag := strings.TrimSpace(built.stdout); !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
		r.tcb("shell", "--toolchain", "llvm-11-debug", "--", "opt").want(0, `(?m)^12345 `+output+`$`)
		return built
	}
	edit := func(file, old, replacement string) {
		r.run("touch", "-r", file, "date").want(0)
		r.write(file, strings.Replace(r.read(file), old, replacement, 1))
		r.run("touch", "-r", "date", file).want(0)
	}
	before := buildRecords(r.T, engine)
	build("12")

	first := key()
	r.run("sh", "-ec", "touch fork/llvm/lib/IR/*; echo >fork/llvm/notes.log; echo >fork/.git/anything; cp -r fork elsewhere").want(0)
	if moved := r.tcb("key", "llvm", "--debug", "--source", "elsewhere/llvm").want(0).stdout; key() != first || moved != first {
		r.Error("dates, ignored files or the folder changed the key")
	}

	// The file keeps its size and its date.
	edit("fork/llvm/lib/IR/Function.cpp", "Blocks + generated", "Blocks - generated")
	build("-10").want(0, `resuming with ([7-9]|1\d) of`)

	// After a revert the engine has the image already, and the short name must still move to it.
	edit("fork/llvm/lib/IR/Function.cpp", "Blocks - generated", "Blocks + generated")
	build("12")
	edit("fork/llvm/lib/IR/Function.cpp", "Blocks + generated", "Blocks - generated")
	build("-10")

	// The build folder outlives an image while another image shares it.
	r.tcb("rm", tags[0]).want(0)
	tags = tags[1:]

	// Running CMake again recompiles nothing.
	edit("fork/llvm/CMakeLists.txt", "# A project", "# The project")
	if counts := regexp.MustCompile(`resuming with (\d+) of (\d+)`).FindStringSubmatch(build("-10").stderr); counts == nil || counts[1] != counts[2] {
		r.Errorf("files kept and in all: %q", counts)
	}

	r.write("fork/llvm/lib/IR/Untracked.cpp", "int untracked() { return 100; }\n")
	edit("fork/llvm/lib/IR/CMakeLists.txt", "Clash.cpp", "Clash.cpp Untracked.cpp")
	edit("fork/llvm/include/llvm/IR/Function.h", "int Blocks;", "int Other, Blocks;")
	edit("fork/llvm/lib/IR/Function.cpp", "return Local;", "int untracked();\n  return Local + untracked();")
	edit("fork/llvm/lib/IR/Untracked.cpp", "int untracked() { return 100; }", "namespace llvm {\nint untracked() { return 100; }\n}")
	build("89")

	// An edit that does not compile leaves no image, but it does leave a copy of the source.
	r.write("fork/llvm/lib/IR/Untracked.cpp", "not C++")
	r.tcb(append([]string{"build"}, flags...)...).want(1, "error")

	id := r.tcb("inspect", tags[0], "--json").want(0).image().ID[len("sha256:"):][:12]
	folders := []string{engine.dir + "/cache/tcb/sessions/" + id, engine.dir + "/cache/tcb/sources/" + id}
	for _, folder := range folders {
		must(r.T, os.MkdirAll(folder, 0o700))
	}
	r.tcb(append([]string{"rm"}, tags...)...).want(0)
	for _, folder := range folders {
		if _, err := os.Stat(folder); err == nil {
			r.Errorf("%s is left", folder)
		}
	}
	after := buildRecords(r.T, engine)
	for id, description := range after {
		if before[id] == "" {
			r.Errorf("the builder still has %s: %.150s", id, description)
		}
	}
	for id, description := range before {
		if after[id] == "" {
			r.Errorf("the builder has lost what another image used: %.150s", description)
		}
	}
}

// buildRecords returns the descriptions of the builder's records by ID, without the few bytes that each survey leaves.
func buildRecords(t *testing.T, engine *privateEngine) map[string]string {
	t.Helper()
	usage, err := engine.builder().DiskUsage(t.Context())
	must(t, err)
	records := map[string]string{}
	for _, record := range usage {
		if !strings.Contains(record.Description, "survey.sh") {
			records[record.ID] = record.Description
		}
	}
	return records
}
