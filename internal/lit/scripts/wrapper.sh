#!/bin/bash
# Stands in for opt, llc or clang in a test, under that program's name. tcb decides what to run; wrapper.go defines the exchange.
input=
[ ! -f /dev/stdin ] || input=$(readlink "/proc/$$/fd/0")
exec 3<>/dev/tcp/127.0.0.1/5042 || exit
printf '%s\0' "${0##*/}" "${TCB_TEST-}" $$ "$PWD" "$input" $# "$@" >&3
mapfile -d '' -u 3 reply
exec 3>&-
if [ "${reply[0]}" != exec ]; then
	printf 'tcb: %s\n' "${reply[1]}" >&2
	exit 1
fi
if [ -n "${reply[1]}" ]; then
	cat >"${reply[1]}" || exit
	exec <"${reply[1]}"
fi
exec "${reply[@]:2}"
