package hostile_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/base/baseline"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const exitReserve = 10_000_000

// gift has someone else buy a coin and send it to the sandbox.
func (b *box) gift(mint address, tokens uint64) {
	require.NoError(b.t, b.chain.Buy(mint, tokens))
	faucet := b.chain.Faucet()
	transfer := list{associated(faucet, mint, baseline.Token), b.emptyAccount(mint, b.Wallet), faucet}
	must(b.chain.Send(calls{forwarder.Baseline(baseline.Token, "transfer", transfer, tokens)}))
}

func TestGuard_TheWayOut_StaysOpen(t *testing.T) {
	t.Parallel()
	allBut := func(b *box, lamports uint64) uint64 { return b.chain.Balance(b.Wallet) - 5000 - lamports }
	scenarios(t, withPump, map[string]func(*box){
		"after the largest payment, even in a pool": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, lot, sol)))
			require.EqualValues(b.t, 1, *b.refuses(invoke(pay(b.friend, allBut(b, exitReserve-1))), tooFewFunds).ShortfallLamports)
			b.lands(invoke(pay(b.friend, allBut(b, exitReserve))))
			require.NoError(b.t, b.chain.Graduate(mint))
			b.lands(teststack.SellAll(mint))
		},
		"when a price rises to take the rest": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, 1, sol)))
			purchase := invoke(buy(mint, lot, 100*sol))
			cost := uint64(*b.preview(purchase).OutflowLamports)
			b.lands(invoke(pay(b.friend, allBut(b, cost+exitReserve))))
			b.afterTrial(func() error { return b.chain.Buy(mint, lot) })
			require.Equal(b.t, sandbox.StatusFailed, b.outcome(b.submit(purchase)).Status)
			require.Positive(b.t, *b.refuses(purchase, tooFewFunds).ShortfallLamports)
			b.lands(invoke(buy(mint, lot/2, 100*sol)))
		},
		"an airdrop reserves nothing": func(b *box) {
			b.gift(b.newCoin(), lot)
			b.lands(invoke(pay(b.friend, allBut(b, 0))))
		},
		"a withdrawal that strands tokens warns": func(b *box) {
			b.lands(invoke(buy(b.newCoin(), lot, sol)))
			require.Empty(b.t, b.lands(teststack.Withdraw(sol)).Warnings)
			everything := `{"action": "withdraw", "args": {"lamports": "all"}}`
			require.Len(b.t, b.preview(everything).Warnings, 1)
			require.Contains(b.t, b.lands(everything).Warnings[0], "stranded")
			require.Zero(b.t, b.chain.Balance(b.Wallet))
		},
		"dust in a pool": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, 3, sol)))
			require.NoError(b.t, b.chain.Graduate(mint))
			b.lands(teststack.SellAll(mint))
			require.Zero(b.t, b.chain.TokenBalance(b.Wallet, mint))
		},
		"dust on the curve": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, 3, sol)))
			b.lands(teststack.SellAll(mint))
			require.Zero(b.t, b.chain.TokenBalance(b.Wallet, mint))
		},
		"with someone's dust added": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, lot, sol)))
			b.setRules(spent)
			b.gift(mint, 1000)
			require.Contains(b.t, b.lands(teststack.SellAll(mint)).Warnings[0], "999 units")
			require.EqualValues(b.t, 999, b.chain.TokenBalance(b.Wallet, mint))
			b.refuses(teststack.SellAll(mint), overToken)
		},
		"after the owner has withdrawn a deposit": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, lot, sol)))
			b.gift(mint, 3*lot)
			b.setRules(spent)
			withdrawal := fmt.Appendf(nil, `{"action": "withdraw", "args": {"mint": %q, "amount": "%d"}}`, mint, 3*lot)
			require.Equal(b.t, sandbox.StatusLanded, must(b.Owned.ActJSON(teststack.Context(b.t), withdrawal, client.ActOptions{})).Status)
			b.lands(invoke(sell(mint, lot)))
		},
	})
}

func TestGuard_PastASpentLimit_LittleCanBeBurned(t *testing.T) {
	t.Parallel()
	scenarios(t, withPump, map[string]func(*box){
		"by withdrawing dust": func(b *box) {
			mint := b.newCoin()
			b.lands(invoke(buy(mint, lot, sol)))
			b.setRules(spent)
			var ids []string
			for range 12 {
				ids = append(ids, b.submit(teststack.Withdraw(1)))
			}
			codes := map[sandbox.Code]int{}
			for _, id := range ids {
				codes[b.outcome(id).Code]++
			}
			require.Equal(b.t, map[sandbox.Code]int{"": 3, sandbox.CodeRateLimited: 9}, codes)
			b.lands(teststack.SellAll(mint))
			b.lands(teststack.Withdraw(sol))
		},
		"by opening junk accounts": func(b *box) {
			mint, junk := b.newCoin(), b.newMint(baseline.Token)
			b.lands(invoke(buy(mint, lot, sol)))
			open := named("ATA", "createIdempotent", nil, accounts{"mint": junk})
			sale := named("Pump.fun", "sellV2", arguments{"amount": lot / 1000, "minSolOutput": 0},
				accounts{"baseMint": mint, "associatedQuoteUser": associated(b.Wallet, junk, baseline.Token)})
			b.setRules(spent)
			b.refuses(invoke(open, sale), instructionFound)
			b.setRules(pumpLimited(1, ""))
			b.refuses(invoke(open, sale), overWindow)
			b.refuses(invoke(open), overWindow)
			b.setRules(withPump + `, "onlyListedTokens": true, "tokens": [{"mint": "` + mint.String() + `"}]`)
			b.refuses(invoke(open, sale), overToken)
			require.Nil(b.t, b.chain.Account(associated(b.Wallet, junk, baseline.Token)))
		},
	})
}
