#!/bin/sh
# Unpack packages of another Debian suite into a folder, unless that is done: with all that they need, or alone.
#   debian-unpack.sh FOLDER SUITE ARCHITECTURE [--alone] PACKAGE...
set -eu
root=$1 suite=$2 arch=$3
shift 3
[ ! -e "$root" ] || exit 0
echo "Unpacking Debian $suite for $arch in $root" >&2
mkdir -p "$root.draft"
work=$(mktemp -d "$root.apt.XXXXXX")
trap 'rm -rf "$work" "$root.draft"' EXIT
APT_CONFIG=$("$(dirname "$0")/apt-config.sh" "$work" deb "$suite" "$arch")
export APT_CONFIG
if [ "$1" = --alone ]; then
	shift
	(cd "$work/var/cache/apt/archives" && apt-get -qq download "$@" >&2)
else
	apt-get -qq install --download-only --no-install-recommends --yes "$@" >&2
fi
find "$work/var/cache/apt/archives" -name '*.deb' -print0 | xargs -0 -P "$(nproc)" -I{} dpkg-deb -x {} "$root.draft"
[ ! -e "$root.draft/usr/bin/mksh" ] || ln -sf mksh "$root.draft/usr/bin/sh"
mv "$root.draft" "$root"
