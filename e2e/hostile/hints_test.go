package hostile_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

var largestAmount = regexp.MustCompile(`to at most (\d+),`)

func TestHint_TheLargestAmount_PassesAndNoMoreDoes(t *testing.T) {
	t.Parallel()
	mint, err := start(t).ChainFor(t).CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	limit := func(lamports int) string { return fmt.Sprintf(`{"lamports": %d, "windowSeconds": 3600}`, lamports) }
	buy := func(slippage int) func(*teststack.Sandbox, uint64) string {
		return func(_ *teststack.Sandbox, lamports uint64) string {
			return fmt.Sprintf(`{"action": "call", "args": {"program": "Pump.fun", "function": "buy",
				"input": {"mint": %q, "lamports": "%d", "slippageBps": %d}}}`, mint, lamports, slippage)
		}
	}
	const pump = `"programs": [{"name": "Pump.fun"}], `
	for name, c := range map[string]struct {
		rules  string
		action func(box *teststack.Sandbox, amount uint64) string
		code   sandbox.Code
	}{
		"a program's limit": {`"programs": [{"name": "Pump.fun", "spendLimit": ` + limit(100_000_007) + `}]`, buy(100), sandbox.CodeLimitWindow},
		"a buy limit":       {pump + `"tokens": [{"mint": "*", "buyLimit": ` + limit(50_000_000) + `}]`, buy(3333), sandbox.CodeLimitToken},
		"a tighter limit behind the one named": {
			pump + `"limits": {"perActionLamports": 200000000, "window": ` + limit(70_000_000) + `}`, buy(10000), sandbox.CodeLimitPerAction,
		},
		"an exact form": {`"programs": [{"name": "Pump.fun", "instructions": ["buyExactSolIn"]}], "limits": {"perActionLamports": 30000000}`, buy(500), sandbox.CodeLimitPerAction},
		"a transfer": {`"limits": {"window": ` + limit(70_000_000) + `}`, func(box *teststack.Sandbox, lamports uint64) string {
			return teststack.Transfer(box.Owner.Address, lamports)
		}, sandbox.CodeLimitWindow},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box := start(t).NewSandbox(t, `{"version": 3, `+c.rules+`}`, 3*teststack.SOL)
			hint := box.Refused(t, c.action(box, 333_333_333), c.code).Hint
			require.Regexp(t, largestAmount, hint)
			require.NotContains(t, hint, "wait", "nothing has been spent")
			largest, err := strconv.ParseUint(largestAmount.FindStringSubmatch(hint)[1], 10, 64)
			require.NoError(t, err)
			_, err = box.PreviewJSON(t.Context(), []byte(c.action(box, largest+3)))
			var refusal *sandbox.Refusal
			require.ErrorAs(t, err, &refusal)
			require.Regexp(t, largestAmount, refusal.Hint)
			box.Land(t, c.action(box, largest))
		})
	}
	box := start(t).NewSandbox(t, `{"version": 3, `+pump+`"limits": {"perActionLamports": 100000}}`, teststack.SOL)
	require.Contains(t, box.Refused(t, buy(100)(box, 1_000_000), sandbox.CodeLimitPerAction).Hint, "No amount fits")
}
