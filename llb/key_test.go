package llb

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/toolchains"
)

var update = flag.Bool("update", false, "write testdata/keys.txt")

// A new key costs every user a build, so it must show in the diff.
func TestKeysAreAsRecorded(t *testing.T) {
	var text bytes.Buffer
	for _, req := range []toolchains.Request{
		{Kind: toolchains.Debug}, {Kind: toolchains.Debug, Arch: "arm64"}, {Kind: toolchains.Debug, Version: "9", With: []string{"clang"}},
		{Kind: toolchains.Optimised, Version: "14"}, {Kind: toolchains.Packaged, Version: "14"}, {Kind: toolchains.Packaged, Version: "22"},
		{Kind: toolchains.Prefix, Archive: &toolchains.File{}}, {Product: toolchains.LLDB, Kind: toolchains.Optimised},
		{Product: toolchains.LLDB, Kind: toolchains.Packaged}, {Product: toolchains.Server},
	} {
		spec := resolve(t, req)
		fmt.Fprintln(&text, Key(spec), spec.Product, spec.Major, spec.Kind, spec.Arch, spec.Projects())
	}
	if *update {
		if err := os.WriteFile("testdata/keys.txt", text.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if recorded, err := os.ReadFile("testdata/keys.txt"); err != nil || !bytes.Equal(recorded, text.Bytes()) {
		t.Errorf("keys have changed; if that is meant, say so in CHANGELOG.md and run: go test ./llb -update\n%s%v", &text, err)
	}
}

// Random requests, spelled in random ways, have one key exactly if they mean the same.
func TestKeysAreEqualOnlyForEqualContent(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 3))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	some := func(all ...string) []string {
		return slices.DeleteFunc(all, func(string) bool { return random.IntN(2) == 0 })
	}
	shuffled := func(list []string) []string {
		list = slices.Concat(list, some(slices.Clone(list)...))
		random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		return list
	}
	meanings, keys := map[string]string{}, map[string]string{}
	for range 250 {
		req := toolchains.Request{
			Kind: toolchains.Kind(pick("debug", "optimised")), Version: pick("9", "11"), Arch: pick("amd64", "arm64"), ABIChecks: pick("on", "off"),
			Targets: append(some("ARM", "Mips"), "X86"), CMake: some("A="+pick("1", "2"), "B=1"), With: some("clang"),
		}
		sha := pick("", "a", "b")
		meaning := fmt.Sprint(req, sha)
		for range 2 {
			spelled := req
			spelled.Targets, spelled.CMake, spelled.With = shuffled(req.Targets), shuffled(req.CMake), shuffled(req.With)
			spelled.Targets[0] = strings.ToLower(spelled.Targets[0])
			if sha != "" {
				spelled.Archive = &toolchains.File{SHA256: strings.Repeat(sha, 64), Name: pick("a.tar", "b.tar"), URL: pick("", "https://example.invalid"), Checkout: pick("", "/a", "/b")}
			}
			key := Key(resolve(t, spelled))
			if keys[meaning] != "" && keys[meaning] != key || meanings[key] != "" && meanings[key] != meaning {
				t.Fatalf("%s has the key %s; so has %q, and it had %q", meaning, key, meanings[key], keys[meaning])
			}
			keys[meaning], meanings[key] = key, meaning
		}
	}
}

func TestEveryPinIsInTheKey(t *testing.T) {
	spec := resolve(t, toolchains.Request{Product: toolchains.LLDB, Kind: toolchains.Optimised})
	key := Key(spec)
	files := []*toolchains.File{&spec.Busybox, spec.Archive}
	for _, layers := range [][]toolchains.Layer{spec.Layers, spec.BuildLayers} {
		for i := range layers {
			layers[i].Packages = slices.Clone(layers[i].Packages)
			for j := range layers[i].Packages {
				files = append(files, &layers[i].Packages[j])
			}
		}
	}
	for _, file := range files {
		pin := file.SHA256
		if file.SHA256 = "other"; Key(spec) == key {
			t.Errorf("%s is not in the key", file.Name)
		}
		file.SHA256 = pin
	}
}
