#!/usr/bin/env bash
# Runs the tests that work on Agave against solana-test-validator, one validator at a time.
# CONSENSUS narrows the modes. Arguments go to `go test`.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

for tool in solana-test-validator unshare; do
	command -v "$tool" >/dev/null || { echo "make test-validator needs $tool on the PATH, and Linux. See docs/validator.md." >&2; exit 1; }
done
# A test that lacks a tool fails, so that a pass means that everything ran.
export CI=true

# The tests will have no network, so fetch now the modules, the local chain's runtime and Pump.fun's programs.
# Build first too: a compiler at work can starve the validator.
go mod download && CGO_ENABLED=0 go build -o bin/ ./cmd/... && go test -tags validator -count=1 -run TestFetch ./e2e || exit

status=0
for consensus in ${CONSENSUS:-tower alpenglow}; do
	echo "==> $(solana-test-validator --version), $consensus"
	run=(env PADDOCK_CONSENSUS="$consensus" go test -tags validator -exec "$PWD/scripts/loopback-only.sh" -count=1 -parallel 8 -timeout 30m)
	"${run[@]}" ./e2e -run 'TestValidator|TestWayOut|TestSandbox_CoinGraduates' -skip TestValidator_Restart "$@" || status=1
	"${run[@]}" ./e2e -run TestValidator_Restart "$@" || status=1
	"${run[@]}" ./e2e/hostile "$@" || status=1
done
exit $status
