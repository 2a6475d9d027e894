#!/bin/sh
# Run lldb-server until stdin ends, however that comes about, and then leave nothing behind.
# The last line of stdin may be the id of a process to kill then.
#   serve.sh SERVER SCRATCH-FOLDER ARGUMENT...
trap '' HUP PIPE
server=$1 folder=$2 doomed=
shift 2
mkdir "$folder" || exit
{
	# It looks for itself by name, and would leave a folder in /data/local/tmp.
	LLDB_DEBUGSERVER_PATH=$server LLDB_DEBUGSERVER_DOMAINSOCKET_DIR=$folder TMPDIR=$folder "$server" "$@" </dev/null >&2
	echo $?
} &
while read -r line; do
	doomed=$line
done
[ -z "$doomed" ] || kill -9 -"$doomed" "$doomed" 2>/dev/null
rm -rf "$folder"
kill -9 0
