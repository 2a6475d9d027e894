#!/bin/bash
# The session's first process. Its stdin is tcb, so the session ends when tcb does, however that ends.
#   holder.sh [COMMAND...]      with a command, the session also ends when that does
obey() {
	while read -r verb rest; do
		case $verb in
		signal) kill "-$rest" -1 ;;
		plan) printf '%s\n' "$rest" >/tcb/scratch/plan.json ;;
		eof) exec 3>&- ;;
		esac
	done
}

# TCB_EXPECTED has names from the caller's folder. One is enough, since files come and go.
in_callers_folder() {
	local rest=$TCB_EXPECTED/
	while [ -n "$rest" ]; do
		if [ -e "./${rest%%/*}" ] || [ -L "./${rest%%/*}" ]; then return; fi
		rest=${rest#*/}
	done
	false
}

if ! in_callers_folder; then
	echo "it has another folder at that path"
	exit 1
fi
echo ready
unset TCB_EXPECTED
if [ $# = 0 ]; then
	obey
	exit
fi
mkfifo /tcb/scratch/stdin
{
	exec 3>/tcb/scratch/stdin
	obey
	kill -KILL -1
} <&0 >/dev/null 2>&1 &
sh /tcb/session/launch.sh "$@" </tcb/scratch/stdin
