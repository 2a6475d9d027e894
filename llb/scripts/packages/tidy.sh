#!/bin/sh
# Take the time of day out of what a step wrote.
set -eu
fresh() {
	find / -xdev \( -path /proc -o -path /sys -o -path /dev -o -path '/tcb/*' -o -path /etc/hosts -o -path /etc/resolv.conf \) -prune \
		-o -newermt "@$SOURCE_DATE_EPOCH" "$@"
}
rm -f /var/cache/ldconfig/aux-cache /var/log/*.log /var/lib/dpkg/*-old /var/cache/debconf/*-old
fresh -name '*.pyc' -exec rm {} +
if [ -x /usr/bin/python3 ]; then
	# Sessions cannot write bytecode, and gdb starts slowly without it.
	fresh -name '*.py' \( -path '/usr/lib/python3*' -o -path '/usr/share/*/python/*' \) -print | sort |
		PYTHONHASHSEED=0 python3 -B -m compileall -qq --invalidation-mode unchecked-hash -i -
fi
fresh -exec touch -h -d "@$SOURCE_DATE_EPOCH" {} +
