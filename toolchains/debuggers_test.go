package toolchains

import (
	"regexp"
	"strconv"
	"testing"
)

// gdb 15 and LLDB 18 are reported to fail in Linux VMs on Apple's M4 (docker/for-mac#7539). Try a newer one there before pinning it.
func TestTheDebuggersOfAnArm64LLVMRunOnAppleSilicon(t *testing.T) {
	spec, err := Resolve(Request{Kind: Debug, Arch: "arm64"})
	if err != nil {
		t.Fatal(err)
	}
	firstBroken, seen := map[string]int{"gdb": 15, "lldb": 18}, 0
	for _, file := range spec.Files() {
		if match := regexp.MustCompile(`^(gdb|lldb)[_-](\d+)`).FindStringSubmatch(file.Name); match != nil {
			seen++
			if major, _ := strconv.Atoi(match[2]); major >= firstBroken[match[1]] {
				t.Errorf("the image has %s", file.Name)
			}
		}
	}
	if seen < 2 {
		t.Errorf("found %d debuggers", seen)
	}
}
