package toolchains

import (
	"fmt"
	"slices"
	"strings"
)

// Apt is what --apt adds to a toolchain: some Debian packages with their dependencies, pinned.
type Apt struct {
	// Names are the packages that were asked for, sorted.
	Names []string `json:"names"`
	// Packages holds, by architecture, the files to install over CommonPackages. An architecture that lacks a package has no entry.
	Packages map[string][]File `json:"packages"`
}

// CommonPackages are those that every LLVM toolchain has.
func CommonPackages(arch string) (files []File) {
	for _, layer := range (Spec{Arch: arch}).commonLayers() {
		files = append(files, layer.Packages...)
	}
	return files
}

func (s Spec) commonLayers() []Layer { return s.layers(Base, Compilers, Debuggers, Tools) }

// KeyringPackage holds the keys that sign Debian's indexes.
func KeyringPackage() File { return pins().Packages["amd64"][Keyring][0] }

// BaseSnapshot is the time at which the base suite was pinned, in the form of Suite.Snapshot.
func BaseSnapshot() string { return pins().Suites[BaseSuite].Snapshot }

func (s Spec) withApt(apt Apt) (Spec, error) {
	if len(apt.Names) == 0 {
		return s, nil
	}
	files, ok := apt.Packages[s.Arch]
	if !ok {
		return Spec{}, fmt.Errorf("Debian %s cannot install %s on %s; change --apt, or build for another --platform", BaseSuite, strings.Join(apt.Names, ", "), s.Arch) //nolint:staticcheck // Debian is a name.
	}
	s.AptNames, s.Apt = apt.Names, Layer{Name: "your packages", Packages: files}
	for _, layer := range s.Layers {
		s.Apt.Packages = slices.DeleteFunc(slices.Clone(s.Apt.Packages), func(added File) bool {
			return slices.ContainsFunc(layer.Packages, func(had File) bool { return had.SHA256 == added.SHA256 })
		})
	}
	return s, nil
}
