//go:build engine

package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	spdxjson "github.com/spdx/tools-golang/json"
	"github.com/spdx/tools-golang/spdxlib"

	"github.com/tcb-dev/tcb/images"
)

// newcomer has an engine, no downloads, and no mirror to get any from.
func (e *privateEngine) newcomer(t *testing.T) runner {
	t.Helper()
	return inExamples(t, "DOCKER_HOST="+e.host(), "TCB_CACHE_DIR="+t.TempDir(), "TCB_TOOLCHAIN=", "TCB_BUILDER=")
}

func (r result) published() string {
	r.Helper()
	var built struct{ Published string }
	must(r.T, json.Unmarshal([]byte(r.stdout), &built))
	return built.Published
}

func TestSharing(t *testing.T) {
	t.Parallel()
	engine := startPrivateEngine(t, "")

	t.Run("a newcomer compiles nothing", func(t *testing.T) {
		llvm, lldb, g := packaged(t, "14"), lldbPackaged(t), startRegistry(t, true)
		file := "cache = '" + g.host + "/team/tcb'\n[llvm]\nversion = 14\npackaged = true\n[lldb]\npackaged = true\n[pass]\nsource = ['count.cpp']\ninput = 'two.ll'\n"
		a, b := inExamples(t, g.login(password, false)...), engine.newcomer(t).with(g.login(password, true)...)
		a.write("tcb.toml", file)
		b.write("tcb.toml", file)
		a.tcb("build", "--push").want(0, "^"+llvm.Tag+"\n"+lldb.Tag+"\n")
		b.tcb("pass", "debug", "--batch").want(0, "pull from .*: done", "unsigned Total")
		cache := strings.TrimPrefix(b.env[1], "TCB_CACHE_DIR=") + "/tcb/downloads"
		// What crosses the wire and is not kept would be a layer that was there already.
		wasted := func() (bytes int64) {
			_, _ = fmt.Sscan(b.run("du", "-sb", cache).want(0).stdout, &bytes)
			return g.passed.Load() - bytes
		}
		before := wasted()
		b.tcb("shell", "--toolchain", lldb.Tag, "--", "lldb", "--version").want(0, "lldb version 19")
		layers := strings.Count(a.layers(llvm.Tag)+a.layers(lldb.Tag), "sha256:")
		if debs := b.run("find", cache, "-maxdepth", "1", "-type", "f").want(0).stdout; strings.Count(debs, "\n") != layers-1 {
			t.Errorf("the two images have %d layers, with one base, and the downloads are:\n%s", layers, debs)
		}
		if again := wasted() - before; again > 1<<20 {
			t.Errorf("fetched %d bytes again", again)
		}
		pulled := b.build([]string{"llvm"}).want(0).image()
		if want, got := a.layers(llvm.Tag), b.layers(pulled.Tag); want != got {
			t.Errorf("published %s, pulled %s", want, got)
		}
		b.run("docker", "run", "--rm", "--network=none", pulled.Tag, "opt", "--version").want(0, "LLVM version 14")
		b.run("grep", "-rlF", password, g.dir+"/data", cache).want(1)
	})
	t.Run("in a registry", func(t *testing.T) {
		g := startRegistry(t, false)
		cacheScenario(t, engine, g.host+"/tcb", g.dir+"/data")
	})
	t.Run("in a folder", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "it's new")
		cacheScenario(t, engine, dir, dir)
	})
	t.Run("a project's cache serves no other project", func(t *testing.T) { projectCaches(t, engine) })
	t.Run("a digest names an image of any key", func(t *testing.T) { pinsOfOtherKeys(t, engine) })
	t.Run("a push mends the cache", func(t *testing.T) { pushMends(t, engine) })
	t.Run("a private authority and cut connections", func(t *testing.T) { registryBehindTLS(t, engine) })
	t.Run("the last image built is the newest", func(t *testing.T) { lastBuiltIsNewest(engine.newcomer(t), engine.newcomer(t)) })
	t.Run("faults", func(t *testing.T) { cacheFaults(t, engine) })
}

func (r runner) layers(image string) string {
	r.Helper()
	return r.run("docker", "inspect", "--format", "{{json .RootFS.Layers}}", image).want(0, "sha256:").stdout
}

