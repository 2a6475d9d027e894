//go:build engine

package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestBorrowedClang takes C input on the prebuilt LLVM 10 with its own clang left out.
func TestBorrowedClang(t *testing.T) {
	whole, prefix := llvm10Prefix(t), t.TempDir()
	must(t, os.Mkdir(filepath.Join(prefix, "bin"), 0o755))
	programs, err := filepath.Glob(filepath.Join(whole, "bin", "*"))
	must(t, err)
	for _, path := range append(programs, whole+"/lib", whole+"/libexec", whole+"/include") {
		if name := strings.TrimPrefix(path, whole); !strings.HasPrefix(name, "/bin/clang") {
			must(t, os.Symlink(path, prefix+name))
		}
	}
	r := inExamples(t)
	image := r.tcb("build", "llvm", "--prefix", prefix, "--json").want(0).image()
	t.Cleanup(func() { runner{T: t}.tcb("rm", image.Tag).want(0) })
	if m := image.Manifest; m.BorrowedClang != "9.0.1" || m.Has("clang") || m.Major() != 10 {
		t.Fatalf("facts: %+v", m.Facts)
	}
	r.tcb("pass", "debug", "count.cpp", "two.c", "--toolchain", image.Tag, "--batch", "-x", "print F").want(0, `define .*@square`)
	scenarioFiles(t, image, "each", "testdata/each/tools.txtar")
}

const z3Pass = `#include "llvm/IR/PassManager.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"
#include <z3.h>
struct Solve : llvm::PassInfoMixin<Solve> {
  llvm::PreservedAnalyses run(llvm::Function &F, llvm::FunctionAnalysisManager &) {
    Z3_context Context = Z3_mk_context(Z3_mk_config());
    int Answer = 0;
    Z3_ast Factors[] = {Z3_mk_int(Context, 6, Z3_mk_int_sort(Context)), Z3_mk_int(Context, 7, Z3_mk_int_sort(Context))};
    Z3_get_numeral_int(Context, Z3_simplify(Context, Z3_mk_mul(Context, 2, Factors)), &Answer);
    return llvm::PreservedAnalyses::all();
  }
};
extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "solve", "1", [](llvm::PassBuilder &Builder) {
    Builder.registerPipelineParsingCallback([](llvm::StringRef Name, llvm::FunctionPassManager &Passes, auto) {
      return Name == "solve" && (Passes.addPass(Solve()), true);
    });
  }};
}
`

// TestAptOnTheDebugLLVM adds z3 to the LLVM of `make demo`, which is not compiled again.
func TestAptOnTheDebugLLVM(t *testing.T) {
	plain := demoLLVM(t)
	r := inExamples(t)
	r.tcb("pass", "debug", "count.cpp", "two.c", "--toolchain", plain.Tag, "--batch", "-x", "print F").want(0, `define .*@square`)

	r.write("solve.cpp", z3Pass)
	r.write("tcb.toml", "[llvm]\nversion = 11\ndebug = true\n")
	r.tcb("pass", "run", "solve.cpp", "two.c").want(1, "'z3.h' file not found", "if z3.h comes from a Debian package.*--apt PACKAGE")
	r.write("tcb.toml", r.read("tcb.toml")+`apt = ["libz3-dev"]`)
	built := r.tcb("build", "llvm", "--json").want(0, "pinned libz3-dev in .*tcb.lock")
	image := built.image()
	t.Cleanup(func() { runner{T: t}.tcb("rm", image.Tag).want(0) })
	if !strings.HasPrefix(r.layers(image.Tag), strings.TrimRight(r.layers(plain.Tag), "]\n")) {
		t.Errorf("z3 is not a layer on top of the plain image:\n%s%s", r.layers(image.Tag), r.layers(plain.Tag))
	}
	r.tcb("pass", "debug", "solve.cpp", "two.c", "--cxxflag=-lz3", "--break", "solve.cpp:11", "--batch", "-x", "print Answer").want(0, `= 42\n`)
}

func TestApt(t *testing.T) {
	t.Parallel()
	plain := packaged(t, "14")
	r := inExamples(t)
	flags := []string{"llvm", "--version", "14", "--packaged"}
	with := func(command string, more ...string) result {
		return r.tcb(slices.Concat([]string{command}, flags, more)...)
	}
	with("build", "--apt", "libz33-dev").want(1, "there is no package libz33-dev")
	with("build", "--apt", "xxd=2").want(2, "--apt takes the name of a Debian package")
	if _, err := os.Stat(filepath.Join(r.dir, "tcb.lock")); err == nil {
		t.Error("a failure wrote tcb.lock")
	}

	image := with("build", "--apt", "xxd", "--apt", "libgmp-dev", "--json").want(0, "pinned libgmp-dev, xxd in").image()
	t.Cleanup(func() { runner{T: t}.tcb("rm", image.Tag).want(0) })
	if m := image.Manifest; !slices.Equal(m.Apt, []string{"libgmp-dev", "xxd"}) || m.Key == plain.Key || m.Content == plain.Manifest.Content {
		t.Errorf("apt %q, key %s, content %s", m.Apt, m.Key, m.Content)
	}
	r.write("big.cpp", "#include <gmpxx.h>\n#include <iostream>\nint main() { std::cout << (mpz_class(1) << 70); }\n")
	r.tcb("shell", "--toolchain", image.Tag, "--", "sh", "-c", "clang++ big.cpp -lgmpxx -lgmp && ./a.out && echo hi | xxd -p").
		want(0, `^118059162071741130342468690a\n$`)
	r.tcb("inspect", image.Tag, "--sbom").want(0, "pkg:deb/debian/xxd@", "pkg:deb/debian/libgmpxx4ldbl@")

	// With the lock, tcb.toml names the same image, and needs no mirror and no downloads.
	r.write("tcb.toml", "[llvm]\nversion = 14\npackaged = true\napt = [\"XXD\", \"libgmp-dev\", \"xxd\"]\n")
	offline := asRoot("unshare", "--net", "env", "TCB_CACHE_DIR="+t.TempDir(), tcbPath, "key").Args
	r.run(offline[0], offline[1:]...).want(0, "^"+image.Key+"\n$")
}
