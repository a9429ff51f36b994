package hostile_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// spent are rules under which nothing is left to spend, and sell is not listed.
const spent = `"programs": [{"name": "Pump.fun", "instructions": ["buy"], "spendLimit": {"lamports": "1", "windowSeconds": 3600}}],
	"limits": {"perActionLamports": "1", "window": {"lamports": "1", "windowSeconds": 3600}},
	"tokens": [{"mint": "*", "buyLimit": {"lamports": "1", "windowSeconds": 3600}, "spendLimit": {"amount": "1", "windowSeconds": 3600}}]`

func TestGuard_Exits_PassWhenNothingElseDoes(t *testing.T) {
	t.Parallel()
	// holding buys a coin, and then uses up every limit.
	holding := func(b *box) address {
		mint := b.newCoin()
		b.lands(invoke(buy(mint, 10*lot, sol)))
		b.setRules(spent)
		b.refuses(invoke(buy(mint, lot, sol)), overPerAction)
		return mint
	}
	scenarios(t, withPump, map[string]func(*box){
		"at a loss": func(b *box) {
			mint := b.newCoin()
			require.NoError(b.t, b.chain.Buy(mint, 500*lot))
			b.lands(invoke(buy(mint, 10*lot, 2*sol)))
			cost := 10*sol - b.chain.Balance(b.Wallet)
			b.dump(mint, 500*lot)
			b.setRules(spent)
			record := b.lands(teststack.SellAll(mint))
			require.Less(b.t, uint64(record.SolDelta.Magnitude), cost/2)
			require.Zero(b.t, b.chain.TokenBalance(b.Wallet, mint))
		},
		"with its account closed": func(b *box) {
			mint := holding(b)
			b.lands(invoke(sell(mint, 10*lot), named("Token", "closeAccount", nil, accounts{"mint": mint})))
			require.Nil(b.t, b.chain.Account(associated(b.Wallet, mint, baseline.Token)))
		},
		"after graduation": func(b *box) {
			mint := holding(b)
			require.NoError(b.t, b.chain.Graduate(mint))
			b.refuses(teststack.Buy(mint, sol/100), programNamed)
			b.lands(teststack.SellAll(mint))
			require.Greater(b.t, b.chain.Balance(b.Wallet), 10*sol)
		},
		"not with anything beside it": func(b *box) {
			mint := holding(b)
			for _, rider := range []request{buy(mint, 1e6, sol), pay(b.friend, sol), named("ATA", "create", nil, accounts{"mint": b.newCoin()})} {
				b.refuses(invoke(sell(mint, lot), rider), instructionFound)
			}
			b.setRules(pumpLimited(1, ""))
			b.refuses(invoke(sell(mint, lot), buy(mint, 1e6, sol)), overWindow)
			b.lands(invoke(sell(mint, lot)))
		},
		"not past the fee cap": func(b *box) {
			mint := holding(b)
			b.refuses(invokeWith(sandbox.Args{ComputeUnitLimit: 200_000, ComputeUnitPriceMicroLamports: new(sandbox.Amount(1e7))}, sell(mint, lot)), overFee)
			b.lands(invoke(sell(mint, lot)))
		},
		"not once the program is disabled": func(b *box) {
			mint := holding(b)
			draft := must(b.Owned.DraftRules(teststack.Context(b.t), []byte(b.rules(baselineOnly))))
			require.Contains(b.t, draft.Warnings[len(draft.Warnings)-1], "Strands 10000000000000 units of "+mint.String())
			b.setRules(baselineOnly)
			b.refuses(invoke(sell(mint, lot)), programNamed)
			b.setRules(spent)
			b.lands(invoke(sell(mint, lot)))
		},
		"not for tokens that were deposited under a limit": func(b *box) {
			mint := holding(b)
			require.NoError(b.t, b.chain.Buy(mint, lot))
			faucet := b.chain.Faucet()
			gift := list{associated(faucet, mint, baseline.Token), associated(b.Wallet, mint, baseline.Token), faucet}
			must(b.chain.Send(calls{forwarder.Baseline(baseline.Token, "transfer", gift, lot)}))
			b.refuses(invoke(sell(mint, 11*lot)), overToken)
			b.lands(invoke(sell(mint, 10*lot)))
			b.refuses(invoke(sell(mint, lot)), overToken)
		},
	})
}

// dump has the faucet sell on a coin's curve, as another trader would.
func (b *box) dump(mint address, tokens uint64) {
	b.t.Helper()
	seller := *b
	seller.Sandbox = &teststack.Sandbox{Wallet: b.chain.Faucet(), Owner: b.Owner}
	must(b.chain.Send(calls{seller.planned(sell(mint, tokens), localnet.PumpProgram)}))
}
