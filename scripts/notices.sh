#!/bin/bash
# Print the licences and notices of Go and of every module that is linked into tcb, for any released system.
set -euo pipefail
cd "$(dirname "$0")/.."

{
	echo "Go $(go env GOROOT)"
	for system in linux darwin; do
		GOOS=$system go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/tcb
	done
} | sort -u | while read -r module dir; do
	printf '\n==== %s ====\n\n' "$module"
	if ! find "$dir/" -maxdepth 1 -type f -iregex '.*/\(licen[cs]e\|copying\|notice\)[^/]*' -print0 | sort -z | xargs -0r cat | grep ''; then
		echo "$module has no licence file" >&2
		exit 1
	fi
done
