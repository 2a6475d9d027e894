package toolchains

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestEveryMajorHasAClangThatIsNotNewer(t *testing.T) {
	want := map[int]int{9: 9, 10: 9, 11: 11, 12: 11, 13: 13, 14: 14, 15: 15, 16: 16, 17: 16, 18: 16, 19: 19, 20: 19, 21: 19, 22: 22, 23: 22}
	for arch := range Architectures {
		for _, release := range Releases {
			spec, err := Resolve(Request{Kind: Debug, Version: release.Version, Arch: arch})
			has := slices.ContainsFunc(spec.Files(), func(f File) bool { return f.Package() == fmt.Sprint("clang-", want[release.Major]) })
			if err != nil || spec.Loan.Clang != want[release.Major] || !has {
				t.Errorf("%s on %s: %+v, package %v, %v", release.Version, arch, spec.Loan, has, err)
			}
		}
	}
}

func TestLoans(t *testing.T) {
	ten, _ := Find(10)
	for _, c := range []struct {
		request Request
		want    string
	}{
		{Request{Kind: Debug, Version: "9", With: []string{"clang"}}, "{0 9} false"},
		{Request{Kind: Packaged, Version: "11"}, "{0 0} false"},
		{Request{Kind: Prefix, Archive: &File{Major: 10}}, "{9 11} false"},
		{Request{Kind: Prefix, Archive: &File{Major: 17, HasClang: true}}, "{0 16} false"},
		{Request{Kind: Debug, Archive: &File{Major: 24}}, "{22 22} false"},
		{Request{Kind: Debug, Archive: &File{Major: 8}}, "{0 0} false"},
		{Request{Kind: Debug, Archive: &File{SHA256: ten.SHA256}}, "{9 11} false"},
		{Request{Kind: Debug, Archive: &File{SHA256: "unknown"}}, "{0 0} true"},
	} {
		c.request.Arch = "amd64"
		if spec, err := Resolve(c.request); err != nil || fmt.Sprint(spec.Loan, spec.Open) != c.want {
			t.Errorf("%+v: got %v %v, %v", c.request, spec.Loan, spec.Open, err)
		}
	}
}

func options(version, targets string, cmake ...string) (map[string]string, error) {
	spec, err := Resolve(Request{Kind: Debug, Version: version, Arch: "arm64", Targets: strings.Split(targets, ","), CMake: cmake})
	return spec.CMake, err
}

func TestTargets(t *testing.T) {
	for _, c := range []struct{ version, given, want string }{
		{"10", "", "AArch64"}, {"10", "host", "AArch64"}, {"10", "x86;Native, arm", "AArch64;ARM;X86"}, {"10", "X86,ALL", "all"}, {"11", "avr", "AVR"},
		{"10", "avr", "LLVM 10 has no target AVR; use --version 11 or later, or some of AArch64, AMDGPU, ARM, BPF, Hexagon, Lanai, MSP430,"},
		{"19", "SPIRV", "LLVM 19 has no target SPIRV"},
		{"9", "Z80", `unknown target "Z80"; --targets takes all, host, or some of AArch64, AMDGPU, ARM, BPF,`},
	} {
		got, err := options(c.version, c.given)
		if got["LLVM_TARGETS_TO_BUILD"] != c.want && (err == nil || !strings.HasPrefix(err.Error(), c.want)) {
			t.Errorf("%s on %s: %q, %v", c.given, c.version, got["LLVM_TARGETS_TO_BUILD"], err)
		}
	}
}

func TestSpellingsOfAnOption(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{"LLVM_ENABLE_RTTI=ON", "LLVM_ENABLE_RTTI=On", true}, {"LLVM_ENABLE_RTTI=ON", "-DLLVM_ENABLE_RTTI:BOOL=1", true},
		{"LLVM_ENABLE_ZLIB=0", "LLVM_ENABLE_ZLIB=false", true}, {"LLVM_ENABLE_RTTI=no", "LLVM_ENABLE_ASSERTIONS=yes", true},
		{"MINE:BOOL=true", "MINE=ON", true}, {"LLVM_TARGETS_TO_BUILD=X86;ARM", "LLVM_TARGETS_TO_BUILD=arm;x86", true},
		{"LLVM_VERSION_PATCH=1", "LLVM_VERSION_PATCH=ON", false}, {"LLVM_VERSION_SUFFIX=on", "LLVM_VERSION_SUFFIX=ON", false},
	} {
		a, errA := options("11", "", c.a)
		b, errB := options("11", "", c.b)
		if errA != nil || errB != nil || maps.Equal(a, b) != c.equal {
			t.Errorf("%+v: %v, %v", c, errA, errB)
		}
	}
}

func TestExceptionsNeedRTTI(t *testing.T) {
	if _, err := options("11", "", "LLVM_ENABLE_EH=1"); !strings.Contains(fmt.Sprint(err), "add --cmake LLVM_ENABLE_RTTI=ON") {
		t.Error(err)
	}
	if _, err := options("11", "", "LLVM_ENABLE_EH=1", "LLVM_ENABLE_RTTI=true"); err != nil {
		t.Error(err)
	}
}
