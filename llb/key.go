package llb

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/toolchains"
)

// revision stands for graph.go in the key. Raise it when a change there changes what an image holds.
const revision = 3

// Key is the digest of all that decides the content of the spec's image, and of nothing else.
// The scripts that only measure and estimate, in the groups report and survey, are left out.
func Key(spec toolchains.Spec) string {
	recipe := []any{revision, images.Env, images.Cmd, scriptDigests("packages"), scriptDigests(finishScripts[spec.Product])}
	if spec.Kind.FromSource() {
		recipe = append(recipe, scriptDigests("unpack"), scriptDigests("compile"), layerDigests(spec.BuildLayers))
	}
	if spec.Utilities != nil {
		recipe = append(recipe, scriptDigests("utilities"), spec.Utilities.SHA256)
	}
	var archive string
	if spec.Archive != nil {
		archive = spec.Archive.SHA256
	}
	var systems []any
	for _, variant := range spec.Variants() {
		systems = append(systems, variant.Loan, layerDigests(variant.Layers))
	}
	return digest(recipe, spec.Kind, spec.Major, spec.Arch, spec.Busybox.SHA256, systems, archive, spec.CMake, spec.Tools, spec.OptionalTools,
		spec.AptNames, fileDigests(spec.Apt.Packages))
}

func digest(values ...any) string {
	text, err := json.Marshal(values)
	if err != nil {
		panic(err)
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

func fileDigests(files []toolchains.File) []string {
	var digests []string
	for _, file := range files {
		digests = append(digests, file.SHA256)
	}
	return digests
}

func layerDigests(layers []toolchains.Layer) [][]string {
	var digests [][]string
	for _, layer := range layers {
		digests = append(digests, fileDigests(layer.Packages))
	}
	return digests
}
