//go:build engine

package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tcb-dev/tcb/images"
)

func TestDevice(t *testing.T) {
	t.Parallel()
	deviceScenarios(t, lldbPackaged(t))
}

// deviceScenarios run side by side on one device, so they also show that sessions do not disturb each other.
func deviceScenarios(t *testing.T, lldb images.Image) {
	t.Helper()
	d := startStandIn(t, lldb)
	t.Run("side by side", func(t *testing.T) {
		d := d
		d.T = t
		d.part("launch", launchScenario)
		d.part("push", pushScenario)
		d.part("symbols", symbolsScenario)
		d.part("get-file", getFileScenario)
		d.part("environment", environmentScenario)
		d.part("verdict", verdictScenario)
		d.part("attach", attachScenario)
		d.part("wait", waitScenario)
		d.part("narrow", narrowScenario)
		d.part("app", appScenario)
		d.part("remote", remoteScenario)
		d.part("terminal", terminalScenario)
		d.part("adapter", deviceAdapterScenario)
		d.part("attached adapter", attachedAdapterScenario)
		d.part("CodeLLDB", codeLLDBScenario)
		d.part("example", androidExampleScenario)
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
			d.part(signal.String(), func(d standIn) { signalScenario(d, signal) })
		}
	})
	d.clean()
}

const inWork = `work\(n=\d+\) at work.c:2`

func launchScenario(d standIn) {
	d.write("input", "one\ntwo\n")
	args := []string{"a b", "", `"it's" $HOME;*`, "--", "new\nline", "é\\"}
	got := d.debug(append([]string{
		"--cwd", d.remote, "--env", "GREETING=x 'y' $z", "--stdin", "input", "--break", "work", "-x", "print n", "-x", "continue", "--", "./demo",
	}, args...)...).want(42, inWork, `-> 2\s+int twice`, `\(int\) 21`, "read one\nread two\n")
	if want := "argument [" + strings.Join(args, "]\nargument [") + "]\nin " + d.remote + " with [x 'y' $z]\n"; !strings.Contains(got.stdout, want) || !strings.Contains(got.stderr, "to stderr") {
		d.Errorf("no %q in:\n%s\nor nothing in stderr:\n%s", want, got.stdout, got.stderr)
	}
	if strings.Contains(got.stderr, "has no LZMA") == d.lldb.Manifest.Features["lzma"] {
		d.Error(got.stderr)
	}
	// With no --break it stops at main, and the program ends with the session.
	d.shell("cp demo launched").want(0)
	d.debug("--cwd", d.remote, "--", "launched", "loop").want(0, `main\(argc=2.* at demo.c:35`)
	d.hasEnded("launched")
	d.debug("--break", "wrok", "--", d.remote+"/demo").want(42, "the breakpoint wrok matches no code", "ended without stopping")
	d.debug("--", "./absent").want(1, "the device has no program /data/local/tmp/./absent; send it with --push")
	d.debug("--cwd", "/absent", "--", "./demo").want(1, "the device has no folder /absent")
	d.debug("--", "am").want(1, "/system/bin/am is not a native program")
}

func pushScenario(d standIn) {
	push := func() result {
		return d.debug("--push", "stripped:"+d.remote+"/it's new", "--push", "note:"+d.remote, "--", d.remote+"/it's new/demo").want(0, "at demo.c")
	}
	d.write("note", "first")
	push().want(0, "pushed 4 of 4 files")
	// A new date is no change, and an old date hides none.
	d.run("touch", "stripped/demo").want(0)
	d.run("sh", "-ec", "touch -r note date; printf other >note; touch -r date note").want(0)
	push().want(0, "pushed 1 of 4 files, 5B")
	d.shell("cat note").want(0, "^other$")
	if again := push(); strings.Contains(again.stderr, "pushed") {
		d.Error(again.stderr)
	}
	d.debug("--push", "note:/system/").want(1, "cannot push note to /system/note: .*Permission denied")
}

