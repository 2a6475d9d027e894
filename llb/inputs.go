package llb

import (
	"io/fs"
	"path"

	"github.com/moby/buildkit/client/llb"

	"github.com/tcb-dev/tcb/toolchains"
)

// Input is a folder that the client serves to the builder. One of its fields is set.
type Input struct {
	// Scripts is served as it is.
	Scripts fs.FS
	// Files are served under the names of their digests.
	Files []toolchains.File
	// Busybox is a package, whose bin/busybox is served as busybox.
	Busybox *toolchains.File
	// NDK is a zip, whose servers and their facts are served as they lie under images.Prefix.
	NDK *toolchains.File
}

// mount names an input by its content, since BuildKit takes files of one name, size and time to be the same.
func (b *builder) mount(at, content string, input Input) llb.RunOption {
	name := "/tcb/" + path.Base(at) + "-" + content[:16]
	b.inputs[name] = input
	local := llb.Local(name, llb.SharedKeyHint(name), llb.LocalUniqueID(name), llb.WithCustomName(TransferStep))
	return llb.AddMount(at, local, llb.Readonly)
}

// TransferStep is the name of the steps that only send an input.
const TransferStep = "send files"

func (b *builder) scripts(at, group string) llb.RunOption {
	return b.mount(at, digest(scriptDigests(group)), Input{Scripts: scriptGroups()[group]})
}

func (b *builder) files(files ...toolchains.File) llb.RunOption {
	return b.mount("/tcb/files", digest(fileDigests(files)), Input{Files: files})
}

func (b *builder) busybox() llb.RunOption {
	return b.mount(path.Dir(busybox), b.spec.Busybox.SHA256, Input{Busybox: &b.spec.Busybox})
}
