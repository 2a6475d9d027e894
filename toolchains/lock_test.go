package toolchains

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheDatedSnapshotComesAfterTheMirrors(t *testing.T) {
	release, _ := Find(11)
	const file = "/pool/main/l/llvm-toolchain-11/llvm-toolchain-11_11.0.1.orig.tar.xz"
	got := release.Source().URLs(Mirrors{ByArchive: map[string][]string{"debian": {"first", "second"}}, Snapshot: "dated"})
	if want := []string{"first" + file, "second" + file, "dated/debian/" + pins().Suites["bullseye"].Snapshot + file}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestOldMajorsGetThePinnedCompilerAndNoBenchmarks(t *testing.T) {
	spec, err := Resolve(Request{Kind: Debug, Version: "9", Arch: "arm64"})
	if err != nil || spec.CMake["LLVM_INCLUDE_BENCHMARKS"] != "OFF" || spec.CMake["LLVM_TARGETS_TO_BUILD"] != "AArch64" {
		t.Errorf("%v: %v", spec.CMake, err)
	}
	if _, err := Resolve(Request{Kind: Debug, Arch: "amd64", CMake: []string{"-DCMAKE_CXX_COMPILER:PATH=g++"}}); err == nil {
		t.Error("the compiler can be replaced")
	}
}

func TestTheScheduleBuildsEveryMajor(t *testing.T) {
	majors := fmt.Sprint(DefaultMajor)
	for _, release := range Releases {
		if release.Major != DefaultMajor {
			majors += fmt.Sprint(", ", release.Major)
		}
	}
	if workflow, err := os.ReadFile("../.github/workflows/sources.yml"); err != nil || !strings.Contains(string(workflow), "major: ["+majors+"]") {
		t.Errorf("sources.yml must list %s: %v", majors, err)
	}
}
