#!/bin/sh
# Write the number of bytes that a folder holds: 0 if it is empty. Runs in busybox, with nothing else installed.
set -eu
bb=/tcb/busybox/busybox
kilobytes=0
[ -z "$($bb ls -A "$1")" ] || kilobytes=$($bb du -sk "$1" | $bb cut -f1)
echo $((kilobytes * 1024)) >/tcb/out/usage
