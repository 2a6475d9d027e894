#!/bin/sh
# Compile buildkitd and buildctl into a folder, unless that is done, at the version of tcb's client.
set -eu
[ ! -x "$1/buildkitd" ] || exit 0
version=$(cd "$(dirname "$0")" && go list -m -f '{{.Version}}' github.com/moby/buildkit)
echo "Compiling BuildKit $version in $1" >&2
mkdir -p "$1"
cd "$1"
[ -e go.mod ] || go mod init buildkit 2>/dev/null
go get "github.com/moby/buildkit/cmd/buildkitd@$version" "github.com/moby/buildkit/cmd/buildctl@$version" 2>/dev/null
CGO_ENABLED=0 go build -o . github.com/moby/buildkit/cmd/buildctl github.com/moby/buildkit/cmd/buildkitd
