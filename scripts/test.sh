#!/usr/bin/env bash
# Installs what is missing, lints, and runs every test. A lint finding does not hide the tests' results.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.tools/bin:$PATH

# Installing mostly waits on the network and compiling on the processor, so they overlap.
scripts/install.sh go
make --silent build &
compiling=$!
status=0
scripts/install.sh stack npm python golangci-lint test-tools || status=1
wait $compiling || status=1
[ $status = 0 ] || exit $status

scripts/lint.sh || status=1

# Go's test cache cannot see the servers and binaries that tests run, hence -count=1.
export RAPID_SEED=${RAPID_SEED:-1} # property tests repeat, unless asked for another run
echo "==> go test -race ./..."
go test -race -count=1 -vet=off -timeout 15m ./... || status=1

if [ $status = 0 ]; then
	echo "==> All passed in $SECONDS s"
else
	echo "==> FAILED after $SECONDS s"
fi
exit $status
