#!/bin/sh
# Make a Debian system in an empty root from /tcb/files, with only busybox to start from.
set -eu
bb=/tcb/busybox/busybox
for dir in bin sbin lib lib64; do
	$bb mkdir -p /usr/$dir
done
# Packages still hold /bin and /lib. Unpack them aside, and merge those into /usr.
for deb in /tcb/files/*; do
	$bb dpkg-deb -x "$deb" /unpacked
done
for dir in bin sbin lib lib64; do
	if [ -d /unpacked/$dir ]; then
		$bb cp -a /unpacked/$dir/. /usr/$dir/
		$bb rm -r /unpacked/$dir
	fi
	$bb ln -s usr/$dir /$dir
done
$bb rm -rf /unpacked/dev /unpacked/proc /unpacked/sys
$bb cp -a /unpacked/. /
$bb rm -r /unpacked

# busybox's shell would run its own dpkg in place of Debian's.
exec /bin/sh /tcb/scripts/base.sh
