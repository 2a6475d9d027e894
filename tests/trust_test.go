//go:build engine

package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tcb-dev/tcb/internal/remotecache"
)

const nineTable = "[llvm]\nversion = 9\ndebug = true\n"

// project is a runner in a new folder with a tcb.toml.
func (e *privateEngine) project(t *testing.T, file string) runner {
	t.Helper()
	r := e.newcomer(t).with("TCB_CACHE=")
	r.write("tcb.toml", file)
	return r
}

func (r result) digest() string {
	r.Helper()
	_, digest, _ := strings.Cut(r.want(0).published(), "@")
	return digest
}

// gets checks that the project's toolchain is the image with the given layers.
func (r runner) gets(layers string, flags ...string) result {
	r.Helper()
	got := r.build([]string{"llvm"}, flags...).want(0)
	if r.layers(got.image().Tag) != layers {
		r.Fatalf("got another image: %s\n%s", got.image().Tag, got.stderr)
	}
	return got
}

// removeNines removes every debug LLVM 9 from the engine.
func (r runner) removeNines() {
	r.Helper()
	for line := range strings.Lines(r.tcb("ls").want(0).stdout) {
		if fields := strings.Fields(line); fields[0] == "llvm-9-debug" {
			r.tcb("rm", fields[len(fields)-1]).want(0)
		}
	}
}

// projectCaches has two caches hold different images under one key.
func projectCaches(t *testing.T, engine *privateEngine) {
	t.Helper()
	user := engine.project(t, nineTable)
	user.removeNines()
	defer user.removeNines()
	publish := func() (cache, layers, digest string) {
		cache, layers = t.TempDir(), user.layers(user.plant(nine...))
		defer user.removeNines()
		return cache, layers, user.build(nine, "--cache", cache, "--push").digest()
	}
	theirs, forged, _ := publish()
	ours, honest, digest := publish()
	naming := func(cache string) string { return "cache = '" + cache + "'\n" + nineTable }

	clone := engine.project(t, naming(theirs))
	key := clone.gets(forged).image().Key
	plain := "tcb-llvm:9-debug-" + key[:12]

	// No way of naming a toolchain finds that image from another project.
	user.tcb("shell", "--", "true").want(1, "there is no llvm-9-debug yet")
	for _, name := range []string{"llvm-9-debug", key[:8], plain} {
		user.tcb("shell", "--toolchain", name, "--", "true").want(1, "there is no llvm-9-debug yet|no such toolchain")
	}
	user.run("docker", "inspect", plain).want(1)
	user.build(nine, "--cache", t.TempDir(), "--cache-only").want(1, "did not supply")
	engine.project(t, naming(ours)).gets(honest)
	engine.project(t, naming(ours)+"digest = '"+digest+"'\n").gets(honest)
	engine.project(t, naming(theirs)+"digest = '"+digest+"'\n").gets(honest)
	engine.project(t, naming(theirs)+"digest = 'sha256:"+strings.Repeat("0", 64)+"'\n").build([]string{"llvm"}, "--cache-only").want(1, "did not supply")

	// Whoever names that cache gets the image with no second pull.
	must(t, os.RemoveAll(theirs))
	engine.project(t, naming(theirs)).gets(forged, "--cache-only")
	user.gets(forged, "--cache", theirs, "--cache-only")

	// An image from the user's own cache serves every project.
	user.removeNines()
	user.gets(honest, "--cache", ours)
	clone.gets(honest, "--cache-only")
}

