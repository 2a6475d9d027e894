package toolchains

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
)

const (
	// DefaultLLDB is the LLDB that is built when none is named. It pairs with DefaultNDK.
	DefaultLLDB = 19
	// FirstLLDB is the first to have lldb-dap.
	FirstLLDB = 18
	// LLDBTargets are those of phones and emulators.
	LLDBTargets = "AArch64;ARM;X86"
)

// LLDBFeatures are what an LLDB image must have, as LLDB names them. Debian 12 builds its own without LZMA.
func (s Spec) LLDBFeatures() []string {
	if s.Kind == Packaged {
		return []string{"python", "editline", "xml"}
	}
	return []string{"python", "editline", "xml", "lzma"}
}

func resolveLLDB(spec Spec, req Request) (Spec, error) {
	if req.Archive == nil {
		req.Version = cmp.Or(req.Version, strconv.Itoa(DefaultLLDB))
	}
	release, err := resolveRelease(req)
	switch {
	case err != nil:
		return Spec{}, err
	case release.Major != 0 && release.Major < FirstLLDB:
		return Spec{}, fmt.Errorf("tcb builds LLDB %d and later, which also serve older NDKs; use --version %d", FirstLLDB, DefaultLLDB)
	case req.Kind == Packaged && !release.Packaged:
		return Spec{}, fmt.Errorf("LLDB %d has no packages in Debian %s, which has %s; drop --packaged to build it from source", release.Major, BaseSuite, packagedMajors(FirstLLDB))
	}
	spec.Major, spec.Tools = release.Major, []string{"lldb", "lldb-dap", "lldb-server", "lldb-argdumper"}
	if req.Kind == Packaged {
		spec.Layers = spec.layers(Base, LLDBRuntime, packagedSet(LLDB, release.Major))
		return spec, nil
	}
	if spec.Archive == nil {
		spec.Archive = new(release.Source())
	}
	spec.Layers, spec.BuildLayers = spec.layers(Base, LLDBRuntime), spec.layers(Base, Compilers, LLDBHeaders)
	spec.CMake = commonOptions()
	maps.Copy(spec.CMake, ClangOptions)
	maps.Copy(spec.CMake, map[string]string{
		"LLVM_ENABLE_PROJECTS":              "clang;lldb",
		"LLVM_TARGETS_TO_BUILD":             LLDBTargets,
		"CMAKE_BUILD_TYPE":                  "Release",
		"CMAKE_CXX_FLAGS_RELEASE":           "-O2 -DNDEBUG",
		"CMAKE_EXE_LINKER_FLAGS_RELEASE":    linkWithBuildID + " -Wl,--strip-all",
		"CMAKE_SHARED_LINKER_FLAGS_RELEASE": linkWithBuildID + " -Wl,--strip-all",
		// Left to itself, CMake would quietly drop a feature whose library it does not find.
		"LLDB_ENABLE_PYTHON":        "ON",
		"LLDB_ENABLE_LIBEDIT":       "ON",
		"LLDB_ENABLE_LZMA":          "ON",
		"LLDB_ENABLE_LIBXML2":       "ON",
		"LLDB_ENABLE_CURSES":        "ON",
		"LLDB_ENABLE_LUA":           "OFF",
		"LLDB_PYTHON_RELATIVE_PATH": "lib/python3",
	})
	return spec, nil
}

// PairedLLDB is the LLDB to build for a server of a major: the first packaged one that is no older.
func PairedLLDB(server int) int {
	paired := DefaultLLDB
	for _, r := range Releases {
		if r.Packaged && paired < server && paired < r.Major {
			paired = r.Major
		}
	}
	return paired
}

// PairTrouble says what is known to fail between an LLDB and a server, by their majors.
func PairTrouble(lldb, server int, app bool) error {
	const lastToAbort, firstToReadAPKs = 13, 17
	var troubles []error
	if server <= lastToAbort {
		troubles = append(troubles, fmt.Errorf("lldb-server %d is known to abort when LLDB %d connects; if it does, use: --ndk %s", server, lldb, DefaultNDK))
	}
	if app && server < firstToReadAPKs {
		troubles = append(troubles, fmt.Errorf("lldb-server %d does not see libraries that are loaded from inside the APK; use NDK r26 or later, or set android:extractNativeLibs", server))
	}
	if lldb < server {
		troubles = append(troubles, fmt.Errorf("LLDB %d is older than lldb-server %d, and may misread what that NDK compiles; build a newer one with: tcb build lldb --version %d --packaged", lldb, server, PairedLLDB(server)))
	}
	return errors.Join(troubles...)
}
