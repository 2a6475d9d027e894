// Package toolchains holds the pins and the per-version facts, and turns a
// request for a toolchain into a Spec. It does no I/O.
package toolchains

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// DefaultMajor is the LLVM that is built when none is named.
const DefaultMajor = 10

// LastLegacyMajor is the last LLVM whose opt runs legacy passes.
const LastLegacyMajor = 16

// LastLegacyClang is the last clang whose pipeline takes legacy passes.
const LastLegacyClang = 14

// ClangManagerFlags returns what makes a clang use a pass manager, and whether it can.
func ClangManagerFlags(major int, legacy bool) ([]string, bool) {
	const firstNewByDefault = 13
	switch {
	case legacy && major >= firstNewByDefault:
		return []string{"-flegacy-pass-manager"}, major <= LastLegacyClang
	case !legacy && major < firstNewByDefault:
		return []string{"-fexperimental-new-pass-manager"}, true
	}
	return nil, true
}

// Release is one LLVM major. Its source is either Debian's tarball or upstream's.
type Release struct {
	Major   int
	Version string
	// Suite is the Debian suite whose source tarball the lock pins.
	Suite string
	// Tarball and SHA256 name upstream's release file, for a major that Debian lacks.
	Tarball, SHA256 string
	// Packaged says that Debian has binary packages of this major that run on the base suite.
	Packaged bool
	// Runtimes is the packaged major whose profile runtime writes this major's format, where the borrowed clang's does not.
	Runtimes int
}

// Releases is the catalogue. After a change to it, run `make pins`.
var Releases = []Release{
	{Major: 9, Version: "9.0.1", Suite: "bullseye", Packaged: true},
	{Major: 10, Version: "10.0.1", Tarball: "llvm-project-10.0.1.tar.xz", SHA256: "82ce06e7c2b6a688dd0aa8f0aaa20f44850b1e692cf6c59bf7eebdc28440abea", Runtimes: 11},
	{Major: 11, Version: "11.0.1", Suite: "bullseye", Packaged: true},
	{Major: 12, Version: "12.0.1", Tarball: "llvm-project-12.0.1.src.tar.xz", SHA256: "129cb25cd13677aad951ce5c2deb0fe4afc1e9d98950f53b51bdcfb5a73afa0e"},
	{Major: 13, Version: "13.0.1", Suite: "bookworm", Packaged: true},
	{Major: 14, Version: "14.0.6", Suite: "bookworm", Packaged: true},
	{Major: 15, Version: "15.0.6", Suite: "bookworm", Packaged: true},
	{Major: 16, Version: "16.0.6", Suite: "bookworm", Packaged: true},
	{Major: 17, Version: "17.0.6", Suite: "trixie"},
	{Major: 18, Version: "18.1.8", Suite: "trixie"},
	{Major: 19, Version: "19.1.7", Suite: "bookworm", Packaged: true},
	{Major: 20, Version: "20.1.8", Tarball: "llvm-project-20.1.8.src.tar.xz", SHA256: "6898f963c8e938981e6c4a302e83ec5beb4630147c7311183cf61069af16333d"},
	{Major: 21, Version: "21.1.8", Suite: "sid"},
	{Major: 22, Version: "22.1.8", Suite: "trixie", Packaged: true},
	{Major: 23, Version: "23.1.1", Suite: "sid"},
}

// Find returns the catalogue's row for a major.
func Find(major int) (Release, bool) {
	i := slices.IndexFunc(Releases, func(r Release) bool { return r.Major == major })
	if i < 0 {
		return Release{}, false
	}
	return Releases[i], true
}

// Source is the release's pinned source tarball.
func (r Release) Source() File {
	if r.Suite != "" {
		return pins().Sources[r.Major]
	}
	return File{
		Name:   r.Tarball,
		SHA256: r.SHA256,
		URL:    fmt.Sprintf("https://github.com/llvm/llvm-project/releases/download/llvmorg-%s/%s", r.Version, r.Tarball),
	}
}

// packagedMajors lists the majors, from the first on, that --packaged can take.
func packagedMajors(first int) string {
	var majors []string
	for _, r := range Releases {
		if r.Packaged && r.Major >= first {
			majors = append(majors, strconv.Itoa(r.Major))
		}
	}
	return strings.Join(majors, ", ")
}

// Architectures maps each supported architecture to its LLVM target.
var Architectures = map[string]string{"amd64": "X86", "arm64": "AArch64"}
