package compile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tcb-dev/tcb/internal/session"
)

// option is one argument of a compiler, with its value if that is the next word. A file has only a value.
type option struct{ name, value string }

// joinable options take their value in the same word or the next. separate ones take only the next.
var (
	joinable = []string{"-isystem", "-iquote", "-idirafter", "-I", "-L", "-D", "-U", "-MF", "-MT", "-MQ", "-o", "-x", "--sysroot=", "-std=", "-stdlib="}
	separate = []string{
		"-include", "-include-pch", "-imacros", "-isysroot", "--sysroot", "-Xclang", "-Xlinker", "-Xpreprocessor", "-Xassembler", "-mllvm",
		"-target", "-arch", "-z", "-T", "-u", "-B", "-MJ", "--param", "-rpath", "-soname", "-l",
	}
)

func parse(args []string) (options []option) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		prefix := slices.IndexFunc(joinable, func(name string) bool { return strings.HasPrefix(arg, name) })
		switch {
		case i+1 < len(args) && (slices.Contains(separate, arg) || slices.Contains(joinable, arg) && !strings.HasSuffix(arg, "=")):
			i++
			options = append(options, option{arg, args[i]})
		case prefix >= 0:
			options = append(options, option{joinable[prefix], arg[len(joinable[prefix]):]})
		case strings.HasPrefix(arg, "-") && arg != "-":
			options = append(options, option{name: arg})
		default:
			options = append(options, option{value: arg})
		}
	}
	return options
}

func (o option) words() []string {
	switch {
	case o.name == "" || o.value != "" && (len(o.name) == 2 && strings.Contains("ILDU", o.name[1:]) || o.name == "-l") || strings.HasSuffix(o.name, "="):
		return []string{o.name + o.value}
	case o.value == "":
		return []string{o.name}
	}
	return []string{o.name, o.value}
}

func (o option) String() string { return strings.Join(o.words(), " ") }

func (o option) is(names ...string) bool { return slices.Contains(names, o.name) }

func (o option) isIncludeDir() bool { return o.is("-I", "-isystem", "-iquote", "-idirafter") }

func (o option) isSource() bool {
	return o.name == "" && !strings.HasPrefix(o.value, "@") && (IsCXX(o.value) || IsC(o.value))
}

// macro returns the name that a -D or -U is about.
func (o option) macro() string {
	if !o.is("-D", "-U") {
		return ""
	}
	name, _, _ := strings.Cut(o.value, "=")
	name, _, _ = strings.Cut(name, "(")
	return strings.TrimSpace(name)
}

func words(options []option) (args []string) {
	for _, o := range options {
		args = append(args, o.words()...)
	}
	return args
}

func has(options []option, names ...string) bool {
	return slices.ContainsFunc(options, func(o option) bool { return o.is(names...) })
}

// last returns the value of the last option of a name.
func last(options []option, name string) (value string) {
	for _, o := range options {
		if o.name == name {
			value = o.value
		}
	}
	return value
}

// CXXSuffixes are those of C++ source files, in lower case.
var CXXSuffixes = []string{".cpp", ".cc", ".cxx", ".c++"}

// IsCXX reports whether a path names a C++ source file.
func IsCXX(path string) bool {
	return slices.Contains(CXXSuffixes, strings.ToLower(filepath.Ext(path))) || filepath.Ext(path) == ".C"
}

// IsC reports whether a path names a C source file.
func IsC(path string) bool { return filepath.Ext(path) == ".c" }

// MeaningFlags returns those of a compiler's arguments that decide what a file means. The files, the outputs and the plugins are left out.
func MeaningFlags(args []string) []string {
	return words(slices.DeleteFunc(parse(args), func(o option) bool {
		return o.name == "" && !strings.HasPrefix(o.value, "@") || o.is("-c", "-S", "-E", "-o", "--", "-mllvm", "-fsyntax-only", "-emit-llvm", "-save-temps") ||
			strings.HasPrefix(o.name, "-M") || strings.HasPrefix(o.name, "-Wp,-M") || unhelpful.MatchString(o.name) || o.needsOwnClang()
	}))
}

// ResolveFlags makes the files and directories that a compiler's flags name absolute, and returns those that a session must mount.
// A path that does not exist under dir stays as it is.
func ResolveFlags(dir string, flags []string) (resolved, reads []string) {
	resolve := func(path string) string {
		absolute := session.Abs(dir, path)
		if _, err := os.Stat(absolute); path == "" || err != nil || session.InImage(absolute) {
			return path
		}
		reads = append(reads, session.WithNeighbours(absolute)...)
		return absolute
	}
	for _, o := range parse(flags) {
		switch name, value, _ := strings.Cut(o.name, "="); {
		case o.name == "" && strings.HasPrefix(o.value, "@"):
			o.value = "@" + resolve(o.value[1:])
		case o.isIncludeDir() || o.is("", "-L", "-B", "-include", "-imacros", "-isysroot", "--sysroot", "--sysroot="):
			o.value = resolve(strings.TrimLeft(o.value, " "))
		case strings.HasPrefix(o.name, "-Wl,"):
			parts := strings.Split(o.name, ",")
			for i, part := range parts {
				if key, path, ok := strings.Cut(part, "="); ok && strings.HasPrefix(key, "-") {
					parts[i] = key + "=" + resolve(path)
				} else if strings.Contains(part, "/") || i > 0 && parts[i-1] == "-rpath" {
					parts[i] = resolve(part)
				}
			}
			o.name = strings.Join(parts, ",")
		case strings.HasPrefix(name, "-f") && strings.Contains(value, "/") && !strings.HasSuffix(name, "-map"):
			o.name = name + "=" + resolve(value)
		}
		resolved = append(resolved, o.words()...)
	}
	return resolved, reads
}
