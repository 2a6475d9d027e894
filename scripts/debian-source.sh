#!/bin/sh
# Unpack a source package of a Debian suite into a folder, as its authors released it, unless that is done.
#   debian-source.sh FOLDER SUITE PACKAGE
set -eu
folder=$1 suite=$2 package=$3
[ ! -e "$folder" ] || exit 0
echo "Unpacking the source of $package from Debian $suite in $folder" >&2
mkdir -p "$(dirname "$folder")"
work=$(mktemp -d "$folder.apt.XXXXXX")
trap 'rm -rf "$work"' EXIT
APT_CONFIG=$("$(dirname "$0")/apt-config.sh" "$work" deb-src "$suite" "$(dpkg --print-architecture)")
export APT_CONFIG
(cd "$work" && apt-get -qq source --download-only "$package" >&2)
dpkg-source --no-copy --skip-patches --extract "$work"/*.dsc "$work/tree" >&2
mv "$work/tree" "$folder"
