#!/bin/sh
# Build the programs as another machine would have: under /ci, with stripped copies for the device.
set -eu
mkdir -p src build stripped
mv ./*.c src/
cc() { gcc -g "-fdebug-prefix-map=$PWD=/ci/job" "$@"; }
cc -shared -fPIC src/work.c -o build/libwork.so
# shellcheck disable=SC2016
cc src/demo.c -Lbuild -lwork '-Wl,-rpath,$ORIGIN' -o build/demo
cc -m32 -nostdlib -static -fno-pie src/narrow.c -o build/narrow
cc -shared -fPIC -O1 src/work.c -o other-build
for file in libwork.so demo narrow; do
	strip build/$file -o stripped/$file
done
