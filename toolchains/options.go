package toolchains

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	optionPattern = regexp.MustCompile(`(?s)^(?:-D)?([A-Za-z_][\w.+-]*)(?::[A-Z]+)?=(.*)$`)
	targetPattern = regexp.MustCompile(`^\w+$`)
)

// commonOptions are those of every source build.
func commonOptions() map[string]string {
	return map[string]string{
		"LLVM_ABI_BREAKING_CHECKS": "FORCE_OFF",
		"LLVM_INCLUDE_BENCHMARKS":  "OFF",
		"LLVM_INCLUDE_DOCS":        "OFF",
		"LLVM_INCLUDE_EXAMPLES":    "OFF",
		"LLVM_INCLUDE_TESTS":       "OFF",
		"PYTHON_EXECUTABLE":        "/usr/bin/python3",
		"CMAKE_C_COMPILER":         "/usr/bin/clang-16",
		"CMAKE_CXX_COMPILER":       "/usr/bin/clang++-16",
		"LLVM_USE_LINKER":          "lld-16",
		"LLVM_APPEND_VC_REV":       "OFF",
		"LLVM_ENABLE_WARNINGS":     "OFF",
		"LLVM_ENABLE_BINDINGS":     "OFF",
		"LLVM_INCLUDE_RUNTIMES":    "OFF",
		"LLVM_PARALLEL_LINK_JOBS":  "1",
	}
}

// ClangOptions add clang to a build, and change nothing in LLVM's own files.
var ClangOptions = map[string]string{
	"LLVM_ENABLE_PROJECTS":         "clang",
	"CLANG_LINK_CLANG_DYLIB":       "OFF",
	"CLANG_ENABLE_ARCMT":           "OFF",
	"CLANG_ENABLE_STATIC_ANALYZER": "OFF",
}

const linkWithBuildID = "-Wl,--build-id=sha1"

// configure gives the CMake options and the programs of an LLVM.
func configure(req Request) (options map[string]string, tools []string, err error) {
	options = commonOptions()
	maps.Copy(options, map[string]string{
		"CMAKE_BUILD_TYPE":       "Debug",
		"LLVM_TARGETS_TO_BUILD":  Architectures[req.Arch],
		"LLVM_ENABLE_ASSERTIONS": "ON",
		"LLVM_LINK_LLVM_DYLIB":   "ON",
	})
	link := linkWithBuildID
	if req.Kind == Debug {
		// DWARF 4, because the symbolizers of old majors misread 5.
		options["CMAKE_CXX_FLAGS_DEBUG"] = "-g -gdwarf-4 -gsplit-dwarf -ggnu-pubnames"
		options["CMAKE_C_FLAGS_DEBUG"] = "-g -gdwarf-4 -ggnu-pubnames"
		link += " -Wl,--gdb-index"
	} else {
		options["CMAKE_BUILD_TYPE"] = "Release"
	}
	suffix := strings.ToUpper(options["CMAKE_BUILD_TYPE"])
	options["CMAKE_EXE_LINKER_FLAGS_"+suffix], options["CMAKE_SHARED_LINKER_FLAGS_"+suffix] = link, link

	switch strings.ToLower(req.ABIChecks) {
	case "on":
		options["LLVM_ABI_BREAKING_CHECKS"] = "FORCE_ON"
	case "", "off":
	default:
		return nil, nil, fmt.Errorf("--abi-checks takes on or off, not %q", req.ABIChecks)
	}
	if len(req.Targets) > 0 {
		if options["LLVM_TARGETS_TO_BUILD"], err = targetList(req); err != nil {
			return nil, nil, err
		}
	}
	tools = []string{"opt", "llc", "llvm-as", "llvm-dis", "llvm-link", "llvm-config", "llvm-symbolizer", "FileCheck", "not", "count"}
	for _, project := range req.With {
		if !strings.EqualFold(project, "clang") {
			return nil, nil, fmt.Errorf("--with takes clang, not %q", project)
		}
	}
	if len(req.With) > 0 {
		tools = append(tools, "clang")
		maps.Copy(options, ClangOptions)
	}
	for _, option := range req.CMake {
		match := optionPattern.FindStringSubmatch(option)
		if match == nil {
			return nil, nil, fmt.Errorf("--cmake takes NAME=VALUE, not %q", option)
		}
		if slices.Contains(recipeOptions, match[1]) {
			return nil, nil, fmt.Errorf("--cmake cannot set %s: the image's layout and compiler depend on it", match[1])
		}
		options[match[1]] = match[2]
	}
	return options, tools, nil
}

var recipeOptions = []string{
	"CMAKE_INSTALL_PREFIX", "CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_BUILD_TYPE",
	"BUILD_SHARED_LIBS", "LLVM_LINK_LLVM_DYLIB", "LLVM_BUILD_LLVM_DYLIB", "LLVM_LIBDIR_SUFFIX",
}

func targetList(req Request) (string, error) {
	var targets []string
	for _, name := range req.Targets {
		name = strings.TrimSpace(name)
		i := slices.IndexFunc(knownTargets, func(t string) bool { return strings.EqualFold(t, name) })
		switch {
		case strings.EqualFold(name, "all"):
			return "all", nil
		case i >= 0:
			targets = append(targets, knownTargets[i])
		case req.Archive != nil && targetPattern.MatchString(name):
			targets = append(targets, name)
		default:
			return "", errors.New("unknown target " + strconv.Quote(name) + "; --targets takes all, or some of " + strings.Join(knownTargets, ", "))
		}
	}
	slices.Sort(targets)
	return strings.Join(slices.Compact(targets), ";"), nil
}
