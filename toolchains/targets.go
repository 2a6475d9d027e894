package toolchains

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// firstMajors maps each back end, in the spelling that CMake wants, to the first LLVM that has it. A fork may have others.
var firstMajors = map[string]int{
	"AArch64": 0, "AMDGPU": 0, "ARM": 0, "BPF": 0, "Hexagon": 0, "Lanai": 0, "Mips": 0, "MSP430": 0, "NVPTX": 0, "PowerPC": 0, "Sparc": 0,
	"SystemZ": 0, "WebAssembly": 0, "X86": 0, "XCore": 0, "RISCV": 9, "AVR": 11, "VE": 14, "LoongArch": 16, "SPIRV": 20,
}

var targetPattern = regexp.MustCompile(`^\w+$`)

// targetList gives one spelling to all lists of the same back ends. Any name is taken for a fork.
func targetList(lists []string, arch string, major int, fork bool) (string, error) {
	known := slices.Sorted(maps.Keys(firstMajors))
	offered := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return major != 0 && firstMajors[name] > major })
	var targets []string
	for _, name := range strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return strings.ContainsRune(",; \t", r) }) {
		if i := slices.IndexFunc(known, func(t string) bool { return strings.EqualFold(t, name) }); i >= 0 {
			name = known[i]
		}
		switch {
		case strings.EqualFold(name, "all"):
			return "all", nil
		case strings.EqualFold(name, "host"), strings.EqualFold(name, "native"):
			targets = append(targets, Architectures[arch])
		case slices.Contains(offered, name), fork && targetPattern.MatchString(name):
			targets = append(targets, name)
		case slices.Contains(known, name):
			return "", fmt.Errorf("LLVM %d has no target %s; use --version %d or later, or some of %s", major, name, firstMajors[name], strings.Join(offered, ", "))
		default:
			return "", fmt.Errorf("unknown target %q; --targets takes all, host, or some of %s", name, strings.Join(offered, ", "))
		}
	}
	if len(targets) == 0 {
		return Architectures[arch], nil
	}
	slices.Sort(targets)
	return strings.Join(slices.Compact(targets), ";"), nil
}