var nine, ten = []string{"llvm", "--version", "9", "--debug"}, []string{"llvm", "--version", "10", "--debug"}

func (r runner) build(what []string, flags ...string) result {
	r.Helper()
	return r.tcb(slices.Concat([]string{"build", "--json"}, what, flags)...)
}

// pullAnew removes an image and the downloads, and asks for it from the cache alone.
func (r runner) pullAnew(what []string, tag string) result {
	r.Helper()
	r.tcb("rm", tag)
	return r.with("TCB_CACHE_DIR="+r.TempDir()).build(what, "--cache-only")
}

// cacheScenario runs on a cache whose files are under a folder.
func cacheScenario(t *testing.T, engine *privateEngine, cache, files string) {
	t.Helper()
	r := engine.newcomer(t).with("TCB_CACHE=" + cache)
	r.build(nine, "--cache-only").want(1, "did not supply tcb-llvm:9-debug")
	tags := []string{r.plant(nine...), r.plant(ten...)}
	defer r.run("docker", append([]string{"rmi"}, tags...)...)
	layers := r.layers(tags[0])

	results := make(chan result)
	for _, what := range [][]string{nine, nine, ten, nine} {
		go func() { results <- r.build(what, "--push") }()
	}
	digests := map[string]string{}
	for _, pushed := range []result{<-results, <-results, <-results, <-results} {
		_, digests[pushed.image().Tag], _ = strings.Cut(pushed.want(0).published(), "@")
	}
	r.pullAnew(ten, tags[1]).want(0)
	if r.pullAnew(nine, tags[0]).want(0); r.layers(tags[0]) != layers {
		t.Error("the layers changed")
	}

	// A pin holds when the name has moved on.
	pin := func(digest string) result {
		r.write("tcb.toml", "[llvm]\nversion = 9\ndebug = true\ndigest = '"+digest+"'\n")
		defer os.Remove(r.dir + "/tcb.toml")
		return r.pullAnew([]string{"llvm"}, tags[0])
	}
	pin(digests[tags[1]]).want(1, "not using the pinned image .*the major version is 10, not 9")
	pin("sha256:"+strings.Repeat("0", 64)).want(1, "does not have sha256:0+, which tcb.toml pins")
	pin(digests[tags[0]]).want(0)

	// The name holds another key's image.
	hex := func(tag string) string { return strings.TrimPrefix(digests[tag], "sha256:") }
	r.run("sh", "-ec", `find "$0" -name index.json -o -path '*/current/link' | while read -r f; do sed -i "s/$1/$2/" "$f"; done`, files, hex(tags[0]), hex(tags[1])).want(0)
	r.pullAnew(nine, tags[0]).want(1, "cannot use the cache .*: llvm-9-debug-\\w+ holds the image of another key")
	r.run("docker", "inspect", tags[0]).want(1, "(?i)no such object")
	r.plant(nine...)
	r.build(nine, "--push").want(0, "publish to .*: done")
	r.pullAnew(nine, tags[0]).want(0)

	// Every layer gets a wrong byte.
	r.run("find", files, "-type", "f", "-size", "+1M", "-exec", "sh", "-c", `printf oops | dd conv=notrunc bs=1 seek=99999 of="$0"`, "{}", ";").want(0)
	r.pullAnew(nine, tags[0]).want(1, `(?s)cannot use the cache .*: the layer sha256:\w+: .*checksum`)
	r.run("docker", "inspect", tags[0]).want(1, "(?i)no such object")
}

