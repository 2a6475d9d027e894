#!/bin/sh
# For each plugin, print its name, whether this toolchain's opt runs it, and tcb's verdict: judge.sh OPT-FLAG...
export LLVM_DISABLE_SYMBOLIZATION=1
for plugin in llvm-*/*.so; do
	runs=false
	if LD_BIND_NOW=1 opt "$@" -load "./$plugin" -count -disable-output two.ll >"$plugin.$TCB_TOOLCHAIN.log" 2>&1; then
		grep -q 'count: main 3' "$plugin.$TCB_TOOLCHAIN.log" && runs=true
	fi
	echo "{\"plugin\": \"$plugin\", \"runs\": $runs, \"verdict\": $(./tcb pass check --json --opt /opt/llvm/bin/opt "$plugin")}"
done 2>/dev/null
