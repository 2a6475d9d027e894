// Package llb turns a Spec into a BuildKit graph and a content key. It needs no daemon.
//
// The graph uses only what Docker 20.10 has, and no step has a network.
package llb

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/moby/buildkit/client/llb"

	"github.com/tcb-dev/tcb/images"
	"github.com/tcb-dev/tcb/toolchains"
)

// Epoch is the time of every file in an image, and of the image itself.
const Epoch = 946684800

// JobsSecret is the secret that holds the number of jobs, which keeps it out of every cache key.
const JobsSecret = "jobs"

// Mark is in the description of every record that these graphs leave in a builder's cache.
const Mark = "/tcb/"

const busybox = "/tcb/busybox/busybox"

// Graph is a state and the client's files that it reads.
type Graph struct {
	State  llb.State
	Inputs map[string]Input
}

// Options change how a graph is solved, never what it makes.
type Options struct {
	// NoCache compiles LLVM again, in an empty build folder.
	NoCache bool
	// Nonce makes a step that looks at the builder run again.
	Nonce string
}

type builder struct {
	spec   toolchains.Spec
	opts   Options
	inputs map[string]Input
}

func newBuilder(spec toolchains.Spec, opts Options) *builder {
	return &builder{spec: spec, opts: opts, inputs: map[string]Input{}}
}

// Image is the graph of the spec's root file system.
func Image(spec toolchains.Spec, opts Options) Graph {
	b := newBuilder(spec, opts)
	root := b.system(len(spec.Layers))
	finish := []llb.RunOption{
		b.scripts("/tcb/scripts", "finish"), b.scripts("/tcb/common", "packages"),
	}
	args := []string{"sh", "/tcb/scripts/finish.sh"}
	switch spec.Kind {
	case toolchains.Packaged:
		args = append(args, "packaged", strconv.Itoa(spec.Major))
	case toolchains.Prefix:
		args = append(args, "archive")
		finish = append(finish, b.files(*spec.Archive))
	default:
		args = append(args, "staged")
		// A writable mount spares BuildKit from hashing its content.
		finish = append(finish, llb.AddMount("/tcb/in", b.compile()))
	}
	if opts.NoCache {
		finish = append(finish, llb.IgnoreCache)
	}
	return Graph{step(root, "assemble the image", args, finish...).Root(), b.inputs}
}

// Survey is a graph whose file builder.json holds the builder's cpus, memory and free disk.
func Survey(spec toolchains.Spec, opts Options) Graph {
	b := newBuilder(spec, opts)
	run := step(llb.Scratch(), "check memory and disk", []string{busybox, "sh", "/tcb/scripts/survey.sh"},
		b.busybox(), b.scripts("/tcb/scripts", "survey"), llb.AddEnv("TCB_NONCE", opts.Nonce))
	return Graph{run.AddMount("/tcb/out", llb.Scratch()), b.inputs}
}

// Log is a graph whose file build.log is the whole log of the spec's last compile.
func Log(spec toolchains.Spec, opts Options) Graph {
	b := newBuilder(spec, opts)
	run := step(llb.Scratch(), "fetch the log", []string{busybox, "cp", images.BuildDir + "/build.log", "/tcb/out/"},
		b.busybox(), b.buildFolder(), llb.AddEnv("TCB_NONCE", opts.Nonce))
	return Graph{run.AddMount("/tcb/out", llb.Scratch()), b.inputs}
}

func step(on llb.State, name string, args []string, opts ...llb.RunOption) llb.ExecState {
	return on.Run(append([]llb.RunOption{
		llb.Args(args),
		llb.WithCustomName(name),
		llb.Network(llb.NetModeNone),
		llb.AddEnv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"),
		llb.AddEnv("LC_ALL", "C.UTF-8"),
		llb.AddEnv("DEBIAN_FRONTEND", "noninteractive"),
		llb.AddEnv("SOURCE_DATE_EPOCH", strconv.Itoa(Epoch)),
	}, opts...)...)
}

// system is Debian with the spec's first layers.
func (b *builder) system(layers int) llb.State {
	state := llb.Scratch()
	for i, layer := range b.spec.Layers[:layers] {
		args := []string{"sh", "/tcb/scripts/install.sh"}
		opts := []llb.RunOption{b.scripts("/tcb/scripts", "packages"), b.files(layer.Packages...)}
		if i == 0 {
			args = []string{busybox, "sh", "/tcb/scripts/bootstrap.sh"}
			opts = append(opts, b.busybox())
		}
		state = step(state, fmt.Sprintf("install %s (%d packages)", layer.Name, len(layer.Packages)), args, opts...).Root()
	}
	return state
}

// compileLayers is the number of layers that LLVM is compiled on.
func (b *builder) compileLayers() int {
	return 1 + slices.IndexFunc(b.spec.Layers, func(l toolchains.Layer) bool { return l.Name == toolchains.Compilers })
}

// compile is the built LLVM, laid out as under images.Prefix.
func (b *builder) compile() llb.State {
	system := b.system(b.compileLayers())
	var again []llb.RunOption
	if b.opts.NoCache {
		// This also empties the step's cache mount.
		again = append(again, llb.IgnoreCache)
	}

	args := []string{"python3", "-B", "/tcb/scripts/unpack.py", "/tcb/files/" + b.spec.Archive.SHA256, strconv.Itoa(b.spec.Major)}
	source := step(system, "unpack the source", append(args, b.spec.Projects()...),
		append(again, b.scripts("/tcb/scripts", "unpack"), b.files(*b.spec.Archive))...,
	).AddMount("/tcb/out", llb.Scratch())

	args = slices.Concat([]string{"python3", "-B", "/tcb/scripts/build.py"}, b.spec.Tools, []string{"--"}, CMakeArgs(b.spec))
	return step(system, CompileStep, args, append(again,
		b.scripts("/tcb/scripts", "compile"),
		llb.AddMount(images.SourceDir, source),
		b.buildFolder(),
		llb.Dir(images.BuildDir),
		llb.AddSecret("/tcb/jobs", llb.SecretID(JobsSecret)),
	)...).AddMount("/tcb/out", llb.Scratch())
}

// CompileStep is the name of the step that compiles LLVM.
const CompileStep = "compile LLVM"

// buildFolder mounts the ninja tree. Its ID covers what ninja cannot see change:
// the source and the compilers, whose times are fixed, the options, and the script that drives the compiler.
func (b *builder) buildFolder() llb.RunOption {
	id := digest(b.spec.Archive.SHA256, layerDigests(b.spec.Layers[:b.compileLayers()]), b.spec.CMake,
		scriptDigests("unpack"), scriptDigests("compile")["batch.py"])
	return llb.AddMount(images.BuildDir, llb.Scratch(), llb.AsPersistentCacheDir("tcb-"+id, llb.CacheMountLocked))
}

// CMakeArgs are the spec's options as CMake takes them.
func CMakeArgs(spec toolchains.Spec) []string {
	var args []string
	for _, name := range slices.Sorted(maps.Keys(spec.CMake)) {
		args = append(args, "-D"+name+"="+spec.CMake[name])
	}
	return args
}
