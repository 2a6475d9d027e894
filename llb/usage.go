package llb

import (
	"github.com/moby/buildkit/client/llb"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/toolchains"
)

// Usage is a graph whose file usage holds the number of bytes in the spec's build folder.
func Usage(spec toolchains.Spec, opts Options) Graph {
	b := newBuilder(spec, opts)
	run := step(llb.Scratch(), "measure the build folder", []string{busybox, "sh", "/tcb/scripts/usage.sh", images.BuildDir},
		b.busybox(), b.scripts("/tcb/scripts", "survey"), b.buildFolder(), llb.AddEnv("TCB_NONCE", opts.Nonce))
	return Graph{State: run.AddMount("/tcb/out", llb.Scratch()), Inputs: b.inputs}
}
