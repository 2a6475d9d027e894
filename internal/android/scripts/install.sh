#!/bin/sh
# Install a program from stdin atomically.
#   install.sh PATH SIZE
trap '' HUP
mkdir -p "${1%/*}" || exit
cat >"$1.$$" && [ "$(wc -c <"$1.$$")" -eq "$2" ] && chmod 700 "$1.$$" && mv "$1.$$" "$1" && exit
rm -f "$1.$$"
exit 1
