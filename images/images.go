// Package images says what a toolchain image promises: its paths, its names and its manifest.
package images

import (
	"fmt"
	"strings"
)

// Paths in every image.
const (
	Prefix = "/opt/llvm"
	Bin    = Prefix + "/bin"
	Opt    = Bin + "/opt"
	Clang  = Bin + "/clang"
	// SourceDir and BuildDir are where a debug build's DWARF finds LLVM's files.
	SourceDir = Prefix + "/src"
	BuildDir  = Prefix + "/build"
	// FactsPath holds the measured part of the manifest.
	FactsPath = Prefix + "/facts.json"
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

// ManifestLabel is the label that carries the manifest, as JSON.
const ManifestLabel = "dev.tcb.manifest"

// Repository is the name of every LLVM image, before its tag.
const Repository = "tcb-llvm"

// Tag names the image with a key. major is 0 where the request does not say it.
func Tag(major int, kind, key string) string {
	name := kind
	if major != 0 {
		name = fmt.Sprintf("%d-%s", major, kind)
	}
	return fmt.Sprintf("%s:%s-%.12s", Repository, name, key)
}

// Image is a toolchain that an engine holds.
type Image struct {
	Tag      string   `json:"image"`
	ID       string   `json:"id"`
	Key      string   `json:"key"`
	Size     int64    `json:"size"`
	Manifest Manifest `json:"manifest"`
}

// Own reports whether tag is the one that tcb gave the image. Images that
// are derived from it inherit its labels, but not its tag.
func Own(tag, key string) bool {
	return strings.HasPrefix(tag, Repository+":") && strings.HasSuffix(tag, fmt.Sprintf("-%.12s", key))
}
