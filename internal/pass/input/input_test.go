package input

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/images"
)

func TestDatabase(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	database := "\ufeff" + `[
		{"directory": "DIR", "file": "a.c", "command": "ccache gcc -O2 -DTEXT=\"a b\" -I inc -MD -MF a.d -c a.c -o a.o"},
		{"directory": "DIR", "file": "DIR/a.c", "arguments": ["cc", "-fPIC", "-c", "a.c"]},
		{"directory": ".", "file": "b.c", "arguments": ["/usr/bin/c++", "-c", "b.c", "-ob.o"]},
		{"directory": "DIR", "file": "start.S", "command": "cc -c start.S"},
		{"directory": "DIR", "file": "pass.cpp", "arguments": ["/usr/bin/clang++-16", "-fstandalone-debug", "pass.cpp"]}
	]`
	for name, text := range map[string]string{"a.c": "", "b.c": "", "inc": "", DatabaseName: strings.ReplaceAll(database, "DIR", dir)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	in, err := Find(dir, []string{DatabaseName})
	if err != nil || len(in.Units) != 2 || len(in.Notes) != 1 {
		t.Fatalf("%+v, %v", in, err)
	}
	if got := fmt.Sprintf("%q %q", in.Units[0].Flags, in.Units[1].Flags); got != `["-O2" "-DTEXT=a b" "-Iinc"] ["-x" "c++"]` {
		t.Errorf("got %s", got)
	}
	if got := strings.Join(clangArgs(in.Units[0], dir, []string{"-DX"}, "-g"), " "); !strings.HasSuffix(got, "-Xclang -disable-llvm-passes -g -DX a.c") {
		t.Errorf("got %s", got)
	}
}

func TestSummary(t *testing.T) {
	m := Module{}.withSummary(strings.NewReader(`target triple = "aarch64-linux-android"
define i32 @"a\22b"(i32 %x) #1 {
define void @plain() #10 {
declare void @other() #1
attributes #1 = { noinline optnone }`))
	if got := fmt.Sprint(m.Triple, m.Functions, m.Optnone); got != `aarch64-linux-android[a"b plain] [a"b]` {
		t.Errorf("got %s", got)
	}
}

func TestRejection(t *testing.T) {
	for _, c := range []struct{ content, messages, want string }{
		{`!0 = !{!"rustc version 1.82.0 (f6e511eec)"}`, "expected type", "made by rustc with LLVM 19, and this opt is LLVM 14.0.6; use --toolchain llvm-19-packaged"},
		{"", "Unknown attribute (Producer: 'LLVM21.1.2-rust-1.91.0-stable'", "rustc with LLVM 21, and this opt is LLVM 14.0.6; use --toolchain llvm-22-packaged"},
		{`!"clang version 16.0.6"`, "", "made by LLVM 16.0.6"},
		{"", "define void @f(ptr %p)", "llvm-15-packaged, or add: -- -opaque-pointers"},
		{"\xff\xfed", "", "UTF-16"},
		{"", "%ptr is undefined", "not valid IR"},
	} {
		if got := rejection("in.ll", []byte(c.content), c.messages, images.Facts{LLVMVersion: "14.0.6"}); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
