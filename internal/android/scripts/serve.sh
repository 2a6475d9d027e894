#!/bin/sh
# Run lldb-server until stdin ends, however that comes about, and then leave nothing behind.
# The last line of stdin may be the id of a process to kill then.
#   serve.sh SERVER SCRATCH-FOLDER ARGUMENT...
trap '' HUP PIPE
server=$1 folder=$2 victim=
shift 2
mkdir "$folder" || exit
{
	# Without these variables, lldb-server looks for itself by name and leaves a directory in /data/local/tmp.
	LLDB_DEBUGSERVER_PATH=$server LLDB_DEBUGSERVER_DOMAINSOCKET_DIR=$folder TMPDIR=$folder "$server" "$@" </dev/null >&2
	echo $?
} &
while read -r line; do
	victim=$line
done
[ -z "$victim" ] || kill -9 -"$victim" "$victim" 2>/dev/null
rm -rf "$folder"
kill -9 0
