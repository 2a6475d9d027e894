package compile

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/images"
)

var (
	release = images.Facts{LLVMVersion: "14.0.6", RTTI: true, CXXStandard: "c++14", CXXLibrary: "libstdc++", CXXFlags: []string{"-I/opt/llvm/include", "-std=c++14", "-D_GNU_SOURCE", "-DNDEBUG"}}
	debug   = images.Facts{LLVMVersion: "19.1.7", Assertions: true, CXXStandard: "c++17", CXXLibrary: "libstdc++", CXXFlags: []string{"-I/opt/llvm/include", "-std=c++17", "-fno-rtti", "-UNDEBUG"}}
)

func TestFlags(t *testing.T) {
	for _, c := range []struct {
		facts                           images.Facts
		project, user, has, lacks, note string
	}{
		{release, "-c a.cpp", "", "-g -fstandalone-debug -isystem WRAPPERS -isystem /opt/llvm/include", "-std", ""},
		{release, "-c a.cpp -Imine -I/usr/lib/llvm-14/include -Ilater", "", "-Imine -IWRAPPERS -I/usr/lib/llvm-14/include -Ilater", "-isystem", ""},
		{release, "-c a.cpp -D NDEBUG", "", "-DNDEBUG", "WRAPPERS", ""},
		{debug, "-c a.cpp", "", "-fno-rtti", "NDEBUG", ""},
		{debug, "-c a.cpp", "-DNDEBUG", "-DNDEBUG -isystem WRAPPERS", "-UNDEBUG", ""},
		{debug, "-c a.cpp", "-frtti", "-fno-rtti", " -frtti", "-frtti is left out"},
		{debug, "-c a.cpp -std=gnu++11", "", "-std=gnu++17", "++11", "raised to gnu++17"},
		{debug, "-c a.cpp -std=c++2a", "", "-std=c++2a", "++17", ""},
		{release, "-c a.cpp -stdlib=libc++ -D_GLIBCXX_USE_CXX11_ABI=0", "", "a.cpp", "CXX11", "-stdlib=libc++ is left out"},
		{release, "-c a.cpp -O2 -flto", "", "-D__OPTIMIZE__=1", "-O2", "in place of the project's -O2"},
		{release, "-c a.cpp -O3", "-O2 -lm", "-O2", "-lm", ""},
		{release, "-shared a.o -lLLVMCore -lLLVMMine /opt/llvm/lib/libLLVM.so -lz3 -o p.so", "-lh", "a.o -lLLVMMine -o p.so -lh", "-lz3", ""},
		{release, "-shared a.o -Wl,-rpath,/tcb/work/build:$ORIGIN/../v -o p.so", "", "-rpath=$ORIGIN/../v -Xlinker -rpath=/p/../v", "/tcb/work", ""},
		{release, "-shared a.o -o p.so", "-Wl,-z,defs", "-Wl,-z,undefs", "-g", "-Wl,-z,defs has no effect"},
	} {
		r := &rules{facts: c.facts, user: parse(strings.Fields(c.user)), exists: func(path string) bool { return path == "/opt/llvm/lib/libLLVMCore.a" }}
		_, flags := invocation{cxx: true, dir: "/p", args: strings.Fields(c.project)}.fit(r)
		got, notes := strings.ReplaceAll(strings.Join(words(flags), " "), wrapperDir(), "WRAPPERS"), strings.Join(r.notes, "\n")
		if !strings.Contains(got, c.has) || strings.Contains(got, c.lacks) || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s with %q: got %s\nnotes: %s", c.project, c.user, got, notes)
		}
	}
}

