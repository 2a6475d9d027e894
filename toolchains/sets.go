package toolchains

import (
	"fmt"
	"slices"
)

// PackageSet is a layer of Debian packages.
type PackageSet struct {
	Name string
	// On names the set that this one is installed over.
	On string
	// Wants is what apt is asked for.
	Wants []string
	// Without names dependencies that the image does not use. They stay out of later sets too, until one wants them.
	Without []string
	// Old says that the set may take packages from OldSuite.
	Old bool
}

// The sets of packages. A source build compiles on Compilers, so a change to a later set recompiles nothing.
const (
	Bootstrap = "bootstrap"
	// Keyring holds the keys that sign Debian's indexes. It is in no image.
	Keyring   = "keyring"
	Base      = "base"
	Compilers = "compilers"
	Debuggers = "debuggers"
	Tools     = "tools"
	// LLDBHeaders are what LLDB is compiled against, and LLDBRuntime what it then loads.
	LLDBHeaders = "lldb-headers"
	LLDBRuntime = "lldb-runtime"
)

const (
	// BaseSuite is the Debian release that all images are made of.
	BaseSuite = "bookworm"
	// OldSuite has the packages of LLVM 9 and 11, which also run on BaseSuite.
	OldSuite = "bullseye"
)

// PackageSets lists every set, each after the one that it is installed over.
func PackageSets() []PackageSet {
	sets := []PackageSet{
		{Name: Bootstrap, Wants: []string{"busybox-static"}},
		{Name: Keyring, Wants: []string{"debian-archive-keyring"}},
		{Name: Base, Wants: []string{"?essential", "mawk", "usr-is-merged"}},
		{Name: Compilers, On: Base, Without: []string{"libclang1-16"}, Wants: []string{
			"clang-16", "lld-16", "g++", "cmake", "ninja-build", "make", "python3", "zlib1g-dev", "xz-utils", "bzip2", "zstd", "libmimalloc2.0",
		}},
		{Name: Debuggers, On: Compilers, Wants: []string{"gdb", "lldb-16", "less"}},
		// Left out are the libraries for 32-bit programs, and those for graphviz's windows and its rarer bitmap formats.
		{Name: Tools, On: Debuggers, Wants: []string{"graphviz", "libclang-rt-16-dev"}, Without: []string{
			"libc6-i386", "lib32gcc-s1", "lib32stdc++6", "libgd3", "libxaw7", "libxmu6", "libxt6", "liblab-gamut1",
		}},
		{Name: LLDBHeaders, On: Compilers, Wants: []string{"swig", "python3-dev", "libedit-dev", "liblzma-dev", "libxml2-dev", "libncurses-dev"}},
		{Name: LLDBRuntime, On: Base, Wants: []string{"python3", "libpython3.11", "libedit2", "libxml2", "libncurses6", "libstdc++6"}},
	}
	for _, r := range Releases {
		if r.Packaged {
			sets = append(sets, r.packageSets()...)
		}
	}
	return sets
}

// packageSets are a packaged release's runtimes, its clang and the rest of its LLVM, which a toolchain takes as far as it needs.
func (r Release) packageSets() []PackageSet {
	named := func(formats ...string) (names []string) {
		for _, format := range formats {
			names = append(names, fmt.Sprintf(format, r.Major))
		}
		return names
	}
	old := r.Suite == OldSuite
	runtimes := PackageSet{Name: runtimeSet(r.Major), On: Tools, Old: old, Wants: named("libclang-rt-%d-dev")}
	if slices.Contains([]int{9, 11, 13, 15}, r.Major) {
		// Debian keeps these runtimes with clang's own headers.
		runtimes.Wants, runtimes.Without = named("libclang-common-%d-dev"), named("libllvm%d")
	}
	clang := PackageSet{Name: clangSet(r.Major), On: runtimes.Name, Old: old, Wants: named("clang-%d", "libllvm%d"), Without: named("libclang1-%d")}
	if old {
		// These clangs use the base suite's GCC in place of their own.
		clang.Without = append(clang.Without, "libstdc++-10-dev", "libgcc-10-dev", "libobjc-10-dev")
	}
	sets := []PackageSet{runtimes, clang, {
		Name: packagedSet(LLVM, r.Major), On: clang.Name, Old: old,
		Wants: named("llvm-%d", "llvm-%d-dev", "llvm-%d-tools", "libclang-%d-dev", "libclang1-%d"),
	}}
	if r.Major >= FirstLLDB {
		sets = append(sets, PackageSet{Name: packagedSet(LLDB, r.Major), On: LLDBRuntime, Wants: named("lldb-%d")})
	}
	return sets
}

func runtimeSet(major int) string { return fmt.Sprintf("runtimes-%d", major) }

func clangSet(major int) string { return fmt.Sprintf("clang-%d", major) }

func packagedSet(product Product, major int) string { return fmt.Sprintf("%s-%d", product, major) }
