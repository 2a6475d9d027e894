//go:build engine && source

package tests

import (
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
	for _, major := range []string{"9", "11", "13", "19"} {
		t.Run(major, func(t *testing.T) { scenarios(t, debugBuild(t, major)) })
	}
}

func TestPackaged(t *testing.T) {
	for _, major := range []string{"13", "15", "16", "22"} {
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

// P15: an opt with the checks aborts on a plugin that it cannot load.
func TestFromSourceLoadFailureIsNoCrash(t *testing.T) {
	r := inExamples(t, "TCB_TOOLCHAIN="+debugBuild(t, "13").Tag)
	r.write("broken.cpp", r.read("count_new.cpp")+"extern int Absent;\nint *Use = &Absent;\n")
	r.tcb("pass", "build", "broken.cpp").want(0)
	r.tcb("shell", "--", "opt", "-load-pass-plugin", "./broken.so", "-passes=count", "-disable-output", "two.ll").
		want(134, "Expected<T> must be checked", "Stack dump")
	r.tcb("pass", "debug", "broken.cpp", "two.ll", "--batch").want(1, "broken.so will not load", "undefined: Absent")
}
