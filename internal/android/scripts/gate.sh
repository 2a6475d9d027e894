#!/bin/sh
# Print this process's id, wait for a line, and exec the program. A debugger attaches in between.
#   gate.sh DIR [NAME=VALUE...] -- PROGRAM [ARGUMENT...]
cd "$1" || exit
shift
echo $$
read -r _ || exit
while [ "$1" != -- ]; do
	export "${1?}"
	shift
done
shift
exec "$@"
