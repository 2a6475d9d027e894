#!/bin/sh
# Make the root of an lldb-server image in /tcb/out. Runs in busybox, with nothing else installed.
set -eu
bb=/tcb/busybox/busybox
$bb mkdir /tcb/out/bin /tcb/out/opt
$bb cp $bb /tcb/out/bin/
$bb cp -R /tcb/ndk /tcb/out/opt/llvm
$bb chmod -R a+rX /tcb/out
$bb find /tcb/out -exec $bb touch -d "@$SOURCE_DATE_EPOCH" {} +
