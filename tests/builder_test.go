//go:build engine && source

package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// TestBuilder reaches one real buildkitd in every way. ssh, docker exec and kubectl exec are scripts that run the real far end here.
func TestBuilder(t *testing.T) {
	tools := devFolder(t, "buildkit")
	runner{T: t}.run("../scripts/buildkit.sh", tools).want(0)
	dir, err := os.MkdirTemp("/var/tmp", "tcb-builder")
	must(t, err)
	r := runner{t, dir, []string{"TCB_BUILDER="}}
	r.run("sh", "-ec", `key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
		openssl req -x509 $key -subj /CN=ca -keyout ca.key -out ca.pem
		openssl req -x509 $key -subj /CN=leaf -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem`).want(0)
	port := freePort(t)
	port.Close()
	socket, tcp := "unix://"+dir+"/socket", "tcp://"+port.Addr().String()
	daemon := asRoot(tools+"/buildkitd", "--addr", socket, "--addr", tcp, "--group", strconv.Itoa(os.Getgid()), "--root", dir+"/root", "--otel-socket-path", dir+"/otel",
		"--containerd-worker=false", "--tlscacert", dir+"/ca.pem", "--tlscert", dir+"/cert.pem", "--tlskey", dir+"/key.pem")
	must(t, daemon.Start())
	t.Cleanup(func() {
		must(t, asRoot("kill", strconv.Itoa(daemon.Process.Pid)).Run())
		_ = daemon.Wait()
		must(t, asRoot("rm", "-rf", "--one-file-system", dir).Run())
	})
	eventually(t, "buildkitd answers", func() bool { return r.run(tools+"/buildctl", "--addr", socket, "debug", "workers").code == 0 })

	// With no Docker at all, two toolchains share their base.
	g := startRegistry(t, false)
	r.write("tcb.toml", "cache = '"+g.host+"/tcb'\n[llvm]\ndebug = true\nsource = '"+miniSource(t)+"'\n[lldb]\npackaged = true\n")
	alone := r.with("DOCKER_HOST=unix:///nonexistent.sock")
	alone.tcb("build", "--builder", socket).want(1, "no Docker engine answers")
	if built := alone.tcb("build", "--builder", tcp, "--builder-tls", dir, "--push").want(0, "compile: done"); strings.Count(built.stderr, "install base (81 packages): done") != 1 {
		t.Error(built.stderr)
	}
	if again := alone.tcb("build", "--builder", socket, "--push").want(0, "the cache has it as"); strings.Contains(again.stderr, "done") {
		t.Error(again.stderr)
	}
	b := startPrivateEngine(t, "").newcomer(t).with("TCB_CACHE=" + g.host + "/tcb")
	b.tcb("build", "llvm", "--debug", "--source", miniSource(t), "--cache-only").want(0)
	b.tcb("shell", "--", "opt").want(0, "12345 12")
	if theirs := b.tcb("build", "lldb", "--packaged", "--cache-only", "--json").want(0).image(); theirs.Manifest.Content != lldbPackaged(t).Manifest.Content {
		t.Errorf("the content is %s, and %s from the engine", theirs.Manifest.Content, lldbPackaged(t).Manifest.Content)
	}

	for _, program := range []string{"ssh", "docker", "kubectl"} {
		r.write(program, "#!/bin/sh\nexec "+tools+"/buildctl --addr "+socket+" dial-stdio\n")
		must(t, os.Chmod(filepath.Join(dir, program), 0o755))
	}
	servers := []string{"lldb-server", "--ndk", testNDK(t), "--no-cache", "--builder"}
	for _, address := range []string{socket, "ssh://127.0.0.1", "docker-container://builder", "kube-pod://builder"} {
		b.with("PATH="+dir+":"+os.Getenv("PATH")).build(append(slices.Clone(servers), address)).want(0, "tcb-lldb-server:", "assemble the image: done")
	}
	b.build(servers, tcp).want(1, "cannot use the builder at tcp://.*--builder-tls")
	b.build(servers, "ssh://me:secret@127.0.0.1").want(1, "^tcb: the address of --builder cannot have a password; use an ssh key or --builder-tls\n$")
}

// TestFromSourceRepeats builds LLVM cold on a second engine, in other circumstances.
func TestFromSourceRepeats(t *testing.T) {
	first := debugBuild(t, "9")
	r := startPrivateEngine(t, "").runner(t).with("TZ=Pacific/Chatham")
	second := r.run("sh", "-c", `umask 077; exec "$0" build llvm --version 9 --debug --jobs 3 --json`, tcbPath).want(0, `"jobs": 3`).image()
	r.repeats(first, second)
}
