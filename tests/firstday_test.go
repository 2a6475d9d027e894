//go:build engine && source

package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
)

// TestFirstDay follows the README on an empty engine: as a user with no account and a read-only home, behind a proxy, and then offline.
func TestFirstDay(t *testing.T) {
	files := map[string]string{}
	for _, source := range packaged(t, "14").Manifest.Sources {
		files[source.Name] = downloaded(t, source.SHA256)
	}
	var served atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		http.ServeFile(w, r, files[path.Base(r.URL.Path)])
	}))
	defer proxy.Close()

	engine := startPrivateEngine(t, "")
	must(t, os.Chmod(engine.dir, 0o755))
	user := strconv.Itoa(1<<20 + os.Getpid())
	t.Cleanup(func() { must(t, asRoot("rm", "-rf", "/var/tmp/tcb-cache-"+user).Run()) })
	project := filepath.Join(engine.dir, `Zoë's "pass", v2: $HOME & 100% #1`)
	must(t, os.CopyFS(project, os.DirFS(examples)))
	r := runner{T: t, dir: engine.dir}
	r.run("sh", "-ec", `mkdir bin home elsewhere; cp "$0" bin; cp "$1/two.c" elsewhere; ln -s "$1" link`, tcbPath, project).want(0)
	must(t, asRoot("chown", "-R", user, project).Run())
	as := func(prefix []string, line string) result {
		t.Helper()
		args := asRoot(slices.Concat(prefix, []string{
			"setpriv", "--reuid", user, "--regid", user, "--groups", strconv.Itoa(os.Getgid()), "env", "-i",
			"HOME=" + r.dir + "/home", "PATH=" + r.dir + "/bin:/usr/bin:/bin", "DOCKER_HOST=" + engine.host(),
			"http_proxy=" + proxy.URL, "https_proxy=" + proxy.URL, "TCB_DEBIAN_MIRROR=http://mirror.invalid/debian", "TCB_PUBLIC_HOSTS=off",
			"sh", "-ec", "cd link; " + line,
		})...).Args
		return r.run(args[0], args[1:]...)
	}

	as(nil, "tcb build llvm --version 14 --packaged").want(0)
	if served.Load() < 100 {
		t.Errorf("the proxy served %d files", served.Load())
	}
	offline := []string{"unshare", "--net"}
	as(offline, "tcb pass debug count.cpp two.ll --batch -x 'print F' -x rerun").want(0, "unsigned Total", "define .*@square")
	as(offline, "tcb pass debug count.cpp two.ll --batch --debugger lldb").want(0, "unsigned Total")
	as(offline, "tcb pass run count.cpp "+r.dir+"/elsewhere/two.c").want(0, "square")
	as(offline, "tcb pass build count.cpp; tcb pass check count.so; tcb init --editor vscode; stat -c owner=%u count.so tcb.toml").
		want(0, fmt.Sprintf("owner=%s\nowner=%[1]s\n", user))
	as(offline, "tcb rm llvm-14-packaged; tcb build llvm --version 14 --packaged; tcb doctor; tcb prune --all").want(0, "gdb runs a program")
	r.run("ls", "-A", "home").want(0, "^$")
}

// TestInstall runs the main job with each kind of installed tcb, far from the checkout.
func TestInstall(t *testing.T) {
	r := inExamples(t, "TCB_TOOLCHAIN="+packaged(t, "14").Tag)
	checkout, module := filepath.Dir(examples), "github.com/tcb-dev/tcb"
	r.run("make", "-C", checkout, "release").want(0)
	r.run("sh", "-ec", `mkdir archive; tar -C archive -xf "$0"/dist/*_linux_$(go env GOARCH).tar.gz; dpkg-deb -x "$0"/dist/*_$(go env GOARCH).deb deb
		ls "$0"/dist/*_darwin_arm64.tar.gz archive/examples/pass/tcb.toml archive/completions/_tcb deb/usr/share/doc/tcb/NOTICES
		zcat deb/usr/share/man/man1/tcb-pass-debug.1.gz`, checkout).want(0, "--function")

	// The module's address leads to the checkout, and its dependencies come from those that are cached.
	modules := r.run("go", "env", "GOMODCACHE").want(0).stdout
	r.with("GOBIN="+r.dir+"/go", "GOMODCACHE="+r.dir+"/modules", "GOFLAGS=-modcacherw -trimpath", "GOPROXY=file://"+modules[:len(modules)-1]+"/cache/download", "GONOSUMDB=*", "GONOPROXY="+module,
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+checkout+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module).
		run("go", "install", module+"/cmd/tcb@HEAD").want(0)

	for _, program := range []string{"archive/tcb", "deb/usr/bin/tcb", "go/tcb"} {
		r.run("./"+program, "pass", "debug", "count.cpp", "two.ll", "--batch").want(0, "unsigned Total")
	}
}
