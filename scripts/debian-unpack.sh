#!/bin/sh
# Unpack packages of another Debian suite into a folder, unless that is done: with all that they need, or alone.
#   debian-unpack.sh FOLDER SUITE ARCHITECTURE [--alone] PACKAGE...
set -eu
root=$1 suite=$2 arch=$3
shift 3
[ ! -e "$root" ] || exit 0
echo "Unpacking Debian $suite for $arch in $root" >&2
# shellcheck disable=SC2016
mirror=${TCB_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' --no-release-info | awk '$2 !~ /-/ { print $1; exit }')}
mkdir -p "$root.draft"
work=$(mktemp -d "$root.apt.XXXXXX")
trap 'rm -rf "$work" "$root.draft"' EXIT
mkdir -p "$work/etc/apt/apt.conf.d" "$work/etc/apt/preferences.d" "$work/var/lib/apt/lists/partial" "$work/var/cache/apt/archives/partial"
: >"$work/status"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg check-valid-until=no] $mirror $suite main" >"$work/etc/apt/sources.list"
cat >"$work/apt.conf" <<END
Dir "$work"; Dir::State::status "$work/status"; APT::Architecture "$arch"; APT::Architectures { "$arch"; };
APT::Sandbox::User "root"; Acquire::Languages "none";
END
export APT_CONFIG="$work/apt.conf"
apt-get -qq update --error-on=any >&2
if [ "$1" = --alone ]; then
	shift
	(cd "$work/var/cache/apt/archives" && apt-get -qq download "$@" >&2)
else
	apt-get -qq install --download-only --no-install-recommends --yes "$@" >&2
fi
find "$work/var/cache/apt/archives" -name '*.deb' -print0 | xargs -0 -P "$(nproc)" -I{} dpkg-deb -x {} "$root.draft"
[ ! -e "$root.draft/usr/bin/mksh" ] || ln -sf mksh "$root.draft/usr/bin/sh"
mv "$root.draft" "$root"
