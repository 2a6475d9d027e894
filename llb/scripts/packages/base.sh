#!/bin/sh
# Install the base packages properly, over their bare files.
set -eu
: >/var/lib/dpkg/status
ln -s mawk /usr/bin/awk
cat >/etc/dpkg/dpkg.cfg.d/tcb <<'END'
force-unsafe-io
path-exclude=/usr/share/doc/*
path-include=/usr/share/doc/*/copyright
path-exclude=/usr/share/info/*
path-exclude=/usr/share/locale/*
path-exclude=/usr/share/man/*/*
path-exclude=/usr/lib/llvm-*/lib/libLLVM*.a
path-exclude=/usr/lib/llvm-*/lib/libPolly*.a
END
rm -rf /usr/share/doc/* /usr/share/info/* /usr/share/locale/* /usr/share/man/*/*
dpkg --force-depends --install /tcb/files/*
# Later steps and sessions mount things here.
mkdir -p /tcb/common /tcb/in /tcb/out /tcb/session /tcb/cache
exec sh /tcb/scripts/tidy.sh
