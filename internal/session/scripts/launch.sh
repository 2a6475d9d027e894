#!/bin/sh
# Run a foreground command. Docker 20.10 can size a terminal only after its program has started.
if [ -n "${TCB_ROWS-}" ]; then
	stty rows "$TCB_ROWS" columns "${TCB_COLUMNS-0}"
	infocmp >/dev/null 2>&1 || TERM=xterm-256color
	unset TCB_ROWS TCB_COLUMNS
fi
if ! command -v -- "$1" >/dev/null; then
	echo "tcb: the toolchain has no program named $1; tcb inspect lists LLVM's tools" >&2
	exit 127
fi
exec "$@"
