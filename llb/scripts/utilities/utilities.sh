#!/bin/sh
# Take lit and the scripts that update tests out of Debian's source tarball. Debian's packages lack the scripts.
set -eu
xz --decompress --threads=0 --stdout </tcb/files/"$(ls /tcb/files)" |
	tar --extract --no-same-owner --directory /tcb/out --strip-components=1 --wildcards --no-wildcards-match-slash \
		'*/llvm/LICENSE.TXT' '*/llvm/utils/lit' '*/llvm/utils/UpdateTestChecks' '*/llvm/utils/update_*.py'
