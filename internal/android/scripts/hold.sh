#!/bin/sh
# Stop a process, print its id, and let it go on when stdin ends. One that is given by name is waited for.
#   hold.sh --pid PID | --name NAME
found=$2
until [ "$1" = --pid ] || found=$(pidof "$2"); do
	sleep 0.01
done
trap '' HUP PIPE
# shellcheck disable=SC2086
set -- $found
kill -STOP "$@"
echo "$found"
read -r _
kill -CONT "$@"