func symbolsScenario(d standIn) {
	// The files are outside the project, and the library has another name.
	elsewhere := d.TempDir()
	d.run("sh", "-ec", `mv build/libwork.so "$0/renamed.debug"; mv src "$0"; rm -r build stripped`, elsewhere).want(0)
	launch := []string{"--break", "work", "--", d.remote + "/demo"}
	d.debug(append([]string{"--symbols", elsewhere}, launch...)...).want(0, inWork, `-> 2\s+int twice`)
	d.debug(append([]string{"--symbols", elsewhere + "/renamed.debug", "--source-map", "/ci/job=" + elsewhere}, launch...)...).want(0, `-> 2\s+int twice`)

	d.run("cp", "other-build", "libwork.so").want(0)
	ids := regexp.MustCompile(`build id (\w{40})`).FindAllString(d.debug(launch...).want(1, "libwork.so is not the build that is on the device").stderr, -1)
	if len(ids) != 2 || ids[0] == ids[1] {
		d.Errorf("the build ids are %q", ids)
	}

	// What was fetched once is in the cache, and so is not fetched again.
	must(d.T, os.Remove(filepath.Join(d.dir, "libwork.so")))
	cache := d.TempDir()
	d.env = append(d.env, "TCB_CACHE_DIR="+cache)
	fetched := func() string {
		d.debug("--", d.remote+"/demo").want(0, "stop reason = one-shot breakpoint")
		return d.run("find", cache, "-path", "*/.cache/*", "-name", "lib*", "-printf", "%f %T@\n").want(0, "libc.so.6", "libwork.so").stdout
	}
	if first, second := fetched(), fetched(); first != second {
		d.Errorf("fetched twice:\n%s\n%s", first, second)
	}
}

func attachScenario(d standIn) {
	pid := d.spawn("demo", "looper", "loop")
	d.debug("--pid", pid, "--break", "work.c:3 if n > 0", "-x", "print twice == 2 * n").want(0, "at work.c:3", `\(bool\) true`)
	d.debug("--name", "looper", "-x", "bt", "-x", "nonsense").want(1, `main\(.* at demo.c:41`, "'nonsense' is not a valid command")
	d.debug("-x", "process attach -p "+pid, "-x", "breakpoint set --name work", "-x", "continue").want(0, inWork, `-> 2\s+int twice`)
	twin := d.spawn("demo", "looper", "loop")
	d.debug("--name", "looper").want(1, "2 processes are named looper; choose one with --pid: ", pid, twin)
	d.livesOn(twin)
	d.livesOn(pid)
	d.debug("--name", "nobody").want(1, "no process on the device is named nobody; start it, or add --wait")
	d.debug("--pid", "99999").want(1, "the device has no process 99999")
	d.debug("--pid", "1").want(1, "belongs to user 0, and adb's user may not debug it")
}

func waitScenario(d standIn) {
	cmd := d.interactive("--batch", "--name", "awaited", "--wait", "--break", "work", "-x", "print n")
	s := watchOutput(d.T, cmd)
	s.await("waiting for awaited to start")
	pid := d.spawn("demo", "awaited", "loop")
	s.await(inWork)
	must(d.T, cmd.Wait())
	d.livesOn(pid)

	cmd = d.interactive("--name", "never-comes", "--wait")
	watchOutput(d.T, cmd).await("waiting for")
	must(d.T, cmd.Process.Kill())
	d.noProcess("never-comes")
	d.containerIsGone()
}

// narrowScenario debugs a 32-bit process on a 64-bit device.
func narrowScenario(d standIn) {
	pid := d.spawn("narrow", "counter", "")
	d.debug("--pid", pid, "--break", "count", "-x", "register read eip").want(0, `count\(round=\d+\) at narrow.c:2`, "eip = 0x")
	d.livesOn(pid)
	d.debug("--break", "count", "--", d.remote+"/narrow").want(0, `count\(round=0\) at narrow.c:2`)
	d.debug("--", d.remote+"/narrow").want(0, `_start at narrow.c:4`)
}

