#!/bin/sh
# Print a process's status, program and mappings, as far as they can be read.
#   inspect.sh PID
cat "/proc/$1/status" || exit
echo "Program: $(readlink "/proc/$1/exe")"
cat "/proc/$1/maps" 2>/dev/null || echo Hidden:
