//go:build engine

package tests

import (
	"os"
	"os/exec"
	"strconv"
	"testing"
)

// startPodman serves Docker's API from Debian's podman as a user, with its own storage, network and mounts.
func startPodman(t *testing.T, uid string) *privateEngine {
	t.Helper()
	e := newPrivateEngine(t, "")
	must(t, os.Chmod(e.dir, 0o777))
	must(t, asRoot("chown", "-R", uid, e.dir).Run())
	// runc is Docker's runtime too, so it is known to work on this machine.
	e.daemon = asRoot("unshare", "--net", "--mount", "setpriv", "--reuid", uid, "--regid", uid, "--clear-groups",
		"env", "HOME="+e.dir, "XDG_RUNTIME_DIR="+e.dir, "sh", "-c", `cd; echo $$ >pid; exec "$@"`, "sh",
		"podman", "--root", e.dir+"/data", "--runroot", e.dir+"/run", "--tmpdir", e.dir+"/tmp", "--runtime", "runc",
		"--cgroup-manager", "cgroupfs", "--events-backend", "file", "system", "service", "--time", "0", e.host())
	must(t, e.daemon.Start())
	eventually(t, "podman answers", func() bool {
		return asRoot("chown", strconv.Itoa(os.Getuid()), e.dir+"/docker.sock").Run() == nil && exec.Command("docker", "--host", e.host(), "info").Run() == nil
	})
	return e
}

func TestPodman(t *testing.T) {
	t.Parallel()
	podman := startPodman(t, "0")
	r := podman.newcomer(t).with("TCB_CACHE=")
	r.tcb("build", "llvm", "--version", "14", "--packaged").want(1, "which Podman lacks", "--builder", "--cache")

	publisher := startPrivateEngine(t, "")
	t.Run("pulls", func(t *testing.T) {
		docker, g := publisher.newcomer(t), startRegistry(t, false)
		tag := docker.plant(nine...)
		digest := docker.build(nine, "--cache", g.host+"/tcb", "--push").digest()
		layers := docker.layers(tag)
		for _, file := range []string{nineTable, nineTable + "digest = '" + digest + "'\n"} {
			r := podman.project(t, "cache = '"+g.host+"/tcb'\n"+file)
			r.gets(layers).want(0, "pull from .*: done")
			r.gets(layers, "--cache-only")
			r.tcb("rm", "llvm-9-debug").want(0)
			r.tcb("ls", "--json").want(0, `^\[\]`)
		}
	})

	t.Run("the last image built is the newest", func(t *testing.T) { lastBuiltIsNewest(publisher.newcomer(t), podman.newcomer(t)) })

	image := packaged(t, "14")
	runner{T: t}.run("sh", "-c", `docker save "$0" | docker --host "$1" load`, image.Tag, podman.host()).want(0)
	r.tcb("doctor").want(0, "engine: Podman", "podman: sessions and pulls work", "gdb runs a program")
	r.tcb("pass", "debug", "count.cpp", "two.ll", "--batch", "-x", "print F", "-x", "rerun").want(0, "unsigned Total", "define i32 @square")
	r.tcb("shell", "--", "sh", "-c", "cat /proc/self/status; ls /sys/class/net; exit 3").want(3, `NoNewPrivs:\s+1`, `Seccomp:\s+2`, `\nlo\n$`)
	r.tcb("shell", "--", "sh", "-c", "touch made; for dir in var/tmp run; do touch /$dir/lost; done").want(1, "/var/tmp/lost.*Read-only", "/run/lost.*Read-only")
	r.run("stat", "-c", "%u:%g", "made").want(0, "^"+callerIDs()+"\n")
	inVarTmp := runner{t, podman.dir + `/my "pass", v2`, r.env}
	must(t, os.Mkdir(inVarTmp.dir, 0o755))
	inVarTmp.tcb("shell", "--", "touch", "made").want(0)
	inVarTmp.read("made")
	eventually(t, "no container is left", func() bool { return r.run("docker", "ps", "-aq").want(0).stdout == "" })
	r.tcb("prune", "--all").want(0, "removed "+image.Tag)
}

func TestRootlessPodmanIsRecognised(t *testing.T) {
	t.Parallel()
	podman := startPodman(t, "65534")
	// Rootless Podman leaves a process behind that keeps its user namespace alive.
	t.Cleanup(func() {
		must(t, asRoot("find", podman.dir, "-name", "pause.pid", "-exec", "sh", "-c", `kill "$(cat "$0")"`, "{}", ";").Run())
	})
	podman.newcomer(t).tcb("doctor").want(0, "rootless: sessions run as the container's root")
}
