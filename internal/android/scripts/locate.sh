#!/bin/sh
# Print the program's path, and then the libraries beside it and in some directories, each ended by a zero byte.
#   locate.sh DIR PROGRAM [LIBRARY-DIR...]
fail() {
	echo "$1" >&2
	exit 1
}
cd "$1" 2>/dev/null || fail "the device has no folder $1 that adb may enter; check --cwd and --push"
case $2 in
/*) program=$2 ;;
*/*) program=$PWD/$2 ;;
*)
	program=$PWD/$2
	IFS=:
	for dir in $PATH; do
		if [ ! -e "$program" ] && [ -f "$dir/$2" ]; then
			program=$dir/$2
		fi
	done
	;;
esac
[ -f "$program" ] || fail "the device has no program $program; send it with --push, or check --cwd"
[ -x "$program" ] || fail "$program is not executable on the device; run chmod +x on it, and keep it under /data/local/tmp"
shift 2
set -- "${program%/*}" "$@"
for dir; do
	set -- "$@" "$dir"/*.so*
	shift
done
printf '%s\0' "$program" "$@"
