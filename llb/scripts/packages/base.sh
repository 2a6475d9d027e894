#!/bin/sh
# Install the base packages properly, over their bare files, and leave the system in /tcb/out.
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
END
rm -rf /usr/share/doc/* /usr/share/info/* /usr/share/locale/* /usr/share/man/*/*
dpkg --force-depends --install /tcb/files/*
sh /tcb/scripts/tidy.sh

# A builder makes each missing mount point, with the time of day. So the layer is a copy of this root, and has them all.
tar -C / --exclude=./dev --exclude=./proc --exclude=./sys --exclude=./tcb --exclude=./etc/hosts --exclude=./etc/resolv.conf -c . | tar -C /tcb/out -x
cd /tcb/out
mkdir dev proc sys tcb tcb/cache tcb/common tcb/files tcb/in tcb/out tcb/scripts tcb/session tcb/source
touch -d "@$SOURCE_DATE_EPOCH" etc/hosts etc/resolv.conf etc dev proc sys tcb/* tcb
