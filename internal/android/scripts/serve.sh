#!/bin/sh
# Run lldb-server until stdin ends, for whatever reason, and then clean up.
# The last line of stdin may be the id of a process to kill then.
#   serve.sh SERVER SCRATCH-DIR ARGUMENT...
trap '' HUP PIPE
server=$1 dir=$2 victim=
shift 2
mkdir "$dir" || exit
{
	# Without these variables, lldb-server looks for itself by name and leaves a directory in /data/local/tmp.
	LLDB_DEBUGSERVER_PATH=$server LLDB_DEBUGSERVER_DOMAINSOCKET_DIR=$dir TMPDIR=$dir "$server" "$@" </dev/null >&2
	echo $?
} &
while read -r line; do
	victim=$line
done
[ -z "$victim" ] || kill -9 -"$victim" "$victim" 2>/dev/null
rm -rf "$dir"
kill -9 0
