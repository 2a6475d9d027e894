package toolchains

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	optionPattern = regexp.MustCompile(`(?s)^(?:-D)?([A-Za-z_][\w.+-]*)(?::([A-Z]+))?=(.*)$`)
	// switchPattern matches the options that are switches. Elsewhere, 1 may be a number and "on" a word.
	switchPattern = regexp.MustCompile(`^(LLVM|CLANG|LLDB)_((ENABLE|INCLUDE|BUILD|USE|TOOL|OPTIMIZED|FORCE|APPEND|INSTALL|REVERSE|UNREACHABLE)_\w+)$`)
)

// CoreTools are in every source build.
var CoreTools = []string{"opt", "llc", "llvm-as", "llvm-dis", "llvm-link", "llvm-config", "llvm-symbolizer", "FileCheck", "not", "count"}

// EverydayTools are built where the version has them.
var EverydayTools = []string{
	"lli", "llvm-extract", "llvm-diff", "llvm-reduce", "llvm-profdata", "llvm-nm", "llvm-objdump", "llvm-ar", "bugpoint", "split-file",
}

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
		// From 23 on, LLVM would add precompiled headers of its own to the recipe's.
		"CMAKE_DISABLE_PRECOMPILE_HEADERS": "ON",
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
func configure(req Request, major int) (options map[string]string, tools []string, err error) {
	options = commonOptions()
	maps.Copy(options, map[string]string{
		"CMAKE_BUILD_TYPE":       "Debug",
		"LLVM_TARGETS_TO_BUILD":  strings.Join(req.Targets, ";"),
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
	tools = slices.Clone(CoreTools)
	for _, project := range req.With {
		if !strings.EqualFold(project, "clang") {
			return nil, nil, fmt.Errorf("--with takes clang, not %q", project)
		}
	}
	if len(req.With) > 0 {
		tools = append(tools, "clang")
		maps.Copy(options, ClangOptions)
	}
	if err := addUserOptions(options, req.CMake); err != nil {
		return nil, nil, err
	}
	options["LLVM_TARGETS_TO_BUILD"], err = targetList([]string{options["LLVM_TARGETS_TO_BUILD"]}, req.Arch, major, req.Archive != nil)
	return options, tools, err
}

// addUserOptions gives each switch one spelling, so that equal builds have equal keys.
func addUserOptions(options map[string]string, given []string) error {
	for _, option := range given {
		match := optionPattern.FindStringSubmatch(option)
		if match == nil {
			return fmt.Errorf("--cmake takes NAME=VALUE, not %q", option)
		}
		name, kind, value := match[1], match[2], match[3]
		if slices.Contains(recipeOptions, name) {
			return fmt.Errorf("--cmake cannot set %s: the image's layout and compiler depend on it", name)
		}
		if kind == "BOOL" || switchPattern.MatchString(name) {
			switch strings.ToUpper(value) {
			case "1", "ON", "YES", "TRUE", "Y":
				value = "ON"
			case "0", "OFF", "NO", "FALSE", "N":
				value = "OFF"
			}
		}
		options[name] = value
	}
	for _, offByDefault := range []string{"LLVM_ENABLE_RTTI", "LLVM_ENABLE_EH"} {
		if options[offByDefault] == "OFF" {
			delete(options, offByDefault)
		}
	}
	if options["LLVM_ENABLE_EH"] == "ON" && options["LLVM_ENABLE_RTTI"] != "ON" {
		return errors.New("LLVM cannot be built with exceptions and without RTTI; add --cmake LLVM_ENABLE_RTTI=ON")
	}
	return nil
}

var recipeOptions = []string{
	"CMAKE_INSTALL_PREFIX", "CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER", "CMAKE_BUILD_TYPE",
	"BUILD_SHARED_LIBS", "LLVM_LINK_LLVM_DYLIB", "LLVM_BUILD_LLVM_DYLIB", "LLVM_LIBDIR_SUFFIX", "CMAKE_DISABLE_PRECOMPILE_HEADERS",
}
