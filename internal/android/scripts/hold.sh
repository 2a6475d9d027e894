#!/bin/sh
# Stop a process, print its id, and resume it when stdin ends. With --name, first wait for the process to start.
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
