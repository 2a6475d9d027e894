//go:build engine

package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// editCheckout builds the miniature LLVM from a git checkout, and again after each kind of edit.
func editCheckout(r runner) {
	must(r.T, os.CopyFS(filepath.Join(r.dir, "fork"), os.DirFS("testdata/mini")))
	r.write("fork/.gitignore", "*.log\n")
	r.run("sh", "-ec", "cd fork; git init -q; git add .").want(0)
	flags := []string{"llvm", "--debug", "--source", "fork"}
	key := func() string { return r.tcb(append([]string{"key"}, flags...)...).want(0).stdout }
	build := func(output string) result {
		built := r.tcb(append([]string{"build"}, flags...)...).want(0)
		tag := strings.TrimSpace(built.stdout)
		r.tcb("shell", "--toolchain", tag, "--", "opt").want(0, `(?m)^12345 `+output+`$`)
		r.tcb("rm", tag).want(0)
		return built
	}
	edit := func(file, old, replacement string) {
		r.run("touch", "-r", file, "date").want(0)
		r.write(file, strings.Replace(r.read(file), old, replacement, 1))
		r.run("touch", "-r", "date", file).want(0)
	}
	build("12")

	first := key()
	r.run("sh", "-ec", "touch fork/llvm/lib/IR/*; echo >fork/llvm/notes.log; echo >fork/.git/anything; cp -r fork elsewhere").want(0)
	if moved := r.tcb("key", "llvm", "--debug", "--source", "elsewhere/llvm").want(0).stdout; key() != first || moved != first {
		r.Error("dates, ignored files or the folder changed the key")
	}

	// The file keeps its size and its date.
	edit("fork/llvm/lib/IR/Function.cpp", "Blocks + generated", "Blocks - generated")
	build("-10").want(0, `resuming with ([7-9]|1\d) of`)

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
}
