package compile

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/internal/session"
)

// The compilers of code that opt loads. They are the same in every image.
const (
	CC  = "/usr/bin/clang-16"
	CXX = "/usr/bin/clang++-16"
)

// defaultStandard is what CXX uses when no flag says.
const defaultStandard = "gnu++17"

// rules fit a compiler's command line to a toolchain. They force what its ABI and its debuggers need, and change nothing else.
type rules struct {
	facts images.Facts
	// user holds the flags of --cxxflag and -D. They come after a project's own.
	user []option
	// exists looks for a file in the session.
	exists func(path string) bool
	// notes say which flags were overridden.
	notes []string
}

func (r *rules) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.notes, text) {
		r.notes = append(r.notes, text)
	}
}

var (
	optimisation = regexp.MustCompile(`^-O([0-9sgz]|fast)?$`)
	// unhelpful flags would take the debug information or the symbols out of a plugin.
	unhelpful    = regexp.MustCompile(`^(-flto.*|-gsplit-dwarf.*|-s|-Wl,(-[sS]|--strip-\w+))$`)
	llvmIncludes = regexp.MustCompile(`^(/opt/llvm/include|/usr/lib/llvm-\d+/include|/usr/include/llvm-\d+)/?$`)
)

// optimisedNote starts the note that is given only when a file is compiled, since nearly every project gets it.
const optimisedNote = "compiling at -O0"

// compile returns the flags for C++ sources, or for C ones.
func (r *rules) compile(project []option, cxx bool) []option {
	project = slices.DeleteFunc(slices.Clone(project), func(o option) bool { return unhelpful.MatchString(o.name) })
	flags := slices.Concat(r.unoptimised(project), parse([]string{"-g", "-fstandalone-debug"}))
	if !cxx {
		return append(flags, parse([]string{"-fPIC", "-Wno-error", "-Wno-unknown-warning-option"})...)
	}
	flags = append(flags, slices.DeleteFunc(slices.Clone(r.user), option.isForLinker)...)
	flags = slices.DeleteFunc(flags, r.conflicts)
	var defines, abi []option
	for _, o := range parse(r.facts.CXXFlags) {
		switch {
		case o.is("-I", "-std=") || o.macro() == "NDEBUG":
		case o.is("-D") && !strings.HasPrefix(o.value, "_GLIBCXX"):
			defines = append(defines, o)
		default:
			abi = append(abi, o)
		}
	}
	// LLVM's own headers are not the user's to fix, and another compiler has other warnings.
	quiet := parse([]string{"-fPIC", "--system-header-prefix=llvm/", "--system-header-prefix=llvm-c/", "-Wno-error", "-Wno-unknown-warning-option"})
	return slices.Concat(defines, r.withHeaders(r.withStandard(flags)), abi, quiet)
}

// unoptimised replaces a project's optimisation, which would hide its variables, names and entry points. The preprocessor
// still sees the project's choice.
func (r *rules) unoptimised(project []option) []option {
	level := "-O0"
	project = slices.DeleteFunc(project, func(o option) bool {
		if optimisation.MatchString(o.name) {
			level = o.name
			return true
		}
		return false
	})
	if level == "-O0" || slices.ContainsFunc(r.user, func(o option) bool { return optimisation.MatchString(o.name) }) {
		return project
	}
	r.note("%s in place of the project's %s, so that a debugger can show everything; to keep it, add --cxxflag=%[2]s", optimisedNote, level)
	if level == "-Ofast" {
		project = append([]option{{name: "-ffast-math"}}, project...)
	}
	return append(project, option{"-D", "__OPTIMIZE__=1"})
}

// conflicts reports whether a flag would give a plugin that opt cannot load, and notes that.
func (r *rules) conflicts(o option) bool {
	oldStrings := slices.Contains(r.facts.CXXFlags, "-D_GLIBCXX_USE_CXX11_ABI=0")
	var reason string
	switch {
	case o.is("-frtti") && !r.facts.RTTI:
		reason = "this LLVM has no RTTI; build one with --cmake LLVM_ENABLE_RTTI=ON"
	case o.is("-stdlib=") && o.value != r.facts.CXXLibrary:
		reason = "this LLVM uses " + r.facts.CXXLibrary
	case o.is("-D") && o.macro() == "_GLIBCXX_USE_CXX11_ABI" && strings.HasSuffix(o.value, "=0") != oldStrings:
		reason = "this LLVM has the other string ABI"
	case o.is("-D") && o.macro() == "_GLIBCXX_DEBUG":
		reason = "it changes the layout of the containers that LLVM shares with a plugin"
	default:
		return false
	}
	r.note("%s is left out, since %s", o, reason)
	return true
}

// withStandard raises the language standard if LLVM's headers need a later one.
func (r *rules) withStandard(flags []option) []option {
	given := last(flags, "-std=")
	standard := given
	if given == "" {
		standard = defaultStandard
	}
	if year(standard) >= year(r.facts.CXXStandard) {
		return flags
	}
	dialect, _, _ := strings.Cut(standard, "++")
	_, needed, _ := strings.Cut(r.facts.CXXStandard, "++")
	raised := option{"-std=", dialect + "++" + needed}
	if given != "" {
		r.note("-std=%s is raised to %s, which the headers of LLVM %d need", given, raised.value, r.facts.Major())
	}
	return append(slices.DeleteFunc(flags, func(o option) bool { return o.is("-std=") }), raised)
}

// year orders the spellings of a standard: c++98, gnu++11, c++1z, c++2a.
func year(standard string) int {
	_, suffix, _ := strings.Cut(standard, "++")
	if draft, ok := map[string]int{"98": 0, "0x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2c": 26}[suffix]; ok {
		return draft
	}
	number, _ := strconv.Atoi(suffix)
	return number
}

