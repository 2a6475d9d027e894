#!/bin/sh
# Set up apt in a folder for one suite of this machine's Debian mirror, fetch its index, and print the value for APT_CONFIG.
#   apt-config.sh FOLDER deb|deb-src SUITE ARCHITECTURE
set -eu
work=$1 type=$2 suite=$3 arch=$4
# shellcheck disable=SC2016
mirror=${TCB_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' --no-release-info | awk '$2 !~ /-/ { print $1; exit }')}
mkdir -p "$work/etc/apt/apt.conf.d" "$work/etc/apt/preferences.d" "$work/var/lib/apt/lists/partial" "$work/var/cache/apt/archives/partial"
: >"$work/status"
echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg check-valid-until=no] $mirror $suite main" >"$work/etc/apt/sources.list"
cat >"$work/apt.conf" <<END
Dir "$work"; Dir::State::status "$work/status"; APT::Architecture "$arch"; APT::Architectures { "$arch"; };
APT::Sandbox::User "root"; Acquire::Languages "none";
END
APT_CONFIG=$work/apt.conf apt-get -qq update --error-on=any >&2
echo "$work/apt.conf"
