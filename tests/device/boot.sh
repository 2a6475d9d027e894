#!/bin/sh
# In the stand-in, as root: lay out Android's folders and tools, and run adbd as Android's user shell.
set -eu
mkdir -p /system/bin /vendor/lib64 /data/local/tmp /data/data/com.example.app
chown -R 2000:2000 /data/local /data/data/com.example.app
cp /stand-in/bin/* /system/bin/
ln -s /usr/bin/mksh /system/bin/sh
for tool in $(toybox); do
	[ -e "/system/bin/$tool" ] || ln -s /usr/bin/toybox "/system/bin/$tool"
done
# adbd also listens on vsock, which no network namespace holds in.
python3 -c '
import socket, sys
try:
    socket.socket(socket.AF_VSOCK)
except PermissionError:
    sys.exit()
sys.exit("vsock is open, so adbd is not started")'
exec setpriv --reuid 2000 --regid 2000 --clear-groups env -i PATH=/system/bin:/usr/bin /usr/sbin/adbd
