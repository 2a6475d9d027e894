//go:build engine

package tests

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/internal/frames"
	"github.com/tcb-dev/tcb/internal/trace"
)

func inStacks(t *testing.T) runner {
	t.Helper()
	r := inExamples(t, "TCB_TOOLCHAIN="+packaged(t, "14").Tag)
	must(t, os.CopyFS(r.dir, os.DirFS("testdata/stacks")))
	return r
}

func (r runner) script(text string) result {
	r.Helper()
	return r.tcb("shell", "--", "sh", "-c", text)
}

// ownFrames lists the frames in crash.cpp, from the fault up.
func ownFrames(text string) (found []string) {
	for _, match := range regexp.MustCompile(`(?m)^(?:#\d+ +(?:0x\w+ in )?| {8})(.*?) at \S*crash.cpp:(\d+)`).FindAllStringSubmatch(text, -1) {
		if name := frames.Fold(strings.Replace(match[1], " (", "(", 1)); name != "dump" {
			found = append(found, name+":"+match[2])
		}
	}
	return found
}

func TestSymbolize(t *testing.T) {
	t.Parallel()
	r := inStacks(t)
	r.env = append(r.env, "TCB_TOOLCHAIN="+packaged(t, "19").Tag)
	r.script(`set -e; mkdir run fixed other
		build() { g++ -g -rdynamic -L/opt/llvm/lib crash.cpp -lLLVM "$@"; }
		build -o crash; build -no-pie -o fixed/crash; build -O1 -o other/crash
		g++ -g -L/opt/llvm/lib crash.cpp -lLLVM -o bare; g++ -g -O1 -L/opt/llvm/lib crash.cpp -lLLVM -o other/bare
		strip crash -o run/crash
		run/crash glibc 2>glibc.txt || :; fixed/crash glibc 2>fixed.txt || :; ./bare glibc 2>bare.txt || :
		cd run; ./crash llvm 2>../symbolizer.txt || :; LLVM_DISABLE_SYMBOLIZATION=1 ./crash llvm 2>../plain.txt || :
		cat ../symbolizer.txt ../plain.txt`).want(0, `#\d+ 0x\w+ \(crash\+0x`, `\d+ +crash +0x\w+ demo::descend\(int\) \+ \d+`)
	gdb := r.script(`gdb -batch -ex run -ex bt -ex 'frame apply all -q p/x $pc' --args ./crash glibc; readelf -n crash`).want(0).stdout
	want := ownFrames(gdb)
	if len(want) != 7 {
		t.Fatalf("gdb gives %q:\n%s", want, gdb)
	}

	// Debian has no debuggerd, so the tombstone is made from gdb's addresses, moved back into the call as Android does.
	var tombstone string
	id := regexp.MustCompile(`Build ID: (\w+)`).FindStringSubmatch(gdb)[1]
	for i, match := range regexp.MustCompile(`(?m)^\$\d+ = (0x\w+)`).FindAllStringSubmatch(gdb, -1)[1:] {
		var pc int
		_, err := fmt.Sscan(match[1], &pc)
		must(t, err)
		tombstone += fmt.Sprintf("F DEBUG   :       #%02d pc %016x  /data/app/base.apk!librenamed.so (offset 0x4000) (BuildId: %s)\n", i, pc-0x555555554000-min(i, 1), id)
	}
	r.write("tombstone.txt", tombstone)
	r.write("pasted.txt", "\ufeffMy crash:\r\n\r\n> "+strings.ReplaceAll(r.read("glibc.txt"), "\n", "   <- a note\r\n\r\n> "))

	for dump, binary := range map[string]string{
		"glibc": "crash", "fixed": "fixed", "bare": "bare", "symbolizer": "crash", "plain": "crash", "tombstone": ".", "pasted": "crash",
	} {
		got := r.tcb("symbolize", dump+".txt", "--binary", binary).want(0)
		if !slices.Equal(ownFrames(got.stdout), want) {
			t.Errorf("%s gives %q, and gdb %q:\n%s%s", dump, ownFrames(got.stdout), want, got.stdout, got.stderr)
		}
		if dump == "pasted" {
			got.want(0, "^My crash:\n", `crash\(demo::descend\(int\)\+0x\w+\)\[0x\w+\]   <- a note\n`)
		}
	}

	r.write("tombstone.txt", strings.ReplaceAll(tombstone, "librenamed.so", "crash"))
	for dump, reason := range map[string]string{"glibc": "is at another address", "plain": "is at another address", "bare": "follow no calls", "tombstone": "the build ids are " + id} {
		got := r.tcb("symbolize", dump+".txt", "--binary", "other").want(0, "is another build than .*"+reason)
		if strings.Contains(got.stdout, "crash.cpp") {
			t.Errorf("%s has invented frames:\n%s", dump, got.stdout)
		}
	}
}

func TestTrace(t *testing.T) {
	t.Parallel()
	r := inStacks(t)
	r.script("g++ -g paths.cpp -o paths").want(0)
	const tree = `main  ×10  paths.cpp:25
├ demo::generic  ×2  paths.cpp:8
│ └ * demo::leaf  ×2  paths.cpp:6
├ demo::recurse  ×3  paths.cpp:10  (recursive)
│ └ * demo::leaf  ×3  paths.cpp:6
└ demo::Loop::spin  ×5  paths.cpp:17
  └ * demo::Loop::hot  ×5  paths.cpp:21
`
	got := r.tcb("trace", "--to", "leaf", "Loop::hot", "unused", "--limit", "5", "--", "./paths").
		want(0, "the program's own output", "Loop::hot reached the limit of 5 hits", "unused was never reached", "./paths ended with status 3")
	if got.stdout != tree || strings.Contains(got.stderr, "leaf reached") {
		t.Errorf("%s%s", got.stdout, got.stderr)
	}
	svg := r.tcb("trace", "--to", "leaf", "--to", "recurze", "--from", "demo::recurse", "--format", "svg", "--", "./paths", "<&>").
		want(1, "no function is named recurze; near it are: demo::recurse").stdout
	var picture struct {
		Texts []string `xml:"text>tspan"`
	}
	must(t, xml.Unmarshal([]byte(svg), &picture))
	if text := strings.Join(picture.Texts, "|"); !strings.HasPrefix(text, "./paths '<&>'||demo::recurse|×3  paths.cpp:10  (recursive)|demo::leaf|×3") {
		t.Error(text)
	}

	// The driver starts a compiler and a linker here.
	trace := r.trace("--to", "clang::ParseAST", "--", "clang", "two.c", "-o", "two")
	if !hasChain(trace.Roots, "clang::FrontendAction::Execute", "clang::ParseAST") {
		t.Errorf("%+v", trace)
	}
	r.run("./two").want(0)
}

func (r runner) trace(args ...string) (result trace.Trace) {
	r.Helper()
	must(r.T, json.Unmarshal([]byte(r.tcb(append([]string{"trace", "--format", "json"}, args...)...).want(0).stdout), &result))
	return result
}

// hasChain reports whether some path has functions whose names end so, in this order.
func hasChain(nodes []*trace.Node, names ...string) bool {
	return len(names) == 0 || slices.ContainsFunc(nodes, func(n *trace.Node) bool {
		if strings.HasSuffix("::"+n.Function, "::"+names[0]) {
			return hasChain(n.Children, names[1:]...)
		}
		return hasChain(n.Children, names...)
	})
}
