#!/bin/sh
# Unpack the Debian 13 packages that stand in for Android into a folder, unless that is done. Debian 12 has no adbd.
#   root.sh FOLDER ARCHITECTURE [PACKAGE...]
set -eu
root=$1 arch=$2
shift 2
[ ! -e "$root" ] || exit 0
echo "Unpacking Debian 13 for $arch in $root" >&2
# shellcheck disable=SC2016
mirror=${TCB_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' --no-release-info | awk '$2 !~ /-/ { print $1; exit }')}
mkdir -p "$root.draft"
work=$(mktemp -d "$root.apt.XXXXXX")
trap 'rm -rf "$work" "$root.draft"' EXIT
mkdir -p "$work/etc/apt/apt.conf.d" "$work/etc/apt/preferences.d" "$work/var/lib/apt/lists/partial" "$work/var/cache/apt/archives/partial"
: >"$work/status"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg check-valid-until=no] $mirror trixie main" >"$work/etc/apt/sources.list"
cat >"$work/apt.conf" <<END
Dir "$work"; Dir::State::status "$work/status"; APT::Architecture "$arch"; APT::Architectures { "$arch"; };
APT::Sandbox::User "root"; Acquire::Languages "none";
END
export APT_CONFIG="$work/apt.conf"
apt-get -qq update --error-on=any >&2
apt-get -qq install --download-only --no-install-recommends --yes base-files lldb-19 "$@" >&2
find "$work/var/cache/apt/archives" -name '*.deb' -print0 | xargs -0 -P "$(nproc)" -I{} dpkg-deb -x {} "$root.draft"
ln -sf mksh "$root.draft/usr/bin/sh"
mv "$root.draft" "$root"
