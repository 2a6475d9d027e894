package toolchains

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
)

// File is a pinned download. Only its SHA256 decides what is built.
type File struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	// Size is 0 where it is not known.
	Size int64 `json:"size,omitempty"`
	// Suite and Dir place a file in Debian's pool.
	Suite string `json:"suite,omitempty"`
	Dir   string `json:"dir,omitempty"`
	// URL places any other file. With neither, it comes from the user's disk.
	URL string `json:"url,omitempty"`
	// Checkout is the folder that the file is packed from. Its edits share a build folder.
	Checkout string `json:"-"`
	// Major is the LLVM version that a checkout declares, or 0. Only the estimate of the cost uses it.
	Major int `json:"-"`
}

// Suite says where a Debian suite's files are kept.
type Suite struct {
	// Archive is "debian" or "debian-security".
	Archive string `json:"archive"`
	// Snapshot is a time at which the archive held every pinned file of the suite.
	Snapshot string `json:"snapshot"`
}

// Lock is the generated list of pins.
type Lock struct {
	Suites  map[string]Suite `json:"suites"`
	Sources map[int]File     `json:"sources"`
	// Packages holds, by architecture and then by set, the packages that the set adds to those below it.
	Packages map[string]map[string][]File `json:"packages"`
}

// PackageSet is a layer of Debian packages.
type PackageSet struct {
	Name string
	// On names the set that this one is installed over.
	On string
	// Wants is what apt is asked for.
	Wants []string
}

// The sets of packages. A source build compiles on Compilers, so a change to Debuggers or LLDBRuntime recompiles nothing.
const (
	Bootstrap = "bootstrap"
	Base      = "base"
	Compilers = "compilers"
	Debuggers = "debuggers"
	// LLDBHeaders are what LLDB is compiled against, and LLDBRuntime what it then loads.
	LLDBHeaders = "lldb-headers"
	LLDBRuntime = "lldb-runtime"
)

// BaseSuite is the Debian release that all images are made of.
const BaseSuite = "bookworm"

// PackageSets lists every set, each after the one that it is installed over.
func PackageSets() []PackageSet {
	sets := []PackageSet{
		{Name: Bootstrap, Wants: []string{"busybox-static"}},
		{Name: Base, Wants: []string{"?essential", "mawk", "usr-is-merged"}},
		{Name: Compilers, On: Base, Wants: []string{
			"clang-16", "lld-16", "g++", "cmake", "ninja-build", "make", "python3", "zlib1g-dev", "xz-utils", "bzip2", "zstd", "libmimalloc2.0",
		}},
		{Name: Debuggers, On: Compilers, Wants: []string{"gdb", "lldb-16", "less"}},
		{Name: LLDBHeaders, On: Compilers, Wants: []string{"swig", "python3-dev", "libedit-dev", "liblzma-dev", "libxml2-dev", "libncurses-dev"}},
		{Name: LLDBRuntime, On: Base, Wants: []string{"python3", "libpython3.11", "libedit2", "libxml2", "libncurses6", "libstdc++6"}},
	}
	for _, r := range Releases {
		if r.Packaged {
			name := packagedSet(LLVM, r.Major)
			wants := []string{name, name + "-dev", name + "-tools", fmt.Sprintf("clang-%d", r.Major)}
			sets = append(sets, PackageSet{Name: name, On: Debuggers, Wants: wants})
		}
		if r.Packaged && r.Major >= FirstLLDB {
			name := packagedSet(LLDB, r.Major)
			sets = append(sets, PackageSet{Name: name, On: LLDBRuntime, Wants: []string{name}})
		}
	}
	return sets
}

func packagedSet(product Product, major int) string { return fmt.Sprintf("%s-%d", product, major) }

//go:embed lock.json
var lockJSON []byte

var pins = sync.OnceValue(func() Lock {
	var lock Lock
	if err := json.Unmarshal(lockJSON, &lock); err != nil {
		panic(fmt.Sprintf("toolchains/lock.json: %v", err))
	}
	return lock
})

// Mirrors are the places that serve Debian's archives.
type Mirrors struct {
	// ByArchive holds the root URLs of each archive, best first.
	ByArchive map[string][]string
	// Snapshot is the root of the dated archives.
	Snapshot string
}

// DefaultSnapshot keeps files that the mirrors have dropped.
const DefaultSnapshot = "https://snapshot.debian.org/archive"

// URLs lists where the file can be had, in the order to try. For a file of Debian's, the last is the snapshot.
func (f File) URLs(m Mirrors) []string {
	if f.URL != "" {
		return []string{f.URL}
	}
	suite, ok := pins().Suites[f.Suite]
	if !ok {
		return nil
	}
	var urls []string
	for _, root := range m.ByArchive[suite.Archive] {
		urls = append(urls, root+"/"+f.Dir+"/"+f.Name)
	}
	// A point release moves security updates to the main archive, and they may then leave the security archive.
	if component, ok := strings.CutPrefix(f.Dir, "pool/updates/"); ok {
		for _, root := range m.ByArchive["debian"] {
			urls = append(urls, root+"/pool/"+component+"/"+f.Name)
		}
	}
	return append(urls, fmt.Sprintf("%s/%s/%s/%s/%s", m.Snapshot, suite.Archive, suite.Snapshot, f.Dir, f.Name))
}
