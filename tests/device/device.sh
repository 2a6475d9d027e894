#!/bin/sh
# A stand-in for a phone: Debian's adbd, mksh and toybox in one container, and an adb server in another. Neither has a network;
# a unix socket is the cable. "start" prints the variables with which to use it.
#   device.sh prepare | start NAME | stop NAME
set -eu
here=$(cd "$(dirname "$0")" && pwd)
kept=${XDG_CACHE_HOME:-$HOME/.cache}/tcb-dev/device
image=tcb-stand-in:1
ndk=$kept/android-ndk-r0

# The NDK has the real layout around Debian's servers.
add_server() {
	folder=$ndk/toolchains/llvm/prebuilt/linux-x86_64/lib/clang/19/lib/linux/$2
	mkdir -p "$folder"
	cp -L "$kept/$1/usr/lib/llvm-19/bin/lldb-server" "$folder/"
}

prepare() {
	# Debian 12 has no adbd.
	"$here/../../scripts/debian-unpack.sh" "$kept/amd64" trixie amd64 base-files lldb-19 adbd adb socat mksh toybox coreutils util-linux python3
	"$here/../../scripts/debian-unpack.sh" "$kept/i386" trixie i386 base-files lldb-19
	if [ ! -e "$ndk.zip" ]; then
		add_server amd64 x86_64
		add_server i386 i386
		printf 'Pkg.Desc = Android NDK\nPkg.Revision = 0.0.0\n' >"$ndk/source.properties"
		python3 -m zipfile -c "$ndk.zip" "$ndk"
	fi
	docker image inspect $image >/dev/null 2>&1 ||
		tar -c --owner=0 --group=0 -C "$kept/amd64" . -C "$kept/i386" ./usr/lib/i386-linux-gnu ./usr/lib/ld-linux.so.2 | docker import - $image >&2
}

start() {
	mkdir -p "$usb"
	# Only the caller can reach the sockets in it.
	chmod 700 "$usb/.."
	chmod 777 "$usb"
	python3 "$here/seccomp.py" <"$here/../../internal/engine/seccomp.json" >"$usb/seccomp.json"
	run() {
		part=$1
		shift
		docker run --detach --rm --init --name "$name-$part" --network none --security-opt "seccomp=$usb/seccomp.json" \
			--volume "$usb:/usb" --volume "$here:/stand-in:ro" --env ADB_MDNS=0 --env HOME=/tmp $image sh -c "$*" >/dev/null
	}
	run device 'socat UNIX-LISTEN:/usb/cable,fork,mode=666 TCP:127.0.0.1:5555,nodelay & exec sh /stand-in/boot.sh'
	run adb 'socat TCP-LISTEN:6000,bind=127.0.0.1,fork,nodelay UNIX:/usb/cable &
		socat -b 262144 UNIX-LISTEN:/usb/adb,fork,mode=666,backlog=128 TCP:127.0.0.1:5037,nodelay & adb start-server; exec sleep infinity'
	docker exec "$name-device" timeout 30 sh -c 'until toybox grep -q :15B3 /proc/net/tcp*; do sleep 0.05; done'
	docker exec "$name-adb" timeout 30 sh -c 'until toybox grep -q ":13AD .* 0A " /proc/net/tcp; do sleep 0.05; done
		until adb connect 127.0.0.1:6000 >/dev/null && adb shell true 2>/dev/null; do adb disconnect >/dev/null; sleep 0.1; done'
	echo "export ADB_SERVER_SOCKET='localfilesystem:$usb/adb'"
	echo "export ANDROID_SERIAL='127.0.0.1:6000'"
	echo "export ANDROID_NDK_HOME='$ndk'"
}

stop() {
	for part in device adb; do
		docker rm --force "$name-$part" >/dev/null 2>&1 || true
	done
	rm -rf "${usb%/usb}"
}

name=${2-} usb=$kept/running/${2-}/usb
case $1 in
prepare) prepare ;;
start)
	prepare
	stop
	start
	;;
stop) stop ;;
esac
