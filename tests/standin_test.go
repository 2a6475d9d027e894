//go:build engine

package tests

import (
	"crypto/rand"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tcb-dev/tcb/images"
)

// standIn is a device of the test's own, and a project that is built for it.
type standIn struct {
	runner
	name string
	lldb images.Image
	// remote is a folder on the device with the project's stripped programs.
	remote string
}

var prepareDevice = sync.OnceValues(exec.Command("device/device.sh", "prepare").CombinedOutput)

// testNDK returns the folder of the stand-in's NDK, which is also there as a zip.
func testNDK(t *testing.T) string {
	t.Helper()
	if out, err := prepareDevice(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return devFolder(t, "device/android-ndk-r0")
}

func lldbPackaged(t *testing.T) images.Image {
	t.Helper()
	return product(t, "lldb", "--packaged")
}

func startStandIn(t *testing.T, lldb images.Image) standIn {
	t.Helper()
	testNDK(t)
	d := standIn{runner: runner{T: t}, lldb: lldb, name: "tcb-test-" + rand.Text()[:8], remote: "/data/local/tmp"}
	t.Cleanup(func() { must(t, exec.Command("device/device.sh", "stop", d.name).Run()) })
	variables := d.run("device/device.sh", "start", d.name).want(0).stdout
	d.env = []string{"TCB_TOOLCHAIN=" + lldb.Tag, "TCB_NDK="}
	for _, match := range regexp.MustCompile(`export (\w+=)'(.*)'`).FindAllStringSubmatch(variables, -1) {
		d.env = append(d.env, match[1]+match[2])
	}
	d.dir = t.TempDir()
	must(t, os.CopyFS(d.dir, os.DirFS("testdata/device")))
	d.tcb("shell", "--toolchain", packaged(t, "14").Tag, "--", "sh", "build.sh").want(0)
	return d
}

// part runs a parallel subtest with its own copy of the project, and its own folder on the device.
func (d standIn) part(name string, test func(standIn)) {
	d.Run(name, func(t *testing.T) {
		t.Parallel()
		own := standIn{runner{t, t.TempDir(), slices.Clone(d.env)}, d.name, d.lldb, "/data/local/tmp/" + rand.Text()[:8]}
		must(t, os.CopyFS(own.dir, os.DirFS(d.dir)))
		own.put("stripped/.", own.remote)
		test(own)
	})
}

func (d standIn) put(local, remote string) {
	d.Helper()
	d.run("sh", "-ec", `tar -c -C "$1" . | docker exec -i -u 2000:2000 "$2" sh -c 'mkdir -p "$0"; exec toybox tar -x -C "$0"' "$3"`, "sh", local, d.name+"-device", remote).want(0)
}

// shell runs a line on the device as adb's user, but not through adb.
func (d standIn) shell(line string) result {
	d.Helper()
	return d.run("docker", "exec", "--user=2000:2000", "--env=PATH=/system/bin:/usr/bin", "--workdir="+d.remote, d.name+"-device", "sh", "-c", line)
}

// spawn starts a copy of a program under a name, and returns its pid.
func (d standIn) spawn(program, name, args string) string {
	d.Helper()
	return strings.TrimSpace(d.shell("cp -n " + program + " " + name + "; ./" + name + " " + args + " </dev/null >/dev/null 2>&1 & echo $!").want(0).stdout)
}

func (d standIn) debug(args ...string) result {
	d.Helper()
	return d.tcb(append([]string{"shell", "--attach-device", "--batch"}, args...)...)
}

func (d standIn) interactive(args ...string) *exec.Cmd {
	return d.command(tcbPath, append([]string{"shell", "--attach-device"}, args...)...)
}

// livesOn checks that a looping process is let go of, and survives the places where its breakpoints were.
func (d standIn) livesOn(pid string) {
	d.Helper()
	eventually(d.T, "the process is not traced", func() bool { return d.shell("grep -q 'TracerPid:.0$' /proc/"+pid+"/status").code == 0 })
	d.shell("sleep 0.3; grep State /proc/"+pid+"/status && kill -9 "+pid).want(0, `State:\s+[SR]`)
}

// noLine waits until a command on the device prints the landmark, and no line with an unwanted text.
func (d standIn) noLine(command, landmark string, unwanted ...string) {
	d.Helper()
	list := func() result {
		return d.run("docker", "exec", "--env=PATH=/system/bin:/usr/bin", d.name+"-device", "sh", "-c", command)
	}
	nothingMatches(d.T, list, landmark, unwanted...)
}

// noProcess waits until no process has a text in its command line.
func (d standIn) noProcess(text string) {
	d.Helper()
	d.noLine("ps -A -w -o ARGS", "ps -A", text)
}

// hasEnded checks that no process has a name. The device answers, since docker's own failure also gives exit code 1.
func (d standIn) hasEnded(name string) {
	d.Helper()
	d.shell("pidof "+name+"; echo pidof gave $?").want(0, "^pidof gave 1\n$")
}

// clean checks that no session has left anything.
func (d standIn) clean() {
	d.Helper()
	d.noProcess("lldb-server")
	d.noLine("cat /proc/net/unix", "RefCount", "tcb.")
	d.noLine(`find /data -name 'tcb.*' -o -name lldb -o -name 'lldb-serve?-*.*' -o -path /data/local/tmp`, "/data/local/tmp\n", "tcb.", "lldb")
	if forwards := d.run("docker", "exec", d.name+"-adb", "adb", "forward", "--list").want(0).stdout; strings.TrimSpace(forwards) != "" {
		d.Errorf("forwards are left: %s", forwards)
	}
}
