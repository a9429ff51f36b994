#!/usr/bin/env bash
# Runs the tests that need Jupiter's and Lighthouse's binaries, from the folder that the first argument names.
# Further arguments go to `go test`.
set -euo pipefail

for file in jupiter.so lighthouse.so; do
	[ -n "${1:-}" ] && [ -s "$1/$file" ] || { echo "make test-dumps DUMPS=FOLDER needs $file in that folder. See docs/jupiter.md." >&2; exit 1; }
done
PADDOCK_DUMPS=$(cd "$1" && pwd)
shift
cd "$(dirname "$0")/.."
# A test that lacks a tool fails, so that a pass means that everything ran.
export PADDOCK_DUMPS CI=true

shasum -a 256 "$PADDOCK_DUMPS"/{jupiter,lighthouse}.so 2>/dev/null || sha256sum "$PADDOCK_DUMPS"/{jupiter,lighthouse}.so
go test -count=1 -timeout 30m "$@" ./e2e/dumps ./e2e/schedule
