#!/usr/bin/env bash
# Runs every linter, on tests and tagged code too, and fails at the end if any did.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
PATH=$PWD/.tools/bin:$PWD/node_modules/.bin:$PWD/.tools/python/bin:$PATH

export CGO_ENABLED=0 # as in `make build`, so that nothing is compiled twice

status=0
check() {
	echo "==> $*"
	"$@" || status=1
}

check golangci-lint run ./...
check go vet -tags soak,validator ./...
check eslint --max-warnings 0 .
check tsc --project tsconfig.json
if [ -d internal/api/dashboard ]; then
	check tsc --project tsconfig.browser.json
fi
check tsc --project sdk/typescript/tsconfig.json
check ruff check --quiet sdk/python
check ruff format --check --quiet sdk/python
cd sdk/python && check mypy
exit $status
