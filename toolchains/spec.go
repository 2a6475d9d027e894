package toolchains

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Product is what an image holds.
type Product string

// The products.
const (
	LLVM   Product = "llvm"
	LLDB   Product = "lldb"
	Server Product = "lldb-server"
)

// Kind is how a toolchain's LLVM comes to be.
type Kind string

// The kinds of toolchain.
const (
	Debug     Kind = "debug"
	Optimised Kind = "optimised"
	Packaged  Kind = "packaged"
	Prefix    Kind = "prefix"
	FromNDK   Kind = "ndk"
)

// FromSource reports whether the kind is compiled.
func (k Kind) FromSource() bool { return k == Debug || k == Optimised }

// Request is a toolchain as the user asked for it.
type Request struct {
	// Product is LLVM if it is empty.
	Product Product
	Kind    Kind
	// Version is a major, a whole version, or an NDK's name. Empty means the default, or whatever Archive holds.
	Version string
	Arch    string
	Targets []string
	// ABIChecks is "", "on" or "off".
	ABIChecks string
	// CMake holds NAME=VALUE options; of two with one name, the later counts.
	CMake []string
	With  []string
	// Archive replaces the catalogue's source. For Prefix it is the packed installation.
	Archive *File
	// Apt is for an LLVM only.
	Apt Apt
}

// Layer is a set of pinned packages.
type Layer struct {
	Name     string
	Packages []File
}

// Spec is everything that decides an image's content, pinned.
type Spec struct {
	Product Product
	Kind    Kind
	// Major is 0 where only the user's archive can tell.
	Major int
	Arch  string
	// Busybox is the package that unpacks the first layer.
	Busybox File
	// Layers are the image's, and BuildLayers those that a source build compiles on.
	Layers, BuildLayers []Layer
	Archive             *File
	CMake               map[string]string
	// Tools are the programs that a source build must make, and OptionalTools those that only some versions have.
	Tools, OptionalTools []string
	Loan                 Loan
	// Open says that the Loan is undecided, since only the unpacked Archive can tell its major. See Borrowing.
	Open bool
	// Utilities is the source that lit and the scripts that update tests come from, for an LLVM that is not compiled.
	Utilities *File
	// Apt is the last layer: the user's own packages.
	Apt Layer
	// AptNames are the packages that were asked for.
	AptNames []string
}

var versionPattern = regexp.MustCompile(`^([1-9]\d?)(\.\d+){0,2}$`)

// Resolve checks a request and pins it.
func Resolve(req Request) (Spec, error) {
	if _, ok := Architectures[req.Arch]; !ok {
		return Spec{}, fmt.Errorf("tcb builds for linux/amd64 and linux/arm64, not for %q", req.Arch)
	}
	spec := Spec{Product: cmp.Or(req.Product, LLVM), Kind: req.Kind, Arch: req.Arch, Busybox: pins().Packages[req.Arch][Bootstrap][0], Archive: req.Archive}
	switch req.Product {
	case LLDB:
		return resolveLLDB(spec, req)
	case Server:
		return resolveServer(spec, req)
	}
	spec, err := resolveLLVM(spec, req)
	if err != nil {
		return Spec{}, err
	}
	return spec.withApt(req.Apt)
}

func (s Spec) layers(sets ...string) (layers []Layer) {
	for _, name := range sets {
		if packages := pins().Packages[s.Arch][name]; len(packages) > 0 {
			layers = append(layers, Layer{Name: name, Packages: packages})
		}
	}
	return layers
}

func resolveLLVM(spec Spec, req Request) (Spec, error) {
	release, err := resolveRelease(req)
	if err != nil {
		return Spec{}, err
	}
	spec.Major = release.Major
	spec.Layers = spec.commonLayers()
	switch {
	case req.Kind.FromSource():
		if spec.Archive == nil {
			spec.Archive = new(release.Source())
		}
		spec.BuildLayers, spec.OptionalTools = spec.layers(Base, Compilers), EverydayTools
		if spec.CMake, spec.Tools, err = configure(req, release.Major); err != nil {
			return Spec{}, err
		}
	case len(req.Targets)+len(req.CMake)+len(req.With) > 0 || req.ABIChecks != "":
		return Spec{}, fmt.Errorf("--targets, --abi-checks, --cmake and --with configure a source build, and --%s takes binaries as they are; drop one or the other", req.Kind)
	case req.Kind == Packaged && !release.Packaged:
		return Spec{}, fmt.Errorf("LLVM %d has no packages in Debian, which has %s; build it from source with: tcb build llvm --version %[1]d --debug", release.Major, packagedMajors(0))
	case req.Kind == Packaged:
		spec.Layers = append(spec.Layers, spec.layers(runtimeSet(spec.Major), clangSet(spec.Major), packagedSet(LLVM, spec.Major))...)
		spec.Utilities = new(release.Source())
		return spec, nil
	}
	if major := cmp.Or(spec.Major, spec.Archive.Major); major != 0 {
		return spec.Borrowing(major), nil
	}
	spec.Open = spec.Kind.FromSource()
	return spec, nil
}

func resolveRelease(req Request) (Release, error) {
	if req.Version == "" {
		if req.Archive != nil {
			// A copy of the catalogue's tarball gives the catalogue's toolchain.
			release, _ := newest(math.MaxInt, func(r Release) bool { return r.Source().SHA256 == req.Archive.SHA256 })
			return release, nil
		}
		req.Version = strconv.Itoa(DefaultMajor)
	}
	known := fmt.Sprintf("the catalogue has majors %d to %d", Releases[0].Major, Releases[len(Releases)-1].Major)
	match := versionPattern.FindStringSubmatch(req.Version)
	if match == nil {
		return Release{}, fmt.Errorf("%q is not an LLVM version; %s, as in --version 14", req.Version, known)
	}
	major, _ := strconv.Atoi(match[1])
	if req.Archive != nil {
		return Release{Major: major}, nil
	}
	release, ok := Find(major)
	switch {
	case !ok:
		return Release{}, fmt.Errorf("unknown LLVM version %s: %s; for another, give its tarball with --source", req.Version, known)
	case !strings.HasPrefix(release.Version+".", req.Version+"."):
		return Release{}, fmt.Errorf("the catalogue's LLVM %d is %s, not %s; use --version %[1]d, or give the tarball with --source", major, release.Version, req.Version)
	}
	return release, nil
}

// Files lists every download that the spec needs.
func (s Spec) Files() []File {
	files := []File{s.Busybox}
	for _, layer := range slices.Concat(s.Layers, s.BuildLayers, []Layer{s.Apt}) {
		for _, file := range layer.Packages {
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	if s.Utilities != nil {
		files = append(files, *s.Utilities)
	}
	if s.Archive != nil {
		files = append(files, *s.Archive)
	}
	return files
}

// Projects lists the folders beside llvm that a source build needs.
func (s Spec) Projects() []string {
	return strings.FieldsFunc(s.CMake["LLVM_ENABLE_PROJECTS"], func(r rune) bool { return r == ';' })
}
