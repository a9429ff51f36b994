package hostile_test

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// afterTrial changes the chain once an action of the sandbox is signed, just before it is sent.
func (b *box) afterTrial(change func() error) {
	var once sync.Once
	b.t.Cleanup(b.chain.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
		if call.Names(b.Wallet) {
			once.Do(func() { assert.NoError(b.t, change()) })
		}
		return nil
	}))
}

func (b *box) violations() float64 {
	for _, family := range must(b.stack.Metrics.Gatherer().Gather()) {
		if family.GetName() == "paddock_landing_violations_total" {
			return family.GetMetric()[0].GetCounter().GetValue()
		}
	}
	return 0
}

func TestIndexer_Landing_AViolationIsRecordedCountedAndPauses(t *testing.T) {
	t.Parallel()
	b := newBox(t, forwarderLimited)
	trigger := newAddress()
	b.afterTrial(func() error {
		_, err := b.chain.Airdrop(trigger, sol)
		return err
	})
	record := b.Land(t, b.run(forwarder.Run{OnlyIf: trigger, Calls: calls{b.transfer(b.stranger, 2*sol)}}))

	require.Equal(t, 2*sol, b.chain.Balance(b.stranger), "a program that holds the wallet's signature can do this")
	require.NotNil(t, record.Violation)
	require.Equal(t, badDestination, verdict{record.Violation.Code, record.Violation.Rule})
	require.Equal(t, b.stranger.String(), record.Violation.Destination)
	require.EqualValues(t, 2*sol, b.limit(forwarderMeter).Used)
	require.Equal(t, sandbox.StatePaused, must(b.Status(teststack.Context(t))).Status)
	testenv.Eventually(t, "the violation is counted", func() bool { return b.violations() == 1 })
	b.refuses(invoke(pay(b.friend, sol)), paused)

	withdrawal := must(b.Owned.ActJSON(teststack.Context(t), []byte(`{"action": "withdraw", "args": {"lamports": "all"}}`), client.ActOptions{}))
	require.Equal(t, sandbox.StatusLanded, withdrawal.Status)
	require.Zero(t, b.chain.Balance(b.Wallet))
}

func TestIndexer_Landing_StateThatMovesIsNoViolation(t *testing.T) {
	t.Parallel()
	scenarios(t, pumpLimited(sol, "")+`, "limits": {"perActionLamports": "200000000"}`, map[string]func(*box){
		"the price rises within the bound": func(b *box) {
			mint := b.newCoin()
			b.afterTrial(func() error { return b.chain.Buy(mint, 400*lot) })
			record := b.lands(invoke(buy(mint, lot, sol/10)))
			require.Greater(b.t, b.limit(pumpMeter).Used, sandbox.Amount(sol/20))
			require.Equal(b.t, *record.OutflowLamports-*record.NetworkFeeLamports, b.limit(pumpMeter).Used)
		},
		"the price rises past it": func(b *box) {
			mint := b.newCoin()
			b.afterTrial(func() error { return b.chain.Buy(mint, 400*lot) })
			record := b.outcome(b.submit(invoke(buy(mint, lot, sol/25))))
			require.Equal(b.t, sandbox.StatusFailed, record.Status)
			require.Nil(b.t, record.Violation)
			require.EqualValues(b.t, sol, b.limit(pumpMeter).Remaining)
		},
		"the token address is funded": func(b *box) {
			mint := b.newCoin()
			b.afterTrial(func() error {
				_, err := b.chain.Airdrop(associated(b.Wallet, mint, b.chain.Account(mint).Owner), b.chain.Rent(0))
				return err
			})
			b.lands(invoke(buy(mint, lot, sol/10)))
		},
	})
}
