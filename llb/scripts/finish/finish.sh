#!/bin/sh
# Put LLVM at /opt/llvm, fit it for plugins, and measure it.
#   finish.sh staged | archive | packaged MAJOR
set -eu
case $1 in
staged)
	cp -a /tcb/in /opt/llvm
	echo /opt/llvm/lib >/etc/ld.so.conf.d/llvm.conf
	;;
archive)
	mkdir /opt/llvm
	tar --no-same-owner -xf /tcb/files/* -C /opt/llvm
	;;
packaged)
	ln -s "/usr/lib/llvm-$2" /opt/llvm
	;;
esac
# This serves an LLVM that is too old to borrow a clang. /opt/llvm/bin comes first on PATH.
ln -s /usr/bin/clang++-16 /usr/local/bin/clang++
python3 -B /tcb/scripts/components.py
ldconfig
python3 -B /tcb/scripts/borrow.py "$TCB_BORROWED_CLANG" "$TCB_BORROWED_RUNTIMES"
python3 -B /tcb/scripts/utilities.py
python3 -B /tcb/scripts/measure.py >/opt/llvm/facts.json
sh /tcb/common/tidy.sh
exec python3 -B /tcb/common/content.py
