#!/bin/sh
# Run a command once a Docker engine answers. If none does, install Debian's and start it on the default socket.
set -eu
here=$(dirname "$0")
# Tests and benchmarks download only from the machine's own Debian mirror, also when they are run without make.
export TCB_PUBLIC_HOSTS="${TCB_PUBLIC_HOSTS:-off}"
socket=/var/run/docker.sock
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo

answers() { "$@" docker version >/dev/null 2>&1; }

start() {
	if [ -n "${DOCKER_HOST-}${DOCKER_CONTEXT-}" ]; then
		echo "The engine that DOCKER_HOST or DOCKER_CONTEXT names does not answer. Start it, or unset the variable." >&2
		exit 1
	fi
	[ -x /usr/sbin/dockerd ] || command -v dockerd >/dev/null || "$here/apt-install.sh" docker.io
	# Since Debian 13 the client is a package of its own.
	command -v docker >/dev/null || "$here/apt-install.sh" docker-cli
	answers $sudo env && return
	echo "Starting dockerd on $socket, with its log in /var/log/dockerd.log" >&2
	# Builds and sessions have no network, so the machine's is left alone.
	$sudo setsid -f env "PATH=$PATH:/usr/sbin:/sbin" sh -c 'exec dockerd --iptables=false --ip6tables=false --bridge=none \
		--ip-forward=false --ip-masq=false >/var/log/dockerd.log 2>&1 </dev/null'
	for _ in $(seq 60); do
		answers $sudo env && return
		sleep 1
	done
	echo "dockerd did not start:" >&2
	$sudo tail /var/log/dockerd.log >&2
	exit 1
}

answers env || start
answers env && exec "$@"
echo "You are not in the group docker, so this one command runs with it. To join: sudo usermod -aG docker $(id -un)" >&2
exec sudo --preserve-env setpriv --reuid "$(id -u)" --regid "$(id -g)" --groups "$(id -G | tr ' ' ,),$(stat -c %g $socket)" \
	env "PATH=$PATH" "HOME=$HOME" "$@"
