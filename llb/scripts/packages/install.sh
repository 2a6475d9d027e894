#!/bin/sh
# Install the packages in /tcb/files, without the large files that no toolchain uses.
set -eu
dpkg --force-depends --unpack \
	--path-exclude='/usr/lib/llvm-*/lib/libLLVM*.a' \
	--path-exclude='/usr/lib/llvm-*/lib/libPolly*.a' \
	--path-exclude='/usr/lib/llvm-*/lib/libclang[A-Z]*.a' \
	--path-exclude='/usr/lib/llvm-*/lib/clang/*-i386.*' \
	--path-exclude='/usr/bin/*lto-dump*' \
	--path-exclude='/usr/share/cmake-*/Help/*' \
	/tcb/files/*
# The sets leave out some dependencies on purpose.
dpkg --force-depends --configure --pending
exec sh /tcb/scripts/tidy.sh
