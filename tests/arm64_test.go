//go:build engine && source

package tests

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestArm64(t *testing.T) {
	host := runner{T: t}
	host.run("device/arm64.sh", "prepare").want(0)
	host.run("device/device.sh", "prepare").want(0)
	cache, err := os.UserCacheDir()
	must(t, err)
	root := filepath.Join(cache, "tcb-dev/device/arm64")

	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := free.Addr().(*net.TCPAddr)
	must(t, free.Close())
	machine := exec.Command("device/arm64.sh", "run", fmt.Sprint(address.Port))
	console := watchOutput(t, machine)

	r := runner{T: t, dir: t.TempDir()}
	must(t, os.CopyFS(r.dir, os.DirFS("testdata/device")))
	r.run("docker", "run", "--rm", "--network=none", fmt.Sprintf("--user=%d", os.Getuid()), "--volume="+root+":/arm64:ro", "--volume="+r.dir+":/ci", "--workdir=/ci", packaged(t, "14").Tag,
		"clang-16", "--target=aarch64-linux-gnu", "--sysroot=/arm64", "-fuse-ld=lld-16", "-g", "demo.c", "work.c", "-o", "demo").want(0)
	r.run("sh", "-ec", `folder=ndk/toolchains/llvm/prebuilt/linux-x86_64/lib/clang/19/lib/linux/aarch64; mkdir -p $folder
		cp -L "$0/usr/lib/llvm-19/bin/lldb-server" $folder; echo Pkg.Revision = 0.1.0 >ndk/source.properties`, root).want(0)
	t.Cleanup(func() { r.tcb("rm", "lldb-server-r0b") })
	console.awaitFor(5*time.Minute, "booted")

	// The adb server has a network namespace of its own, and so reaches qemu's port through a unix socket.
	usb, err := os.MkdirTemp("", "tcb-usb")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(usb) })
	watchOutput(t, exec.Command("socat", "UNIX-LISTEN:"+usb+"/cable,fork", "TCP:"+address.String()+",nodelay"))
	adb := strings.TrimSpace(r.run("docker", "run", "--detach", "--rm", "--init", "--network=none", fmt.Sprintf("--user=%d", os.Getuid()), "--volume="+usb+":/usb",
		"--env=ADB_MDNS=0", "--env=HOME=/usb", "tcb-stand-in:1", "sh", "-c",
		`socat TCP-LISTEN:6000,bind=127.0.0.1,fork,nodelay UNIX:/usb/cable & exec socat UNIX-LISTEN:/usb/adb,fork,backlog=128 TCP:127.0.0.1:5037,nodelay`).want(0).stdout)
	t.Cleanup(func() { r.run("docker", "rm", "--force", adb) })
	eventually(t, "adbd answers", func() bool {
		return r.run("docker", "exec", adb, "sh", "-c", "adb disconnect; adb connect 127.0.0.1:6000 && adb shell true").code == 0
	})

	r.env = []string{"ADB_SERVER_SOCKET=localfilesystem:" + usb + "/adb", "ANDROID_SERIAL=", "TCB_NDK=ndk", "TCB_TOOLCHAIN=" + lldbPackaged(t).Tag}
	d := standIn{runner: r}
	d.debug("--push", "demo:/data/local/tmp/", "--break", "work", "-x", "continue", "--", "./demo").want(42, `work\(n=21\)`)
	pid := strings.TrimSpace(r.run("docker", "exec", adb, "adb", "shell", "trap '' HUP; /data/local/tmp/demo loop </dev/null >/dev/null 2>&1 & echo $!").want(0).stdout)
	got := d.debug("--pid", pid, "--break", "work.c:3 if n > 0", "-x", "frame variable twice", "-x", "print twice == 2 * n", "-x", "disassemble --frame", "-x", "target list").
		want(0, `-> 3\s+return twice;`, `\(int\) twice = [1-9]`, `\(bool\) true`, `sub\s+sp, sp, #`, `ldr\s+w0, \[sp`, "arch=aarch64")
	t.Log(got.stdout)
	r.run("docker", "exec", adb, "adb", "shell", "sleep 1; grep -e State -e TracerPid /proc/"+pid+"/status").want(0, `State:\s+[SR]`, `TracerPid:\s+0`)
}
