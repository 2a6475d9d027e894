//go:build engine

package tests

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/moby/buildkit/client"
	"github.com/moby/buildkit/client/llb"

	"github.com/tcb-dev/tcb/images"
)

// miniSource packs testdata/mini, a real CMake project with LLVM's layout.
func miniSource(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mini.tar.gz")
	must(t, exec.Command("tar", "-czf", path, "-C", "testdata", "mini").Run())
	return path
}

// repeats compares an image in the user's engine with one in the runner's.
func (r runner) repeats(first, second images.Image) {
	r.Helper()
	if a, b := first.Manifest.Content, second.Manifest.Content; a != b || a == "" {
		r.Errorf("the content is %s and %s", a, b)
	}
	// A standalone builder writes other tar headers than Docker 20.10.
	if a, b := (runner{T: r.T}).layers(first.Tag), r.layers(second.Tag); a != b && os.Getenv("TCB_BUILDER") == "" {
		r.Errorf("the layers are\n%s and\n%s", a, b)
	}
}

func TestSourceBuild(t *testing.T) {
	t.Parallel()
	engine := startPrivateEngine(t, "")
	source := miniSource(t)
	build := func(args ...string) []string {
		return append([]string{"build", "llvm", "--source", source, "--json"}, args...)
	}
	const text = `a b;"c" $(d) 'e'`
	debug := build("--debug", "--cmake", "MINI_TEXT="+text)
	image := engine.runner(t).tcb(append(debug, "--jobs", "2")...).want(0, `"critical_path_seconds"`).image()

	t.Run("is right and whole", func(t *testing.T) {
		r := engine.runner(t)
		if m := image.Manifest; !m.DebugInfo || !m.Assertions || m.ABIBreakingChecks || m.RTTI || m.LLVMVersion != "11.0.0" || m.BuildIDs["opt"] == "" {
			t.Errorf("facts: %+v", m.Facts)
		}
		r.tcb("shell", "--", "opt").want(0, `(?m)^12345 12$`, "exported: 1", "chosen: 67", "options: of opt", "text: "+regexp.QuoteMeta(text))
		r.tcb("shell", "--", "ls", "/opt/llvm/build/tcb", images.LightSymbols).want(0, "core.dwo", "support.dwo")
		r.tcb("shell", "--", "lli").want(0, "1, options: none")
		// The tarball's version was not given, so the clang was chosen after unpacking.
		r.script("test /opt/llvm/bin/opt -ef /opt/llvm/lib/libLLVM.so && clang --version").want(0, "clang version "+image.Manifest.BorrowedClang, `version 11\.`)
		// Without the split DWARF gdb has no lines, and the image has it with no build tree.
		r.run("docker", "run", "--rm", "--network=none", "--tmpfs", "/opt/llvm/build", image.Tag, "gdb", "-batch", "-ex", "break main", "-ex", "echo", "opt").
			want(0, "Could not find DWO CU")
		r.tcb("shell", "--", "gdb", "-nx", "-batch", "-ex", "break Function.cpp:5", "-ex", "break llvm::twice", "-ex", "run", "-ex", "up", "-ex", "continue",
			"-ex", "print Local", "-ex", "print *this", "-ex", "list generated", "opt").
			want(0, `llvm::twice \(Number=2\)`, `return twice\(Hidden\)`, `= 12\n`, `Blocks = 1`, `inline int generated`)
	})

	t.Run("is reproducible", func(t *testing.T) {
		r := engine.runner(t)
		first := r.layers(image.Tag)
		again := r.tcb(append(debug, "--no-cache", "--jobs", "1")...).want(0, `"jobs": 1`).image()
		if second := r.layers(image.Tag); first != second || again.Manifest.Content != image.Manifest.Content {
			t.Errorf("first:\n%s\nsecond:\n%s", first, second)
		}

		// On another engine than the user's, and with a cache that is down.
		down := freePort(t)
		down.Close()
		r = r.with("TZ=Pacific/Chatham", "TCB_CACHE="+down.Addr().String()+"/tcb")
		r.repeats(packaged(t, "14"), r.run("sh", "-c", `umask 077; exec "$0" build llvm --version 14 --packaged --json`, tcbPath).want(0, "cannot use the cache").image())
		r.tcb("rm", "llvm-14-packaged").want(0)
	})

	t.Run("is not built twice", func(t *testing.T) {
		r := engine.runner(t)
		r.env = append(r.env, "TCB_CACHE_DIR="+t.TempDir())
		// With no downloads and no network.
		offline := asRoot(slices.Concat([]string{"unshare", "--net", "env"}, r.env, []string{tcbPath}, debug)...).Args
		if again := r.run(offline[0], offline[1:]...).want(0); again.stderr != "" || again.image().Key != image.Key {
			t.Errorf("second build: %+v", again)
		}
	})

	t.Run("follows the edits to a checkout", func(t *testing.T) { editCheckout(t, engine) })

	t.Run("bad input leaves no image", func(t *testing.T) {
		r := engine.runner(t)
		before := r.run("docker", "images", "-aq").want(0).stdout
		r.tcb(build("--debug", "--version", "12")...).want(1, "the archive holds LLVM 11, not 12")
		r.tcb("build", "llvm", "--source", "two.ll").want(1, "not a whole tar archive")
		r.tcb(build("--debug", "--cmake", "MINI_FAULT=configure")...).want(1, `CMake Error.*\n +this source does not configure`)
		r.tcb(build("--debug", "--cmake", "LLVM_ENABLE_RTTI=ON")...).want(1, "not what was asked for.*rtti is false, not true")

		// The error comes after more output than BuildKit keeps.
		failed := r.tcb(build("--debug", "--cmake", "MINI_FAULT=compile")...).
			want(1, `command: /usr/bin/clang\+\+-16 .*opt.cpp\n.*opt.cpp:12:3: error: use of undeclared identifier`)
		log, err := os.ReadFile(regexp.MustCompile(`whole log is in (\S+\.log)`).FindStringSubmatch(failed.stderr)[1])
		if err != nil || len(log) < 3_000_000 || !strings.Contains(string(log), "undeclared identifier") {
			t.Errorf("the log has %d bytes: %v", len(log), err)
		}
		r.tcb(build("--debug", "--cmake", "MINI_FAULT=compile")...).want(1, `resuming with [1-9]\d* of`)

		content, err := os.ReadFile(source)
		must(t, err)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(content)+1))
			_, _ = w.Write(content[:100])
		}))
		defer server.Close()
		sum := fmt.Sprintf("%x", sha256.Sum256(append(content, 0)))
		r.tcb("build", "llvm", "--source", server.URL+"/llvm.tar.gz", "--sha256", sum).want(1, "cut off after 100 bytes")
		if after := r.run("docker", "images", "-aq").stdout; after != before {
			t.Errorf("images before:\n%s\nafter:\n%s", before, after)
		}
	})

	for name, code := range map[string]int{"Ctrl-C": 130, "a killed engine": 1} {
		t.Run("resumes after "+name, func(t *testing.T) {
			r := engine.runner(t)
			args := build("--abi-checks", "on", "--cmake", "MINI_FAULT=pause", "--cmake", "MINI_TEXT="+name)
			cmd := r.command(tcbPath, append(args, "--progress", "tty")...)
			screen := watchOutput(t, cmd)
			screen.await(` ([7-9]|1\d) of \d+ files, about \d+ s left`)
			if code == 130 {
				must(t, cmd.Process.Signal(syscall.SIGINT))
			} else {
				engine.stop("KILL")
			}
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != code {
				t.Fatalf("exit code %d:\n%s", cmd.ProcessState.ExitCode(), screen.text())
			}
			if code != 130 {
				screen.await("went away; start it")
				engine.start()
			}
			resumed := r.tcb(args...).want(0, `resuming with ([7-9]|1\d) of`).image()
			r.tcb("ls").want(0, `IMAGE\n.*`+resumed.Tag)
			if m := resumed.Manifest; m.DebugInfo || !m.ABIBreakingChecks || m.Kind != "optimised" {
				t.Errorf("facts: %+v", m.Facts)
			}
		})
	}

	t.Run("refuses an engine that lacks the project", func(t *testing.T) {
		// Behind a forwarded socket, the engine's machine may have an empty folder at that path, or none.
		r := engine.runner(t).with("TCB_TOOLCHAIN=" + image.Tag)
		inEngine := func(args ...string) {
			must(t, asRoot(append([]string{"nsenter", "--mount", "--target", engine.pid()}, args...)...).Run())
		}
		for _, hidden := range []string{r.dir, filepath.Dir(r.dir)} {
			inEngine("mount", "-t", "tmpfs", "tmpfs", hidden)
			r.tcb("shell", "--", "true").want(1, "the engine does not see this machine's files")
			r.tcb("pass", "run", "count.cpp", "two.ll").want(1, "the engine does not see this machine's files")
			inEngine("umount", hidden)
		}
		r.containerIsGone()
	})

	t.Run("an archive stays in its folder", func(t *testing.T) {
		r, outside := engine.runner(t), t.TempDir()
		// Each would replace a file of the builder's, and one of the host's.
		for _, target := range []string{"/usr/bin/python3", outside + "/file"} {
			r.run("sh", "-ec", `ln -sfn "${0%/*}" link
				tar -P --transform "s,two.c,../../..$0," -cf climbs.tar two.c
				tar --transform "s,two.c,link/${0##*/}," -cf links.tar link two.c`, target).want(0)
			r.tcb("build", "llvm", "--source", "climbs.tar").want(1, "not a whole tar archive")
			r.tcb("build", "llvm", "--source", "links.tar").want(1, "not a whole tar archive")
		}
		r.run("ls", "-A", outside).want(0, "^$")
	})

	t.Run("refuses to debug under emulation", func(t *testing.T) {
		// This machine cannot emulate, so the image only says that it is foreign.
		r := engine.runner(t)
		label := r.run("docker", "inspect", "--format", `{{index .Config.Labels "dev.tcb.manifest"}}`, image.Tag).want(0).stdout
		label = strings.Replace(strings.TrimSpace(label), `"arch":"`, `"arch":"not-`, 1)
		r.run("docker", "create", "--name", "foreign", "--label", "dev.tcb.manifest="+label, image.Tag).want(0)
		r.run("docker", "commit", "foreign", "theirs:derived").want(0)
		r.run("docker", "rm", "foreign").want(0)
		r.tcb("pass", "debug", "count.cpp", "two.ll", "--toolchain", "theirs:derived").want(1, "no debugger works under emulation")
	})

	t.Run("removes only its own", func(t *testing.T) {
		r := engine.runner(t)
		r.run("docker", "create", "--pull=never", "--name", "theirs", "theirs:derived").want(0)
		builder := engine.builder()
		definition, err := llb.Scratch().File(llb.Mkfile("theirs", 0o644, []byte("theirs"))).Marshal(t.Context())
		must(t, err)
		_, err = builder.Solve(t.Context(), definition, client.SolveOpt{}, nil)
		must(t, err)
		theirs := filepath.Join(engine.dir, "cache", "tcb", "notes.txt")
		must(t, os.WriteFile(theirs, nil, 0o644))

		r.tcb("rm", "theirs:derived").want(1, "tcb did not make")
		r.tcb("rm", "llvm-11").want(1, "fits several images")
		r.tcb("rm", image.Key[:8]).want(0, "removed "+image.Tag)
		r.tcb("prune").want(0, `removed \d+ build steps and build folders`, "removed .*downloads")
		r.tcb("ls").want(0, "llvm-11 ")
		r.tcb("prune", "--all").want(0, "removed tcb-llvm:optimised")
		if left := strings.Fields(r.run("docker", "images", "--format", "{{.Repository}}:{{.Tag}}").stdout); !slices.Equal(left, []string{"theirs:derived"}) {
			t.Errorf("images left: %v", left)
		}
		r.run("docker", "inspect", "theirs").want(0)
		records, err := builder.DiskUsage(t.Context())
		if err != nil || len(records) != 1 || !regexp.MustCompile("fileop|mkfile /theirs").MatchString(records[0].Description) {
			text, _ := json.Marshal(records)
			t.Errorf("build cache left: %s, %v", text, err)
		}
		_, err = os.Stat(theirs)
		must(t, err)
	})
}

