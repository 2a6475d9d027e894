#!/bin/sh
# Write what the builder has, as JSON. Runs in busybox, with nothing else installed.
set -eu
bb=/tcb/busybox/busybox
read -r _ kilobytes _ </proc/meminfo
memory=$((kilobytes * 1024))
for file in /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes; do
	if [ -r $file ] && read -r limit <$file && [ "$limit" != max ] && [ "$limit" -lt "$memory" ]; then
		memory=$limit
	fi
done
disk=$(($($bb stat -f -c '%a * %S' /tcb/out)))
echo "{\"cpus\": $($bb nproc), \"memory\": $memory, \"disk\": $disk}" >/tcb/out/builder.json
