#!/bin/sh
# Compile count.cpp in each way that can make it unfit for an opt, in a toolchain: variants.sh FOLDER
# libcxx/ holds libc++, and static/ may hold this LLVM's real archives.
set -eu
out=$1
mkdir -p "$out/flipped/llvm/Config"
flags=$(llvm-config --cxxflags)
sed -E '/define LLVM_ENABLE_ABI_BREAKING_CHECKS/ y/01/10/' /opt/llvm/include/llvm/Config/abi-breaking.h >"$out/flipped/llvm/Config/abi-breaking.h"
# Functions that the pass never calls, so that lazy binding would not miss them.
cat >"$out/strings.h" <<'END'
#include "llvm/IR/Function.h"
void strings(llvm::Function &F) { F.setGC(F.getGlobalIdentifier()); }
END
cat >"$out/assertions.h" <<'END'
namespace llvm { struct SCEV { void dump() const; }; }
void assertions(llvm::SCEV &S) { S.dump(); }
END
echo 'void absent(); void lazy() { absent(); }' >"$out/lazy.h"

compile() {
	name=$1
	shift
	# shellcheck disable=SC2086
	clang++-16 -w -fPIC -g1 "$@" $flags -c count.cpp -o "$out/$name.o"
}
link() {
	name=$1 object=$2
	shift 2
	clang++-16 -shared "$out/$object.o" "$@" -o "$out/$name.so"
	strip "$out/$name.so" -o "$out/$name-stripped.so"
}
variant() {
	compile "$@"
	link "$1" "$1"
}

variant plain -include "$out/strings.h"
variant checks "-I$out/flipped"
variant old-abi -D_GLIBCXX_USE_CXX11_ABI=0 -include "$out/strings.h"
variant assertions -include "$out/assertions.h"
variant lazy -include "$out/lazy.h"
compile libcxx -nostdinc++ -isystem libcxx/include -include "$out/strings.h"
link libcxx libcxx -nostdlib++ libcxx/libc++.so.1 "-Wl,-rpath,$PWD/libcxx"
link shared plain -L/opt/llvm/lib -lLLVM
if [ -d "static/$out" ]; then
	link static plain "static/$out/libLLVMCore.a" "static/$out"/libLLVM*.a "static/$out/libLLVMSupport.a" "static/$out/libLLVMDemangle.a" -l:libtinfo.so.6 -lz
fi
flags="$flags -frtti" variant rtti
flags="$flags -fno-rtti" variant no-rtti