func cacheFaults(t *testing.T, engine *privateEngine) {
	t.Helper()
	g := startRegistry(t, true)
	r := engine.newcomer(t).with(append(g.login(password, false), "TCB_CACHE="+g.host+"/tcb")...)
	tag := r.plant(nine...)

	const wrong = "battery staple"
	if refused := r.with(g.login(wrong, false)...).build(nine, "--push").want(1, `refuses access \(Unauthorized, "authentication required"\).*docker login `+g.host); strings.Contains(refused.stderr, wrong) {
		t.Error(refused.stderr)
	}
	if refused := r.build(nine, "--cache", "team:"+wrong+"@"+g.host+"/tcb").want(2, "docker login"); strings.Contains(refused.stderr, wrong) {
		t.Error(refused.stderr)
	}

	g.diesAfter(4 << 20)
	r.build(nine, "--push").want(1, "is built, but cannot be published")
	g.start()
	if missed := r.pullAnew(nine, tag).want(1, "did not supply"); strings.Contains(missed.stderr, "cannot use") {
		t.Errorf("half an image is seen: %s", missed.stderr)
	}
	r.plant(nine...)
	r.build(nine, "--push").want(0)
	g.diesAfter(4 << 20)
	r.pullAnew(nine, tag).want(1, "cannot use the cache .*: the layer")
	r.run("docker", "inspect", tag).want(1, "(?i)no such object")
	g.start()
	r.pullAnew(nine, tag).want(0)

	// The folder fills up, and then has room.
	const fill = `mount -t tmpfs -o size=4m tmpfs "$0"; ! "$@" || exit; find "$0" \( -size +1M -o -name index.json \) -printf 'left: %p\n'; mount -o remount,size=20m "$0"; "$@"`
	dir := t.TempDir()
	full := asRoot(slices.Concat([]string{"unshare", "--mount", "env"}, r.env, []string{"sh", "-ec", fill, dir, tcbPath, "build", "--push", "--cache", dir}, nine)...).Args
	if got := r.run(full[0], full[1:]...).want(0, "(?s)no space left on device.*the cache has it as"); strings.Contains(got.stdout, "left:") {
		t.Error(got.stdout)
	}

	// An NDK's servers stay at home.
	ndk := testNDK(t) + ".zip"
	engine.runner(t).tcb("build", "lldb-server", "--ndk", ndk, "--push", "--cache", dir).want(0, "is not published")
	r.run("ls", "-A", dir).want(0, "^$")
}

// TestVerify also shows that a packaged image repeats: a new build differs from the old one only by what the test changed.
func TestVerify(t *testing.T) {
	t.Parallel()
	r, image := inExamples(t), lldbPackaged(t)
	name := "tcb-test-" + strings.ToLower(filepath.Base(filepath.Dir(r.dir)))
	r.run("docker", "run", "--name", name, "--network=none", image.Tag, "sh", "-c", "echo >>/usr/bin/env; chmod u+s /usr/bin/id; rm /usr/bin/yes; touch /extra /usr/bin/ls").want(0)
	defer r.run("docker", "rm", name)
	r.run("docker", "commit", "--change", "ENV LD_PRELOAD=/extra", name, name).want(0)
	defer r.run("docker", "rmi", name)
	r.with("TZ=Asia/Tokyo").tcb("verify", name).want(1, "install base .*: done", "is not what its sources give", "^"+regexp.QuoteMeta(`"/extra": only in the image
"/usr/bin/env": other content
"/usr/bin/id": other mode or owner
"/usr/bin/yes": only in the new build
the image's settings are `)+".*LD_PRELOAD")
	if tags := r.run("docker", "images", "tcb-lldb:verify-*", "-q").want(0).stdout; tags != "" {
		t.Errorf("the new build is left: %s", tags)
	}
	servers := product(t, "lldb-server", "--ndk", testNDK(t)+".zip")
	verified := r.tcb("verify", servers.Tag, "--source", testNDK(t)).want(0, `is what its sources give: all \d+ files are the same`)
	// The engine may have made the first, with other tar headers than a standalone builder.
	if os.Getenv("TCB_BUILDER") == "" {
		verified.want(0, "and so are its layers")
	}
}

func TestSBOM(t *testing.T) {
	image := lldbPackaged(t)
	document, err := spdxjson.Read(strings.NewReader(runner{T: t}.tcb("inspect", image.Tag, "--sbom").want(0, `pkg:deb/debian/lldb-19@(1:|1%3A)?19\.1`).stdout))
	must(t, err)
	must(t, spdxlib.ValidateDocument(document))
	var listed []images.Source
	for _, p := range document.Packages[1:] {
		listed = append(listed, images.Source{Name: p.PackageFileName, SHA256: p.PackageChecksums[0].Value})
	}
	same := func(a, b images.Source) bool { return a.Name == b.Name && a.SHA256 == b.SHA256 }
	if !slices.EqualFunc(listed, image.Manifest.Sources, same) || len(listed) < 100 {
		t.Errorf("listed: %v", listed)
	}
}
