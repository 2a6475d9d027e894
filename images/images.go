// Package images says what a toolchain image promises: its paths, its names and its manifest.
package images

import (
	"fmt"
	"strings"
	"time"
)

// Paths in every image.
const (
	Prefix = "/opt/llvm"
	Bin    = Prefix + "/bin"
	Opt    = Bin + "/opt"
	Clang  = Bin + "/clang"
	LLC    = Bin + "/llc"
	// SourceDir and BuildDir are where a debug build's DWARF finds LLVM's files.
	SourceDir = Prefix + "/src"
	BuildDir  = Prefix + "/build"
	// FactsPath holds the measured part of the manifest.
	FactsPath = Prefix + "/facts.json"
	// LightSymbols is, in a debug build, the symbol file for opt and libLLVM whose index leaves out templates and the C++ library.
	LightSymbols = Prefix + "/lib/debug/opt.light"
	// ContentPath holds the digest of the other files, in all but an lldb-server image.
	ContentPath = "/tcb/content"
	// ServerDir holds an lldb-server image's servers, each in a folder named for its architecture.
	ServerDir = Prefix + "/servers"
	// Busybox is the one program of an lldb-server image that runs on the engine.
	Busybox = "/bin/busybox"
	// Path is the PATH of every session.
	Path = Bin + ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// Env is the image's environment. It names LLVM under each variable that pass projects look at.
var Env = []string{
	"PATH=" + Path,
	"LANG=C.UTF-8",
	"LLVM_DIR=" + Prefix + "/lib/cmake/llvm",
	"LLVM_HOME=" + Prefix,
	"LLVM_ROOT=" + Prefix,
	"LLVM_INSTALL_DIR=" + Prefix,
	"LT_LLVM_INSTALL_DIR=" + Prefix,
	"LLVM_CONFIG=" + Bin + "/llvm-config",
}

// Cmd is what the image runs by default.
var Cmd = []string{"bash"}

// ManifestLabel is the label that carries the manifest, as JSON.
const ManifestLabel = "dev.tcb.manifest"

// What an image can hold.
const (
	LLVM   = "llvm"
	LLDB   = "lldb"
	Server = "lldb-server"
)

// Tag names the image with a key. major is 0 where the request does not say it.
func Tag(product string, major int, kind, key string) string {
	name := kind
	if major != 0 {
		name = fmt.Sprintf("%d-%s", major, kind)
	}
	return fmt.Sprintf("tcb-%s:%s-%.12s", product, name, key)
}

// Image is a toolchain that an engine holds.
type Image struct {
	Tag      string   `json:"image"`
	ID       string   `json:"id"`
	Key      string   `json:"key"`
	Size     int64    `json:"size"`
	Manifest Manifest `json:"manifest"`
	// Tags are all the tags that tcb gave the image, shortest first.
	Tags []string `json:"-"`
	// Tagged is when the engine last tagged the image, if it records that.
	Tagged time.Time `json:"-"`
}

// ShortID is the image's name in the work folder.
func (i Image) ShortID() string { return fmt.Sprintf("%.12s", strings.TrimPrefix(i.ID, "sha256:")) }

// DigestTag names the image that has a digest in a cache.
func DigestTag(product, digest string) string {
	return "tcb-" + product + ":" + strings.Replace(digest, ":", "-", 1)
}

// IsDigestTag reports whether a tag was made by DigestTag.
func IsDigestTag(tag string) bool { return strings.Contains(tag, ":sha256-") }

// Own reports whether tag is one that tcb gave the image. Images that
// are derived from it inherit its labels, but not its tag.
func Own(tag string, m Manifest) bool {
	return strings.HasPrefix(tag, "tcb-"+m.Product+":") && (strings.HasSuffix(tag, fmt.Sprintf("-%.12s", m.Key)) || IsDigestTag(tag))
}