func TestPreamble(t *testing.T) {
	headers := map[string]string{
		"/p/guarded.h": "// A title.\n#ifndef G_H\n#define G_H\n#include \"llvm/IR/Module.h\"\nint x;\n#include \"llvm/Late.h\"\n#endif\n",
		"/inc/once.h":  "#pragma once\n#include <vector>\n#include <llvm/Pass.h>\n",
		"/p/config.h":  "#define NDEBUG\n#include \"llvm/Pass.h\"\n",
	}
	for source, want := range map[string]string{
		"\ufeff/* a\n b */\r\n#include \"llvm/Pass.h\" // why\r\n\r\n#include <map>\r\nint x;": "[#include <llvm/Pass.h> #include <map>] []",
		"#include \"guarded.h\"\n#include \"llvm/After.h\"\n":                                  "[#include <llvm/IR/Module.h>] [G_H]",
		"#include \"once.h\"\n":                                       "[#include <vector> #include <llvm/Pass.h>] []",
		"#include \"config.h\"\n#include \"llvm/Pass.h\"\n":           "[] []",
		"#ifdef X\n#include \"llvm/Pass.h\"\n#endif\n":                "[] []",
		"// joined \\\n#include \"llvm/Pass.h\"\n":                    "[] []",
		"#include \"llvm/Pass.h\"\n#include \"llvm/IR/Value.def\"\n":  "[#include <llvm/Pass.h>] []",
		"#define DEBUG_TYPE \"x\"\n#include \"llvm/Pass.h\"\n#if 1\n": "[#define DEBUG_TYPE \"x\" #include <llvm/Pass.h>] []",
	} {
		headers["/p/a.cpp"] = source
		p := findPreamble("/p/a.cpp", []string{"/inc"}, func(path string) ([]byte, error) {
			if text, ok := headers[path]; ok {
				return []byte(text), nil
			}
			return nil, fs.ErrNotExist
		})
		if got := fmt.Sprint(p.lines, p.guards); got != want {
			t.Errorf("%q: got %s, want %s", source, got, want)
		}
	}
}

func TestOnlyKnownFlagsShareAHeader(t *testing.T) {
	sorted, ok := sortFlags(parse(strings.Fields("-DMINE=1 -D_GNU_SOURCE -Iinc -I/opt/llvm/include -Wall -fPIC -MD -MF x.d -c a.cpp -o a.o")), "/p")
	if got := fmt.Sprint(ok, sorted); got != fmt.Sprint(true, headerFlags{parse(strings.Fields("-D_GNU_SOURCE -isystem /opt/llvm/include -fPIC")), parse([]string{"-DMINE=1"}), []string{"/p/inc"}}) {
		t.Errorf("got %s", got)
	}
	for _, flags := range []string{"-include x.h", "-Xclang -anything", "-nostdinc++", "-Wp,-DX", "--sysroot=/x", "-fmodules"} {
		if _, ok := sortFlags(parse(strings.Fields(flags)), "/p"); ok {
			t.Errorf("%s would share a header", flags)
		}
	}
}

func TestMakePlan(t *testing.T) {
	plan := readMakePlan(`make: Entering directory '/p'
tcb: CC=cc
tcb: CXX=ccache /usr/local/opt/llvm/bin/clang++ -DX=$ORIGIN
Makefile:3: update target 'gen.h' due to: gen.in
Makefile:5: target 'build' does not exist
Makefile:6: target 'old.so' does not exist
make[1]: Entering directory '/p/sub'
Makefile:2: update target '../lib/a.o' due to: a.cpp
Makefile:9: update target 'Makefile' due to: Makefile.in
ar rcs libh.a a.o
ar x vendor.a
make[1]: Leaving directory '/p/sub'
<builtin>: update target 'p.o' due to: p.cpp
`, "/p")
	if got, want := fmt.Sprint(plan), "{[/p/gen.h /p/old.so /p/lib/a.o /p/sub/libh.a /p/p.o] [CXX=launch clang++ -DX=$$ORIGIN]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTargetsThatMentionAPass(t *testing.T) {
	sources := map[string]string{"a.cpp": `RegisterPass<A> X("count", "")`, "b.cpp": `// count`, "c.cpp": `consume_front("mix<")`}
	targets := []target{{Name: "A", Sources: []string{"a.cpp"}}, {Name: "B", Sources: []string{"b.cpp"}, Defines: []string{`NAME="other"`}}, {Name: "C", Sources: []string{"c.cpp"}}}
	for name, want := range map[string]string{"count": "A", "other": "B", "mix<3>": "C", "mem2reg": ""} {
		var got string
		for _, chosen := range mentioning(targets, []string{name}, func(path string) []byte { return []byte(sources[path]) }) {
			got += chosen.Name
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
