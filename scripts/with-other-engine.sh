#!/bin/sh
# Run a command with another engine or builder, which ends with it. Its data stays for the next run.
#   with-other-engine.sh docker28 | docker28-containerd | buildkitd  COMMAND...
set -eu
here=$(dirname "$0")
kind=$1
shift
tools=${XDG_CACHE_HOME:-$HOME/.cache}/tcb-dev
data=/var/tmp/tcb-$kind-$(id -u)
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
[ -O "$data" ] || mkdir -m 711 "$data"

case $kind in
buildkitd)
	"$here/buildkit.sh" "$tools/buildkit"
	export TCB_BUILDER="unix://$data/socket"
	daemon() { exec $sudo "$tools/buildkit/buildkitd" --addr "$TCB_BUILDER" --group "$(id -g)" --root "$data/root" --containerd-worker=false --otel-socket-path "$data/otel"; }
	answers() { "$tools/buildkit/buildctl" --addr "$TCB_BUILDER" debug workers; }
	;;
docker28 | docker28-containerd)
	# It runs on Debian 12's containerd and runc.
	"$here/debian-unpack.sh" "$tools/docker28" sid "$(dpkg --print-architecture)" --alone docker.io
	export DOCKER_HOST="unix://$data/socket" PATH="$tools/docker28/usr/sbin:$PATH" TCB_TEST_DAEMON_JSON='{"features":{"containerd-snapshotter":false}}'
	[ "$kind" = docker28 ] || TCB_TEST_DAEMON_JSON='{"features":{"containerd-snapshotter":true}}'
	echo "$TCB_TEST_DAEMON_JSON" >"$data/daemon.json"
	daemon() {
		exec $sudo "$tools/docker28/usr/sbin/dockerd" --host "$DOCKER_HOST" --group "$(id -g)" --config-file "$data/daemon.json" \
			--data-root "$data/root" --exec-root "$data/run" --pidfile "$data/pid" --containerd-namespace "tcb-$kind" \
			--containerd-plugins-namespace "tcb-$kind-plugins" --iptables=false --ip6tables=false --bridge=none --ip-forward=false --ip-masq=false
	}
	answers() { docker version --format '{{.Server.Version}}' | grep '^28\.'; }
	;;
*)
	echo "The engine is docker28, docker28-containerd or buildkitd, not $kind." >&2
	exit 2
	;;
esac

daemon >"$data/log" 2>&1 </dev/null &
pid=$!
trap '$sudo kill $pid; wait' EXIT
trap 'exit 130' INT TERM
for _ in $(seq 60); do
	if answers >/dev/null 2>&1; then
		"$@"
		exit
	fi
	sleep 0.5
done
echo "$kind did not start:" >&2
tail "$data/log" >&2
exit 1