func appScenario(d standIn) {
	d.debug("--package", "com.example.release").want(1, "com.example.release is not debuggable; .*`debuggable true`")
	d.debug("--package", "com.example.absent").want(1, "com.example.absent is not installed")
	d.shell("cp libwork.so ..; cp demo ../com.example.app").want(0)
	d.debug("--package", "com.example.app", "--break", "work", "-x", "continue").want(0, `(?s)work\(n=7\).*art_sigsegv_fault at demo.c`)
	d.hasEnded("com.example.app")

	pid := d.spawn("demo", "com.example.app", "loop")
	d.debug("--package", "com.example.app", "--break", "work").want(0, "is running already", inWork)
	d.livesOn(pid)
}

// remoteScenario reaches the engine as one on another machine is reached, through a script in the place of ssh.
func remoteScenario(d standIn) {
	host := strings.TrimSpace(d.run("docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}").want(0).stdout)
	d.write("ssh", "#!/bin/sh\nexec docker --host "+host+" system dial-stdio\n")
	must(d.T, os.Chmod(filepath.Join(d.dir, "ssh"), 0o755))
	d.env = append(d.env, "PATH="+d.dir+":"+os.Getenv("PATH"), "DOCKER_HOST=ssh://127.0.0.1")
	d.write("unrelated", "")
	d.debug("--break", "work", "-x", "script import os; print('seen:', sorted(os.listdir()))", "-x", "continue", "--", d.remote+"/demo").
		want(42, inWork, `-> 2\s+int twice`, `seen: \['build', 'src'\]`)

	// Nothing that this LLDB writes can reach the host, so fetching a file must fail.
	d.debug("--mount", ".:rw", "-x", "platform get-file "+d.remote+"/demo fetched").want(1, "is not mounted", "the file is lost|[Uu]nable to open")
}

func terminalScenario(d standIn) {
	cmd := d.interactive("--break", "work", "--", d.remote+"/demo", "early")
	s := onTerminal(d.T, cmd)
	// The program's output is not held back until it ends.
	s.await(`(?s)argument \[early\].*` + inWork + `.*\(lldb\) `)
	s.enter("input it's  typed\n", `\(lldb\) `)
	s.enter("continue\n", "read it's  typed")
	s.enter("\x03", `stop reason = signal SIGSTOP`)
	s.enter("end-input\n", `\(lldb\) `)
	s.enter("continue\n", "exited with status = 42")
	s.enter("quit\n", "")
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 42 {
		d.Errorf("exit code %d\n%s", cmd.ProcessState.ExitCode(), s.text())
	}

	pid := d.spawn("demo", "quitter", "loop")
	cmd = d.interactive("--pid", pid, "--break", "work")
	s = onTerminal(d.T, cmd)
	s.await(`(?s)` + inWork + `.*\(lldb\) `)
	d.debug("--pid", pid).want(1, `process \d+ \(quitter\) is being traced by process \d+ \(lldb-server`)
	s.enter("quit\n", "")
	must(d.T, cmd.Wait())
	d.livesOn(pid)
}

