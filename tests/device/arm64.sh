#!/bin/sh
# Boot Debian arm64 with adbd under qemu, in the foreground. It has no vsock device and no route out; adbd is at a port on loopback.
#   arm64.sh prepare | run PORT
set -eu
here=$(cd "$(dirname "$0")" && pwd)
kept=${XDG_CACHE_HOME:-$HOME/.cache}/tcb-dev/device
root=$kept/arm64

if [ "$1" = run ]; then
	exec qemu-system-aarch64 -machine virt -cpu cortex-a57 -m 1536 -nodefaults -display none -serial stdio -no-reboot \
		-kernel "$root"/boot/vmlinuz-* -initrd "$root.cpio" -append 'quiet panic=-1' \
		-netdev "user,id=cable,restrict=on,hostfwd=tcp:127.0.0.1:$2-:5555" -device virtio-net-pci,netdev=cable,romfile=
fi

"$here/../../scripts/debian-unpack.sh" "$root" trixie arm64 base-files lldb-19 adbd mksh toybox busybox-static linux-image-cloud-arm64 libc6-dev libgcc-14-dev
[ ! -e "$root.cpio" ] || exit 0
cat >"$root/init" <<'END'
#!/usr/bin/busybox sh
/usr/bin/busybox mkdir -p /proc /dev /tmp /system/bin /data/local/tmp /tools
/usr/bin/busybox --install -s /tools
export PATH=/system/bin:/tools
ln -s /usr/bin/mksh /system/bin/sh
for tool in $(/usr/bin/toybox); do ln -s /usr/bin/toybox "/system/bin/$tool" 2>/dev/null; done
mount -t proc proc /proc
mount -t devtmpfs dev /dev
for module in failover net_failover virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci virtio_net; do
	find /usr/lib/modules -name "$module.ko*" -exec /tools/insmod {} ';'
done
/tools/ifconfig lo up
/tools/ifconfig eth0 10.0.2.15 up
echo booted
exec /usr/sbin/adbd
END
chmod +x "$root/init"
cd "$root"
{
	find . \( -path ./boot -o -path ./usr/share -o -path ./usr/include -o -path ./usr/lib/gcc -o -path './usr/lib/python3*' -o -path './usr/lib/linux-image-*' \
		-o -name '*.a' -o -name 'liblldb*' \) -prune -o ! -name '*.ko*' -print
	find ./usr/lib/modules -name 'virtio_*.ko*' -o -name '*failover.ko*'
} | cpio --quiet -o -H newc -R 0:0 >"$root.cpio.draft"
mv "$root.cpio.draft" "$root.cpio"
