#!/bin/sh
# Install conda-forge's LLVM 10 in a folder, for the tests of --prefix, and print the folder.
set -eu
if [ ! -e "$1/installed" ]; then
	if ! command -v micromamba >/dev/null && [ -z "${CI-}" ]; then
		echo "micromamba is missing, so the tests on LLVM 10 are left out." >&2
		echo no-micromamba
		exit
	fi
	echo "Installing with micromamba, in $1: llvmdev llvm-tools clang 10.0.0" >&2
	rm -rf "$1"
	micromamba create -y -q -p "$1" -c conda-forge llvmdev=10.0.0 llvm-tools=10.0.0 clang=10.0.0 >&2
	touch "$1/installed"
fi
echo "$1"