// pinsOfOtherKeys pins an image whose key this tcb does not compute, as after an upgrade.
func pinsOfOtherKeys(t *testing.T, engine *privateEngine) {
	t.Helper()
	g := startRegistry(t, false)
	r := engine.project(t, nineTable)
	r.removeNines()
	defer r.removeNines()

	// The cache is filled with no tcb, since tcb publishes an image of another key only if it is pinned already.
	key := strings.Repeat("0123456789abcdef", 4)
	tag := r.plantAs("tcb-llvm:9-debug-"+key[:12], key)
	layers := r.layers(tag)
	folder := t.TempDir()
	r.run("docker", "save", "-o", "image.tar", tag).want(0)
	archive, err := os.Open(filepath.Join(r.dir, "image.tar"))
	must(t, err)
	defer archive.Close()
	cache, err := remotecache.Open(folder)
	must(t, err)
	entry, err := cache.Publish(t.Context(), tag, archive, func() (*os.File, error) { return os.CreateTemp(r.dir, "layer") })
	must(t, err)
	_, digest, _ := strings.Cut(entry.Reference, "@")
	pinned := engine.project(t, nineTable+"digest = '"+strings.ToUpper(digest)+"'\n")

	// The engine alone is enough, also beside an image of today's key.
	r.plant(nine...)
	pinned.gets(layers).want(0, "another version of tcb")
	if pushed := pinned.gets(layers, "--cache", g.host+"/tcb", "--push"); pushed.digest() != digest {
		t.Errorf("published as %s, not %s", pushed.digest(), digest)
	}

	for _, location := range []string{folder, g.host + "/tcb"} {
		r.removeNines()
		pinned.gets(layers, "--cache", location, "--cache-only")
		pinned.gets(layers)
		pinned.tcb("inspect", "llvm-9-debug").want(0, key)
	}

	// A digest that was left behind when the table changed is not used.
	for table, reason := range map[string]string{
		"[llvm]\nversion = 10\ndebug = true\n": "the major version is 9, not 10",
		"[llvm]\nversion = 9\n":                "it is llvm-9-debug",
		nineTable + "with = ['clang']\n":       "clang is missing",
		nineTable + "targets = ['ARM']\n":      "the target ARM is missing",
	} {
		engine.project(t, table+"digest = '"+digest+"'\n").build([]string{"llvm"}, "--cache", folder, "--cache-only").want(1, "not using the pinned image .*"+reason)
	}
}

func pushMends(t *testing.T, engine *privateEngine) {
	t.Helper()
	g, folder := startRegistry(t, false), t.TempDir()
	r := engine.project(t, nineTable)
	defer r.removeNines()
	tag := r.plant(nine...)
	const overwrite, remove = `printf oops | dd conv=notrunc bs=1 seek=99999 of="$0"`, `rm "$0"`
	for _, c := range []struct{ cache, files, damage string }{{folder, folder, overwrite}, {folder, folder, remove}, {g.host + "/tcb", g.dir + "/data", remove}} {
		r := r.with("TCB_CACHE=" + c.cache)
		damage := func() {
			r.run("find", c.files, "-type", "f", "-size", "+1M", "-print", "-exec", "sh", "-c", c.damage, "{}", ";").want(0, "sha256")
		}
		r.build(nine, "--push").want(0)
		if again := r.build(nine, "--push").want(0); strings.Contains(again.stderr, "publish to") {
			t.Errorf("a whole image was published again:\n%s", again.stderr)
		}
		damage()
		r.build(nine, "--push").want(0)
		r.pullAnew(nine, tag).want(0)

		// The pull succeeds here only because the download cache has the layer.
		r.tcb("rm", tag).want(0)
		r.build(nine, "--cache-only").want(0)
		r.tcb("rm", tag).want(0)
		damage()
		r.build(nine, "--push").want(0)
		r.pullAnew(nine, tag).want(0)
	}
}

// lastBuiltIsNewest goes back and forth between two images with one short name. They come from the publisher's engine, which may be the same.
func lastBuiltIsNewest(publisher, r runner) {
	r.Helper()
	defer r.removeNines()
	cache, other := r.TempDir(), append(slices.Clone(nine), "--cmake", "OTHER=1")
	for _, flags := range [][]string{nine, other} {
		publisher.plant(flags...)
		publisher.build(flags, "--cache", cache, "--push").want(0)
		r.build(flags, "--cache", cache, "--cache-only").want(0)
	}
	for _, flags := range [][]string{nine, other, nine} {
		if built, newest := r.build(flags).want(0).image(), r.tcb("inspect", "llvm-9-debug", "--json").want(0).image(); built.Key != newest.Key {
			r.Errorf("built %s, and the short name means %s", built.Tag, newest.Tag)
		}
	}
}
