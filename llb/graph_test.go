package llb

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/moby/buildkit/client/llb"
	"github.com/moby/buildkit/solver/pb"

	"github.com/tcb-dev/tcb/toolchains"
)

func resolve(t *testing.T, req toolchains.Request) toolchains.Spec {
	t.Helper()
	if req.Arch == "" {
		req.Arch = "amd64"
	}
	spec, err := toolchains.Resolve(req)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func operations(t *testing.T, spec toolchains.Spec) (ops []*pb.Op) {
	t.Helper()
	definition, err := Image(spec, Options{}).State.Marshal(t.Context(), llb.LinuxAmd64)
	if err != nil {
		t.Fatal(err)
	}
	for _, raw := range definition.Def {
		op := &pb.Op{}
		if err := op.UnmarshalVT(raw); err != nil {
			t.Fatal(err)
		}
		ops = append(ops, op)
	}
	return ops
}

// outline writes what each step runs and mounts.
func outline(t *testing.T, spec toolchains.Spec) string {
	t.Helper()
	var text strings.Builder
	for _, op := range operations(t, spec) {
		if source := op.GetSource(); source != nil {
			fmt.Fprintln(&text, source.Identifier)
		}
		if exec := op.GetExec(); exec != nil {
			fmt.Fprintln(&text, exec.Meta.Args, exec.Meta.Env, exec.Meta.Cwd)
			for _, m := range exec.Mounts {
				fmt.Fprintln(&text, " ", m.Dest, m.Input, m.Output, m.Readonly, m.GetCacheOpt().GetID())
			}
		}
	}
	return text.String()
}

func TestMajorsDifferByTheirCatalogueRowAlone(t *testing.T) {
	var outlines []string
	for _, version := range []string{"9", "10", "11"} {
		spec := resolve(t, toolchains.Request{Kind: toolchains.Debug, Version: version})
		sha := spec.Archive.SHA256
		// Which clang is borrowed is data too.
		spec.Layers, spec.Loan = spec.BuildLayers, toolchains.Loan{}
		text := strings.NewReplacer(sha+" "+version, "SOURCE MAJOR", digest([]string{sha})[:16], "SOURCE").Replace(outline(t, spec))
		outlines = append(outlines, regexp.MustCompile(`tcb-[0-9a-f]{64}`).ReplaceAllString(text, "BUILD-FOLDER"))
	}
	if outlines[0] != outlines[1] || outlines[1] != outlines[2] || !strings.Contains(outlines[1], "SOURCE MAJOR") {
		t.Errorf("9:\n%s\n10:\n%s\n11:\n%s", outlines[0], outlines[1], outlines[2])
	}
}

func TestEveryGraphIsStableOfflineAndFitForDocker20(t *testing.T) {
	for arch := range toolchains.Architectures {
		for _, release := range toolchains.Releases {
			kind := map[bool]toolchains.Kind{true: toolchains.Packaged, false: toolchains.Debug}[release.Packaged]
			spec := resolve(t, toolchains.Request{Kind: kind, Version: release.Version, Arch: arch})
			if outline(t, spec) != outline(t, resolve(t, toolchains.Request{Kind: kind, Version: release.Version, Arch: arch})) {
				t.Errorf("%s: the graph varies", release.Version)
			}
			for _, op := range operations(t, spec) {
				exec, source := op.GetExec(), op.GetSource()
				switch {
				case exec != nil && exec.Network == pb.NetMode_NONE:
				case source != nil && strings.HasPrefix(source.Identifier, "local://"):
				case op.Op != nil:
					t.Errorf("%s: %v", release.Version, op)
				}
			}
			for _, file := range spec.Files() {
				if len(file.SHA256) != 64 || len(file.URLs(toolchains.Mirrors{})) == 0 {
					t.Errorf("%s: %+v is not pinned", release.Version, file)
				}
			}
		}
	}
}

func TestKeyFollowsContent(t *testing.T) {
	fork := toolchains.File{Name: "fork.tar", SHA256: strings.Repeat("a", 64)}
	keys := map[string]int{}
	for i, req := range []toolchains.Request{
		{Kind: toolchains.Debug}, {Kind: toolchains.Optimised}, {Kind: toolchains.Debug, Version: "11"},
		{Kind: toolchains.Debug, Arch: "arm64"}, {Kind: toolchains.Debug, ABIChecks: "on"}, {Kind: toolchains.Debug, Targets: []string{"all"}},
		{Kind: toolchains.Debug, CMake: []string{"A=1"}}, {Kind: toolchains.Debug, With: []string{"clang"}},
		{Kind: toolchains.Debug, Archive: &fork}, {Kind: toolchains.Prefix, Archive: &fork}, {Kind: toolchains.Packaged, Version: "14"},
		{Kind: toolchains.Packaged, Version: "19"}, {Product: toolchains.LLDB, Kind: toolchains.Packaged}, {Product: toolchains.LLDB, Kind: toolchains.Optimised},
		{Product: toolchains.Server}, {Product: toolchains.Server, Version: "r27d"}, {Product: toolchains.Server, Archive: &fork},
	} {
		key := Key(resolve(t, req))
		if other, ok := keys[key]; ok {
			t.Errorf("requests %d and %d share a key", other, i)
		}
		keys[key] = i
	}
	moved := toolchains.File{Name: "elsewhere.tar", SHA256: fork.SHA256, URL: "https://example.invalid/x"}
	if Key(resolve(t, toolchains.Request{Kind: toolchains.Debug, Archive: &moved})) != Key(resolve(t, toolchains.Request{Kind: toolchains.Debug, Archive: &fork})) {
		t.Error("the place of a source changed the key")
	}
}

func TestDebuggersDoNotReachTheCompile(t *testing.T) {
	compile := func(spec toolchains.Spec) [][]byte {
		definition, err := newBuilder(spec, Options{}).compile().Marshal(t.Context(), llb.LinuxAmd64)
		if err != nil {
			t.Fatal(err)
		}
		return definition.Def
	}
	spec := resolve(t, toolchains.Request{Kind: toolchains.Debug})
	before := compile(spec)
	spec.Layers[slices.IndexFunc(spec.Layers, func(l toolchains.Layer) bool { return l.Name == toolchains.Debuggers })].Packages = nil
	if !reflect.DeepEqual(before, compile(spec)) {
		t.Error("a change of debugger would recompile LLVM")
	}
}

// The key cannot see graph.go, so a change there must be met by a new revision.
func TestRevisionCoversTheGraph(t *testing.T) {
	known := map[int]string{1: "a5d1b7ab5969d371", 2: "61b40907c6368fb1", 3: "4bcecc9bd03f8d46"}
	var text string
	for _, kind := range []toolchains.Kind{toolchains.Debug, toolchains.Prefix, toolchains.Packaged} {
		spec := toolchains.Spec{
			Product: toolchains.LLVM, Kind: kind, Major: 14, Busybox: toolchains.File{SHA256: strings.Repeat("b", 64)}, Archive: &toolchains.File{},
			Layers: []toolchains.Layer{{Name: toolchains.Base}, {Name: toolchains.Compilers}},
		}
		spec.BuildLayers = spec.Layers
		text += regexp.MustCompile(`-[0-9a-f]{16,}`).ReplaceAllString(outline(t, spec), "")
	}
	if got := fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))); got != known[revision] {
		t.Errorf("the graph changed: raise revision in key.go, and note %q for it here", got)
	}
}
