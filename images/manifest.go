package images

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Format is the version of the manifest's layout.
const Format = 1

// Manifest describes an image.
type Manifest struct {
	Format int    `json:"format"`
	Key    string `json:"key"`
	// Product is LLVM, LLDB or Server. A label that has none describes an LLVM.
	Product string `json:"product"`
	// Kind is debug, optimised, packaged, prefix or ndk.
	Kind string `json:"kind"`
	Arch string `json:"arch"`
	// Content is a digest of the files, which is the same on every engine. It may be empty.
	Content string `json:"content,omitempty"`
	Facts
	CMake map[string]string `json:"cmake,omitempty"`
	// Apt names the packages that the user added.
	Apt     []string `json:"apt,omitempty"`
	Sources []Source `json:"sources"`
}

// Facts are measured from the image's files.
type Facts struct {
	LLVMVersion       string `json:"llvm_version"`
	DebugInfo         bool   `json:"debug_info"`
	Assertions        bool   `json:"assertions"`
	ABIBreakingChecks bool   `json:"abi_breaking_checks"`
	RTTI              bool   `json:"rtti"`
	CXXStandard       string `json:"cxx_standard"`
	CXXLibrary        string `json:"cxx_library"`
	// CXXFlags are what code that opt loads must be compiled with.
	CXXFlags []string `json:"cxx_flags"`
	// LegacyPasses says whether opt runs legacy passes, and LegacyFlags what it needs for that.
	LegacyPasses bool              `json:"legacy_passes"`
	LegacyFlags  []string          `json:"legacy_flags"`
	Targets      []string          `json:"targets"`
	Tools        []string          `json:"tools"`
	BuildIDs     map[string]string `json:"build_ids"`
	// BorrowedClang is the version of the packaged clang at Clang, in a toolchain that has no clang of its own.
	// Tools does not list a borrowed clang.
	BorrowedClang string `json:"borrowed_clang,omitempty"`
	// Features says what an LLDB was built with.
	Features map[string]bool `json:"features,omitempty"`
	// NDK is the revision that the Servers come from. They are listed by the NDK's name for their architecture.
	NDK     string                `json:"ndk,omitempty"`
	Servers map[string]ServerFile `json:"servers,omitempty"`
}

// ServerFile is one lldb-server.
type ServerFile struct {
	BuildID string `json:"build_id"`
	SHA256  string `json:"sha256"`
	Size    int64  `json:"size"`
}

// NDKName turns a revision such as 28.2.13676358 into the release's name, r28c.
func NDKName(revision string) string {
	var major, minor int
	if _, err := fmt.Sscanf(revision, "%d.%d", &major, &minor); err != nil || minor < 1 || minor > 25 {
		return fmt.Sprintf("r%d", major)
	}
	return fmt.Sprintf("r%d%c", major, 'a'+minor)
}

// Source is a file that went into the image.
type Source struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	// Version is a Debian package's whole version, with its epoch, and Distro its Debian release. Older manifests have neither.
	Version string `json:"version,omitempty"`
	Distro  string `json:"distro,omitempty"`
	// Dir and Snapshot say where Debian keeps a package that the user added. tcb knows that of its own packages.
	Dir      string `json:"dir,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
}

// ParseManifest reads the value of ManifestLabel.
func ParseManifest(label string) (Manifest, error) {
	m := Manifest{Product: LLVM}
	if err := json.Unmarshal([]byte(label), &m); err != nil {
		return m, fmt.Errorf("its manifest is damaged: %w", err)
	}
	if m.Format != Format {
		return m, fmt.Errorf("its manifest has format %d and this tcb reads %d; upgrade tcb", m.Format, Format)
	}
	return m, nil
}

// Major is LLVM's major version.
func (f Facts) Major() int {
	text, _, _ := strings.Cut(f.LLVMVersion, ".")
	major, _ := strconv.Atoi(text)
	return major
}

// Has reports whether the image has one of LLVM's programs.
func (f Facts) Has(tool string) bool { return slices.Contains(f.Tools, tool) }

// ShortName is the form that --toolchain takes: llvm-14-debug, lldb-19-packaged, or llvm-14 if optimised.
func (m Manifest) ShortName() string {
	if m.Product == Server {
		return Server + "-" + NDKName(m.NDK)
	}
	return ShortName(m.Product, m.Major(), m.Kind)
}

// ShortName leaves out a major of 0, which is not known yet.
func ShortName(product string, major int, kind string) string {
	return strings.Replace(strings.TrimSuffix(fmt.Sprintf("%s-%d-%s", product, major, kind), "-optimised"), "-0", "", 1)
}