// signalScenario ends a session while its process runs with a breakpoint in it, which would kill it if LLDB did not detach.
func signalScenario(d standIn, signal syscall.Signal) {
	name := fmt.Sprint("signal", int(signal))
	interrupt := func(target ...string) {
		cmd := d.interactive(append([]string{"--batch", "--break", "work", "-x", "breakpoint modify -i 1000000", "-x", "script print(6 * 7000)", "-x", "continue"}, target...)...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		watchOutput(d.T, cmd).await("42000")
		must(d.T, syscall.Kill(-cmd.Process.Pid, signal))
		if _ = cmd.Wait(); signal != syscall.SIGKILL && cmd.ProcessState.ExitCode() != 128+int(signal) {
			d.Errorf("exit code %d", cmd.ProcessState.ExitCode())
		}
		d.containerIsGone()
	}
	pid := d.spawn("demo", name, "loop")
	interrupt("--pid", pid)
	d.livesOn(pid)
	interrupt("--", d.remote+"/"+name, "loop")
	d.hasEnded(name)
}

func TestDeviceGoesAway(t *testing.T) {
	t.Parallel()
	d := startStandIn(t, lldbPackaged(t))
	d.put("stripped", d.remote)
	lose := func(how func(), message string) {
		cmd := d.interactive("--batch", "--break", "work", "-x", "breakpoint disable", "-x", "continue", "--", "./demo", "loop")
		s := watchOutput(t, cmd)
		s.await("disabled")
		how()
		s.await("tcb: the device 127.0.0.1:6000 " + message)
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("exit code %d", cmd.ProcessState.ExitCode())
		}
		d.containerIsGone()
	}
	adb := func(line string) { d.run("docker", "exec", d.name+"-adb", "sh", "-c", line).want(0) }
	lose(func() { adb("adb disconnect") }, "was disconnected")
	eventually(t, "the program has ended", func() bool { return d.shell("pidof demo").code == 1 })
	d.clean()
	d.debug().want(1, "adb sees no device")

	// One device under two names is two to adb.
	adb("adb connect 127.0.0.1:6000; adb connect localhost:6000; adb -s localhost:6000 wait-for-device")
	d.debug("--serial", "absent").want(1, "adb sees no device absent, only:")
	runner{t, d.dir, append(d.env, "ANDROID_SERIAL=")}.tcb("shell", "--attach-device").want(1, "several devices are ready", "localhost:6000  ready")

	lose(func() { d.run("docker", "pause", d.name+"-device").want(0) }, "has stopped answering")
}

// This runs in a network namespace of its own, with a real adb.
func TestAdbServerIsStartedAndKept(t *testing.T) {
	t.Parallel()
	testNDK(t)
	const line = `PATH=/absent /tcb shell --attach-device; /tcb shell --attach-device; first=$(toybox pidof adb)
		/tcb shell --attach-device; [ -n "$first" ] && [ "$first" = "$(toybox pidof adb)" ] && echo the same server`
	runner{T: t}.run("docker", "run", "--rm", "--network=none", "--env=ADB_MDNS=0", "--env=HOME=/tmp", "--volume="+tcbPath+":/tcb:ro", "tcb-stand-in:1", "sh", "-c", line).
		want(0, "(?s)no adb server runs at 127.0.0.1:5037, and there is no adb to start one; install it.*adb sees no device.*adb sees no device", "the same server")
}

func TestServerImage(t *testing.T) {
	t.Parallel()
	ndk := testNDK(t)
	r := runner{t, t.TempDir(), []string{"ANDROID_NDK_HOME=", "ANDROID_NDK_ROOT=", "ANDROID_HOME=", "ANDROID_SDK_ROOT=", "TCB_NDK="}}
	fromZip := r.tcb("build", "lldb-server", "--ndk", ndk+".zip", "--json").want(0).image()
	server, err := filepath.Glob(ndk + "/toolchains/llvm/prebuilt/*/lib/clang/*/lib/linux/i386/lldb-server")
	must(t, err)
	r.run("cp", server[0], "server").want(0)
	r.tcb("shell", "--toolchain", packaged(t, "14").Tag, "--", "readelf", "-n", "server").want(0, "Build ID: "+fromZip.Manifest.Servers["i386"].BuildID+"\n")
	r.tcb("build", "lldb-server", "--ndk", ndk).want(0, fromZip.Tag)
	r.tcb("inspect", "lldb-server-r0").want(0, `llvm_version\s+19\n`, `x86_64\s+build id \w{40}`)
	r.env = append(r.env, "TCB_CACHE_DIR="+t.TempDir())
	r.tcb("build", "lldb-server", "--ndk", "r21e").want(1, "Android SDK License Agreement.*add --accept-license")

	// What Debian's lacks is measured, and a session says so.
	r.tcb("inspect", lldbPackaged(t).Tag).want(0, `lzma\s+false`, `python\s+true`, `editline\s+true`, `xml\s+true`, "lldb-dap", "AArch64.* ARM .*X86")
}
