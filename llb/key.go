package llb

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"

	"github.com/tcb-dev/tcb/toolchains"
)

// revision stands for graph.go in the key. Raise it when a change there changes what an image holds.
const revision = 2

// Key is the digest of all that decides the content of the spec's image, and of nothing else.
func Key(spec toolchains.Spec) string {
	recipe := []any{scriptDigests("packages"), scriptDigests(finishScripts[spec.Product])}
	if spec.Kind.FromSource() {
		recipe = append(recipe, scriptDigests("unpack"), scriptDigests("compile"), layerDigests(spec.BuildLayers))
	}
	var archive string
	if spec.Archive != nil {
		archive = spec.Archive.SHA256
	}
	return digest(revision, recipe, spec.Kind, spec.Major, spec.Arch, spec.Busybox.SHA256, layerDigests(spec.Layers), archive, spec.CMake, spec.Tools)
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

func scriptDigests(group string) map[string]string {
	digests, files := map[string]string{}, scriptGroup(group)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, name)
		digests[name] = fmt.Sprintf("%x", sha256.Sum256(content))
		return err
	})
	if err != nil {
		panic(err)
	}
	return digests
}
