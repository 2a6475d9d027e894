// Package llb turns a Spec into a BuildKit graph and a content key. It needs no daemon.
//
// The graph uses only what Docker 20.10 has, and no step has a network.
package llb

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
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

// Record matches the description of what these graphs leave in a builder's cache, and of no Dockerfile's step.
var Record = regexp.MustCompile(`^(local source for /tcb/\w+-[0-9a-f]{16}$|(cached )?mount /\S* from exec (` + busybox + ` |(sh|python3 -B) /tcb/scripts/))`)

const busybox = "/tcb/busybox/busybox"

// Graph is a state and the client's files that it reads.
type Graph struct {
	State  llb.State
	Inputs map[string]Input
	// Steps names what made each layer of an image.
	Steps []string
}

// Options change how a graph is solved, never what it makes.
type Options struct {
	// NoCache compiles LLVM again, in an empty build folder.
	NoCache bool
	// Fresh installs the packages again.
	Fresh bool
	// Nonce makes a step that looks at the builder run again.
	Nonce string
	// Plain is the tag of the same toolchain without Spec.Apt, in the engine that builds. Only the packages are then installed.
	Plain string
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
	if spec.Product == toolchains.Server {
		return Graph{b.servers(), b.inputs, []string{finishStep}}
	}
	root := b.system(spec.Layers)
	finish := []llb.RunOption{
		b.scripts("/tcb/scripts", finishScripts[spec.Product]), b.scripts("/tcb/common", "packages"),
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
	if spec.Product == toolchains.LLVM {
		finish = append(finish, llb.AddMount("/tcb/source", b.utilities()),
			llb.AddEnv("TCB_BORROWED_CLANG", strconv.Itoa(spec.Loan.Clang)), llb.AddEnv("TCB_BORROWED_RUNTIMES", strconv.Itoa(spec.Loan.Runtimes)))
	}
	var steps []string
	for _, layer := range spec.Layers {
		steps = append(steps, "install "+layer.Name)
	}
	root, steps = step(root, finishStep, args, b.uncached(finish...)...).Root(), append(steps, finishStep)
	if opts.Plain != "" {
		// The graph up to here may have left the builder's cache, or never have been in it.
		b = newBuilder(spec, opts)
		root = llb.Image(opts.Plain, llb.ResolveModePreferLocal, llb.WithCustomName(TransferStep))
	}
	if len(spec.Apt.Packages) > 0 {
		root, steps = b.install(root, spec.Apt, "sh", "/tcb/scripts/add.sh").Root(), append(steps, "install "+spec.Apt.Name)
	}
	return Graph{root, b.inputs, steps}
}

const finishStep = "assemble the image"

// finishScripts names, for each product, the scripts that assemble its image.
var finishScripts = map[toolchains.Product]string{toolchains.LLVM: "finish", toolchains.LLDB: "lldb", toolchains.Server: "server"}

// servers is an NDK's servers, and a busybox to read them out with.
func (b *builder) servers() llb.State {
	opts := []llb.RunOption{
		b.busybox(), b.scripts("/tcb/scripts", finishScripts[toolchains.Server]),
		b.mount("/tcb/ndk", digest(revision, b.spec.Archive.SHA256), Input{NDK: b.spec.Archive}),
	}
	return step(llb.Scratch(), finishStep, []string{busybox, "sh", "/tcb/scripts/finish.sh"}, b.uncached(opts...)...).AddMount("/tcb/out", llb.Scratch())
}

// Survey is a graph whose file builder.json holds the builder's cpus, memory and free disk.
func Survey(spec toolchains.Spec, opts Options) Graph {
	b := newBuilder(spec, opts)
	run := step(llb.Scratch(), "check memory and disk", []string{busybox, "sh", "/tcb/scripts/survey.sh"},
		b.busybox(), b.scripts("/tcb/scripts", "survey"), llb.AddEnv("TCB_NONCE", opts.Nonce))
	return Graph{State: run.AddMount("/tcb/out", llb.Scratch()), Inputs: b.inputs}
}

// Major is a graph whose file major holds the LLVM version of the spec's source, or 0.
func Major(spec toolchains.Spec, _ Options) Graph {
	b := newBuilder(spec, Options{})
	return Graph{State: b.source(), Inputs: b.inputs}
}

// Log is a graph whose file build.log is the whole log of the spec's last compile.
func Log(spec toolchains.Spec, opts Options) Graph {
	b := newBuilder(spec, opts)
	run := step(llb.Scratch(), "fetch the log", []string{busybox, "cp", images.BuildDir + "/build.log", "/tcb/out/"},
		b.busybox(), b.buildFolder(), llb.AddEnv("TCB_NONCE", opts.Nonce))
	return Graph{State: run.AddMount("/tcb/out", llb.Scratch()), Inputs: b.inputs}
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

// system is Debian with some layers.
func (b *builder) system(layers []toolchains.Layer) llb.State {
	state := b.install(llb.Scratch(), layers[0], busybox, "sh", "/tcb/scripts/bootstrap.sh").AddMount("/tcb/out", llb.Scratch())
	for _, layer := range layers[1:] {
		state = b.install(state, layer, "sh", "/tcb/scripts/install.sh").Root()
	}
	return state
}

func (b *builder) install(on llb.State, layer toolchains.Layer, args ...string) llb.ExecState {
	opts := []llb.RunOption{b.scripts("/tcb/scripts", "packages"), b.files(layer.Packages...)}
	if args[0] == busybox {
		opts = append(opts, b.busybox())
	}
	if b.opts.Fresh {
		opts = append(opts, llb.IgnoreCache)
	}
	return step(on, fmt.Sprintf("install %s (%d packages)", layer.Name, len(layer.Packages)), args, opts...)
}

// uncached makes a step run again under NoCache. It also empties the step's cache mount.
func (b *builder) uncached(opts ...llb.RunOption) []llb.RunOption {
	if b.opts.NoCache {
		return append(opts, llb.IgnoreCache)
	}
	return opts
}

// source is the unpacked archive, laid out as under images.SourceDir.
func (b *builder) source() llb.State {
	args := []string{"python3", "-B", "/tcb/scripts/unpack.py", "/tcb/files/" + b.spec.Archive.SHA256, strconv.Itoa(b.spec.Major)}
	return step(b.system(b.spec.BuildLayers), "unpack the source", append(args, b.spec.Projects()...),
		b.uncached(b.scripts("/tcb/scripts", "unpack"), b.files(*b.spec.Archive))...,
	).AddMount("/tcb/out", llb.Scratch())
}

// utilities holds llvm/utils, with lit and the scripts that update tests.
func (b *builder) utilities() llb.State {
	switch {
	case b.spec.Kind.FromSource():
		return b.source()
	case b.spec.Utilities == nil:
		return llb.Scratch()
	}
	withXZ := slices.IndexFunc(b.spec.Layers, func(l toolchains.Layer) bool { return l.Name == toolchains.Compilers })
	return step(b.system(b.spec.Layers[:withXZ+1]), "unpack lit", []string{"sh", "/tcb/scripts/utilities.sh"},
		b.uncached(b.scripts("/tcb/scripts", "utilities"), b.files(*b.spec.Utilities))...,
	).AddMount("/tcb/out", llb.Scratch())
}

// compile is the built LLVM, laid out as under images.Prefix.
func (b *builder) compile() llb.State {
	args := slices.Concat([]string{"python3", "-B", "/tcb/scripts/build.py"}, b.spec.Tools, b.spec.OptionalTools, []string{"--"}, CMakeArgs(b.spec))
	return step(b.system(b.spec.BuildLayers), CompileStep, args, b.uncached(
		b.scripts("/tcb/scripts", "compile"),
		b.scripts("/tcb/report", "report"),
		llb.AddEnv("PYTHONPATH", "/tcb/report"),
		llb.AddMount(images.SourceDir, b.source()),
		b.buildFolder(),
		llb.Dir(images.BuildDir),
		llb.AddSecret("/tcb/jobs", llb.SecretID(JobsSecret)),
	)...).AddMount("/tcb/out", llb.Scratch())
}

// CompileStep is the name of the step that compiles LLVM or LLDB.
const CompileStep = "compile"

// buildFolder mounts the ninja tree. Its ID covers what ninja cannot see change:
// the compilers, whose times are fixed, the options, and the script that drives the compiler.
// Each archive or checkout has its own, and the same one with clang and without.
func (b *builder) buildFolder() llb.RunOption {
	options := maps.Clone(b.spec.CMake)
	maps.DeleteFunc(options, func(name, value string) bool { return value != "" && toolchains.ClangOptions[name] == value })
	id := digest(cmp.Or(b.spec.Archive.Checkout, b.spec.Archive.SHA256), layerDigests(b.spec.BuildLayers), options,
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
