package guard_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/lighthouse"
	"paddock/sandbox"
)

// Closing the memory pays the wallet whatever a stranger sent to it. That must not look like a better price.
func TestGuard_Judge_AGiftToTheMemoryDoesNotStopASale(t *testing.T) {
	t.Parallel()
	const rules, proceeds, gift = pumpOnly + `, "assertOnChain": true, "trading": {"maxSlippageBps": 100}`, 1000, 500
	s := newScene()
	sale := s.sell(s.holds(wallet, coin, 100), 100, proceeds)
	copy(sale.Data[16:], []byte{proceeds % 256, proceeds / 256})
	trace := amended(t, rules, s.run(sale))
	trace.Keys[0].After += gift
	require.Equal(t, sandbox.CodeTradeSlippage, codeOf(guardOf(rules).Judge(trace, false).Refusal), "the same gain from the curve")

	trace.Keys[len(trace.Keys)-1] = chain.Key{Address: lighthouse.MemoryOf(wallet).Address, Before: gift}
	require.Nil(t, guardOf(rules).Judge(trace, false).Refusal)
}
