//go:build engine && source

package tests

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/images"
)

func debugBuild(t *testing.T, major string) images.Image {
	t.Helper()
	if major == "13" {
		// One opt has the ABI-breaking checks, for the failures that only they cause.
		return toolchain(t, "--version", major, "--debug", "--abi-checks", "on")
	}
	return toolchain(t, "--version", major, "--debug")
}

func TestFromSource(t *testing.T) {
	for _, major := range []string{"9", "11", "13", "19", "23"} {
		t.Run(major, func(t *testing.T) { scenarios(t, debugBuild(t, major)) })
	}
}

// TestSeededBugsWide is TestSeededBugs on the other toolchains.
func TestSeededBugsWide(t *testing.T) {
	t.Run("11-debug", func(t *testing.T) { findsSeededBugs(t, debugBuild(t, "11")) })
	t.Run("19-debug", func(t *testing.T) { findsSeededBugs(t, debugBuild(t, "19")) })
	t.Run("9", func(t *testing.T) { findsSeededBugs(t, packaged(t, "9")) })
	t.Run("22", func(t *testing.T) { findsSeededBugs(t, packaged(t, "22")) })
}

func TestFromSourceOptimised(t *testing.T) {
	image := toolchain(t, "--version", "9")
	if m := image.Manifest; m.DebugInfo || !m.Assertions {
		t.Errorf("facts: %+v", m.Facts)
	}
	scenarios(t, image)
}

func TestFromSourceTwoTargets(t *testing.T) {
	image := toolchain(t, "--version", "9", "--debug", "--targets", "X86,AArch64")
	r := inExamples(t, "TCB_TOOLCHAIN="+image.Tag)
	r.tcb("shell", "--", "llc", "-mtriple=aarch64-linux-gnu", "two.ll", "-o", "-").want(0, `mul\s+w0, w0, w0`)
	r.tcb("pass", "debug", "two.ll", "--pass", "aarch64-ccmp", "--batch", "-x", "bt 1", "--", "-mtriple=aarch64-linux-gnu").
		want(0, `#0 .*AArch64ConditionalCompares::runOnMachineFunction .* at /opt/llvm/src/llvm/lib/Target/AArch64/`)
	scenarios(t, image)
}

func TestFromSourceLLDB(t *testing.T) {
	deviceScenarios(t, product(t, "lldb"))
}

func TestPackagedLLDB(t *testing.T) {
	deviceScenarios(t, product(t, "lldb", "--version", "22", "--packaged"))
}

func TestPackaged(t *testing.T) {
	for _, major := range []string{"9", "11", "13", "15", "16"} {
		t.Run(major, func(t *testing.T) { scenarios(t, packaged(t, major)) })
	}
}

// TestWideMatrix adds opts that have assertions, no RTTI and no separate library, with the ABI-breaking checks off and on.
func TestWideMatrix(t *testing.T) {
	r := inExamples(t)
	fourteen := packaged(t, "14")
	archives := map[string]string{"llvm-14-packaged": debianArchives(r, fourteen)}
	matrix(r, archives, debugBuild(t, "11"), debugBuild(t, "13"), fourteen)
}

// An opt with the checks aborts on a plugin that it cannot load.
func TestFromSourceLoadFailureIsNoCrash(t *testing.T) {
	r := inExamples(t, "TCB_TOOLCHAIN="+debugBuild(t, "13").Tag)
	r.write("broken.cpp", r.read("count_new.cpp")+"extern int Absent;\nint *Use = &Absent;\n")
	r.tcb("pass", "build", "broken.cpp").want(0)
	r.tcb("shell", "--", "opt", "-load-pass-plugin", "./broken.so", "-passes=count", "-disable-output", "two.ll").
		want(134, "Expected<T> must be checked", "Stack dump")
	r.tcb("pass", "debug", "broken.cpp", "two.ll", "--batch").want(1, "broken.so will not load", "undefined: Absent")
}

func TestFromSourceClang(t *testing.T) {
	image := toolchain(t, "--version", "9", "--debug", "--with", "clang")
	r := inExamples(t, "TCB_TOOLCHAIN="+image.Tag)
	chains := [][]string{
		{"ParseAST", "Parser::Initialize", "ConsumeToken", "Preprocessor::Lex", "Lexer::LexTokenInternal", "HandleDirective", "HandleDefineDirective"},
		{"ParseTopLevelDecl", "ParseExternalDeclaration", "ParseDeclGroup", "ParseFunctionDefinition", "Sema::ActOnStartOfFunctionDef"},
		{"HandleTopLevelDecl", "EmitTopLevelDecl", "EmitGlobal", "GetOrCreateLLVMFunction"},
		{"HandleTranslationUnit", "EmitBackendOutput", "EmitAssemblyHelper::EmitAssembly"},
	}
	var args []string
	for _, chain := range chains {
		args = append(args, "--to", chain[len(chain)-1])
	}
	trace := r.trace(append(args, "--", "clang", "-c", "two.c")...)
	for _, chain := range chains {
		if !hasChain(trace.Roots, chain...) {
			t.Errorf("no chain %q", chain)
		}
	}

	const cc1 = "clang -cc1 -emit-llvm -o /dev/null "
	r.script("gdb -batch -ex 'break SemaDecl.cpp:ActOnFinishFunctionBody' -ex run -ex 'print *D' --args "+cc1+"two.c").want(0, `Sema::ActOnFinishFunctionBody \(this=`, "DeclKind = ")
	r.write("hook.cpp", r.read("count.cpp")+`#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Transforms/IPO/PassManagerBuilder.h"
static llvm::RegisterStandardPasses Hook(llvm::PassManagerBuilder::EP_EarlyAsPossible,
  [](const llvm::PassManagerBuilder &, llvm::legacy::PassManagerBase &Passes) { Passes.add(new Count); });`)
	r.tcb("pass", "debug", "hook.cpp", "two.c", "--in", "clang", "--batch", "-x", "bt -frame-arguments none").
		want(0, "unsigned Total", `(?s)EmitBackendOutput .* at /opt/llvm/src/clang/lib/CodeGen/BackendUtil.cpp`)
	t.Run("adapter", func(t *testing.T) { passAdapterScenario(t, image) })

	// clang's own dump, in glibc's form, against gdb.
	r.write("crash.c", "#pragma clang __debug parser_crash\n")
	r.write("dump.txt", r.script(cc1+"-mllvm -disable-symbolication crash.c").stderr)
	lines := func(text string) []string {
		return regexp.MustCompile(`(?m) at /opt/llvm/src/clang/\S+:\d+`).FindAllString(text, -1)
	}
	got, want := r.tcb("symbolize", "dump.txt").want(0), r.script("gdb -nx -batch -ex run -ex 'bt -frame-arguments none' --args "+cc1+"crash.c").stdout
	if _, want, _ = strings.Cut(want, "\n#0 "); len(lines(want)) < 10 || !slices.Equal(lines(got.stdout), lines(want)) {
		t.Errorf("%s%s\ngdb:\n%s", got.stdout, got.stderr, want)
	}
}
