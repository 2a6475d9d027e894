package toolchains

import (
	"cmp"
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
	// Snapshot replaces the suite's, for a file that was pinned later than tcb's own.
	Snapshot string `json:"snapshot,omitempty"`
	// URL places any other file. With neither, it comes from the user's disk.
	URL string `json:"url,omitempty"`
	// Checkout is the folder that the file is packed from. Its edits share a build folder.
	Checkout string `json:"-"`
	// Major is the LLVM version that a checkout or a prefix declares, or 0.
	Major int `json:"-"`
	// HasClang says that a prefix has a clang.
	HasClang bool `json:"-"`
}

// Package is the name of the Debian package that the file holds.
func (f File) Package() string {
	name, _, _ := strings.Cut(f.Name, "_")
	return name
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
	return append(urls, fmt.Sprintf("%s/%s/%s/%s/%s", m.Snapshot, suite.Archive, cmp.Or(f.Snapshot, suite.Snapshot), f.Dir, f.Name))
}
