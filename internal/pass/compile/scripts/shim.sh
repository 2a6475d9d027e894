#!/bin/bash
# Stands in for a project's compiler, under the compiler's name. tcb decides what to do; shim.go defines the exchange.
name=${0##*/}
case $name in
llvm-config*) exec /opt/llvm/bin/llvm-config "$@" ;;
ccache | sccache) exec "$@" ;;
# The image has no linters, and they do not change what is built.
clang-tidy* | cppcheck | cpplint | include-what-you-use | iwyu) exit 0 ;;
launch)
	name=${1##*/}
	shift
	;;
esac
cd -P . || exit
variables=()
for variable in CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH SOURCE_DATE_EPOCH; do
	[ -z "${!variable-}" ] || variables+=("$variable=${!variable}")
done
exec 3<>/dev/tcp/127.0.0.1/5041 || exit
printf '%s\0' "$name" "$PWD" ${#variables[@]} "${variables[@]}" $# "$@" >&3
mapfile -d '' -u 3 reply
exec 3>&-
[ "${reply[0]}" != exec ] || exec "${reply[@]:1}"
printf %s "${reply[1]}" >&2
exit "${reply[0]:-1}"
