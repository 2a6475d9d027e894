package pass

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/pass/input"
)

// checkOptions refuses an option that a toolchain without assertions would reject or ignore.
func checkOptions(manifest images.Manifest, args []string) error {
	option := firstOption(args, "debug", "debug-only", "debug-counter", "print-debug-counter", "stats", "stats-json")
	if manifest.Assertions || option == "" {
		return nil
	}
	return fmt.Errorf("%s was built without assertions, so -%s does nothing in it; a source build has them: tcb build llvm --version %d --debug",
		manifest.ShortName(), option, manifest.Major())
}

// backEnds maps the start of an architecture's name to LLVM's name for its back end.
var backEnds = [][2]string{
	{"x86", "X86"}, {"i386", "X86"}, {"i686", "X86"}, {"aarch64", "AArch64"}, {"arm64", "AArch64"}, {"arm", "ARM"}, {"thumb", "ARM"},
	{"riscv", "RISCV"}, {"wasm", "WebAssembly"}, {"powerpc", "PowerPC"}, {"ppc", "PowerPC"}, {"mips", "Mips"}, {"s390", "SystemZ"},
	{"sparc", "Sparc"}, {"nvptx", "NVPTX"}, {"amdgcn", "AMDGPU"}, {"r600", "AMDGPU"}, {"bpf", "BPF"}, {"hexagon", "Hexagon"},
	{"loongarch", "LoongArch"}, {"avr", "AVR"}, {"msp430", "MSP430"}, {"lanai", "Lanai"}, {"xcore", "XCore"},
}

// review compares a plan with its input. It returns what the user should know, or why the run would mislead them.
func review(plan Plan, module input.Module, manifest images.Manifest) (notes []string, err error) {
	i := slices.IndexFunc(backEnds, func(pair [2]string) bool { return strings.HasPrefix(module.Triple, pair[0]) })
	if i >= 0 && !slices.Contains(manifest.Targets, backEnds[i][1]) {
		missing := fmt.Sprintf("the input is for %s, and %s lacks the back end %s", module.Triple, manifest.ShortName(), backEnds[i][1])
		cure := fmt.Sprintf("use a packaged toolchain, or: tcb build llvm --version %d --debug --targets %s", manifest.Major(), strings.Join(append(slices.Clone(manifest.Targets), backEnds[i][1]), ","))
		if plan.UsesTarget || plan.Program == images.LLC {
			return nil, fmt.Errorf("%s, so the pass would get wrong answers about the machine; %s", missing, cure)
		}
		notes = append(notes, fmt.Sprintf("%s, so LLVM's passes assume a generic machine; %s", missing, cure))
	}
	if plan.SkipsOptnone && len(module.Optnone) > 0 {
		notes = append(notes, fmt.Sprintf("the pass skips these functions, which are marked optnone: %s; give the C source as the input, or compile it with -Xclang -disable-O0-optnone", some(module.Optnone)))
	}
	return notes, nil
}

// unregisteredNote is empty if every analysis is registered.
func (p Plan) unregisteredNote() string {
	if len(p.Unregistered) == 0 {
		return ""
	}
	return fmt.Sprintf("the pass asks for the analysis %s, which no loaded plugin registers, and LLVM crashes on that; register it in registerAnalysisRegistrationCallback, or give its plugin with --load",
		strings.Join(p.Unregistered, " and "))
}

func some(names []string) string {
	const shown = 20
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
