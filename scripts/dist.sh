#!/usr/bin/env bash
# Builds a release archive for each platform into dist/, and SHA256SUMS beside them.
# Usage: dist.sh VERSION OS/ARCH...
set -euo pipefail
cd "$(dirname "$0")/.."

version=$1
shift
binaries=$(mktemp -d)
trap 'rm -rf "$binaries"' EXIT
rm -rf dist

for platform in "$@"; do
	os=${platform%/*} arch=${platform#*/}
	archive=dist/paddock_${version}_${os}_$arch.tar.gz
	echo "==> $archive"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath \
		-ldflags "-s -w -X paddock/internal/base/version.release=$version" -o "$binaries/" ./cmd/...
	scripts/pack.sh "$binaries" "$archive"
done