func TestDiskIsCheckedFirst(t *testing.T) {
	t.Parallel()
	r := startPrivateEngine(t, "200m").runner(t)
	refused := r.tcb("build", "llvm", "--debug", "--source", miniSource(t), "--version", "11").want(1, `needs [\d.]+GB of disk and the engine has \d+MB free`)
	if strings.Contains(refused.stderr, "install") {
		t.Errorf("the build had started:\n%s", refused.stderr)
	}
}

func TestEngineIsFoundByContext(t *testing.T) {
	t.Parallel()
	engine := startPrivateEngine(t, "50m")
	r := inExamples(t, "DOCKER_CONFIG="+t.TempDir(), "DOCKER_HOST=", "DOCKER_CONTEXT=")
	r.run("docker", "context", "create", "other", "--docker", "host="+engine.host()).want(0)
	r.run("docker", "context", "create", "dead", "--docker", "host=unix:///nonexistent.sock").want(0)
	r.run("docker", "context", "use", "dead").want(0)
	r.tcb("ls").want(1, "no Docker engine answers at unix:///nonexistent.sock")
	r.run("env", "DOCKER_CONTEXT=other", tcbPath, "ls", "--json").want(0, `^\[\]\n$`)
	r.run("env", "DOCKER_HOST="+engine.host(), tcbPath, "ls", "--json").want(0, `^\[\]\n$`)

	// With no DOCKER_CERT_PATH, the certificates are in the configuration's folder.
	server := httptest.NewTLSServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "engine" },
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("unix", engine.dir+"/docker.sock")
		}},
	})
	defer server.Close()
	secure := r.with("DOCKER_CONFIG="+r.dir, "DOCKER_HOST=tcp://"+server.Listener.Addr().String(), "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH=")
	secure.tcb("ls").want(1, "ca.pem")
	r.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	secure.tcb("ls", "--json").want(0, `^\[\]\n$`)

	// ssh stands in for itself with a script, since tests contact no host. The far end is the real `docker system dial-stdio`.
	r.write("ssh", "#!/bin/sh\nexec docker --host "+engine.host()+" system dial-stdio\n")
	must(t, os.Chmod(filepath.Join(r.dir, "ssh"), 0o755))
	r.run("env", "PATH="+r.dir+":"+os.Getenv("PATH"), "DOCKER_HOST=ssh://127.0.0.1", tcbPath, "ls", "--json").want(0, `^\[\]\n$`)
}