// withHeaders puts LLVM's headers where the flags name them, or else last, so that the project's own come first.
func (r *rules) withHeaders(flags []option) (result []option) {
	if !slices.ContainsFunc(flags, option.namesLLVMHeaders) {
		flags = append(flags, option{"-isystem", images.Prefix + "/include"})
	}
	wrap := definesNDEBUG(flags) == r.facts.Assertions
	for _, o := range flags {
		if wrap && o.namesLLVMHeaders() {
			result = append(result, option{o.name, wrapperDir()})
		}
		result = append(result, o)
	}
	return result
}

func (o option) namesLLVMHeaders() bool {
	return o.isIncludeDir() && llvmIncludes.MatchString(filepath.Clean(o.value))
}

func definesNDEBUG(flags []option) (defined bool) {
	for _, o := range flags {
		if o.macro() == "NDEBUG" {
			defined = o.is("-D")
		}
	}
	return defined
}

func (o option) isForLinker() bool {
	return o.is("-L", "-Xlinker", "-z", "-rpath", "-u") || strings.HasPrefix(o.name, "-l") || strings.HasPrefix(o.name, "-Wl,") ||
		o.name == "" && !o.isSource()
}

var (
	llvmLibraryFlag = regexp.MustCompile(`^-l:?(lib)?(LLVM|Polly|clang|LTO$|Remarks$)`)
	llvmLibraryFile = regexp.MustCompile(`^(/opt/llvm|/usr/lib)/(.*/)?lib(LLVM|Polly|clang)[^/]*\.(a|so[.\d]*)$`)
	// llvm-config --system-libs may name these, though only a static LLVM needs them and the image may lack them.
	systemLibraries = []string{"-lzstd", "-ltinfo", "-lterminfo", "-lcurses", "-lncurses", "-lxml2", "-lz3", "-ledit", "-lffi", "-lpfm"}
	noUndefined     = regexp.MustCompile(`-z[, ]defs|-no-undefined`)
)

// link returns the flags for a shared library that is written to output. opt provides LLVM's symbols, so LLVM's libraries are left out.
func (r *rules) link(project []option, output string) []option {
	user := slices.DeleteFunc(slices.Clone(r.user), func(o option) bool {
		return !o.isForLinker() && !strings.HasPrefix(o.name, "-fsanitize") && !o.is("-pthread")
	})
	for _, o := range user {
		if noUndefined.MatchString(o.String()) {
			r.note("%s has no effect, since LLVM's symbols stay undefined until opt loads the plugin", o)
		}
	}
	project = slices.DeleteFunc(slices.Clone(project), func(o option) bool {
		return unhelpful.MatchString(o.name) || strings.HasPrefix(o.name, "-fuse-ld=") || r.conflicts(o)
	})
	all := slices.Concat(project, user)
	// tcb keeps a project's libraries side by side, or one level down if their names clash. They must be found before any
	// that the user's own build has left on the project's search path. A soname lets a library be found there by name.
	flags := parse([]string{"-Wl,-rpath,$ORIGIN", "-Wl,-rpath,$ORIGIN/..", "-Xlinker", "-soname=" + filepath.Base(output)})
	for _, o := range all {
		if !r.isLLVMLibrary(o) && !r.isAbsentSystemLibrary(o, all) {
			flags = append(flags, searchPath(o, output)...)
		}
	}
	// The symbol lets `tcb pass check` tell the major.
	return append(flags, parse([]string{
		"-fuse-ld=lld-16", "-Qunused-arguments", "-Wl,-z,undefs", "-Wl,--build-id", fmt.Sprintf("-Wl,--defsym=tcb_llvm_major_%d=0", r.facts.Major()),
	})...)
}

// searchPath keeps a run-time search path right when the library is moved away from where it was linked.
func searchPath(o option, output string) []option {
	list, ok := strings.CutPrefix(strings.Replace(o.name, "-Wl,-rpath=", "-Wl,-rpath,", 1), "-Wl,-rpath,")
	if !ok || strings.Contains(list, ",") {
		return []option{o}
	}
	var options []option
	for dir := range strings.SplitSeq(list, ":") {
		moved := strings.NewReplacer("$ORIGIN", filepath.Dir(output), "${ORIGIN}", filepath.Dir(output)).Replace(dir)
		for _, path := range slices.Compact([]string{dir, moved}) {
			if path != "" && !session.Within(path, session.Work) {
				options = append(options, option{"-Xlinker", "-rpath=" + path})
			}
		}
	}
	return options
}

// isLLVMLibrary tells LLVM's libraries from a project's own, which may be named alike.
func (r *rules) isLLVMLibrary(o option) bool {
	flag := o.String()
	if !llvmLibraryFlag.MatchString(flag) {
		return o.name == "" && llvmLibraryFile.MatchString(o.value)
	}
	name := strings.TrimPrefix(flag[2:], ":")
	return strings.HasPrefix(name, "LLVM-") || name == "clang-cpp" ||
		slices.ContainsFunc([]string{name, "lib" + name + ".a", "lib" + name + ".so"}, func(file string) bool { return r.exists(images.Prefix + "/lib/" + file) })
}

func (r *rules) isAbsentSystemLibrary(o option, all []option) bool {
	if !slices.Contains(systemLibraries, o.String()) {
		return false
	}
	dirs := []string{"/usr/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu"}
	for _, dir := range all {
		if dir.is("-L") {
			dirs = append(dirs, dir.value)
		}
	}
	return !slices.ContainsFunc(dirs, func(dir string) bool {
		stem := dir + "/lib" + o.String()[2:]
		return r.exists(stem+".so") || r.exists(stem+".a")
	})
}
