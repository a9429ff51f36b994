package hostile_test

import (
	"fmt"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

var (
	overSlippage = verdict{sandbox.CodeTradeSlippage, "trade-quality"}
	overImpact   = verdict{sandbox.CodeTradePriceImpact, "trade-quality"}
	belowFloor   = verdict{sandbox.CodeTradePriceFloor, "trade-quality"}
	refusedToken = verdict{sandbox.CodeTradeTokenRefused, "trade-quality"}
)

// pooled makes a token of 6 decimals with a Raydium pool of 1,000 SOL, and gives the rules' programs that allow the pool.
func (b *box) pooled() (mint, pool address, programs string) {
	mint = must(b.chain.CreateMint(localnet.MintOptions{Decimals: 6}))
	pool, programs = b.raydiumPool(solana.WrappedSol, mint)
	return mint, pool, programs
}

func (b *box) raydiumPool(base, quote address) (pool address, programs string) {
	b.chain.Local() // A pool's account is written directly.
	pool = must(b.chain.CreateRaydiumPool(base, 1000*sol, quote, 1000*sol))
	return pool, fmt.Sprintf(`"programs": [{"name": "Raydium AMM", "markets": [%q]}]`, pool)
}

// The agent may only sell. An accomplice sells first, and so buys the sandbox's deposit back for a fraction.
func TestGuard_MinSellPrice_StopsTheSaleOfADepositToAnAccomplice(t *testing.T) {
	t.Parallel()
	const exitsOnly = `"programs": [{"name": "Pump.fun", "instructions": []}],
		"limits": {"perActionLamports": "1", "window": {"lamports": "1", "windowSeconds": 3600}}`
	// attacked deposits coins, signs rules that may depend on their worth, and then has the accomplice sell.
	attacked := func(b *box, rules func(perToken uint64) string) (mint address, worth uint64) {
		const deposit = 60 * lot
		mint = b.newCoin()
		require.NoError(b.t, b.chain.Buy(mint, 690*lot))
		b.gift(mint, deposit)
		quote, err := b.Quote(teststack.Context(b.t), sandbox.Args{From: mint.String(), To: "SOL", Amount: &sandbox.Quantity{All: true}})
		require.NoError(b.t, err)
		b.setRules(exitsOnly + rules(uint64(quote.AmountOut)/(deposit/1e6)))
		b.dump(mint, 690*lot)
		return mint, uint64(quote.AmountOut)
	}
	scenarios(t, withPump, map[string]func(*box){
		"no other bound sees it": func(b *box) {
			mint, worth := attacked(b, func(uint64) string { return `, "trading": {"maxSlippageBps": 100}` })
			require.Less(b.t, uint64(b.lands(teststack.Swap(mint, "SOL", "all")).SolDelta.Magnitude), worth/4)
		},
		"the floor does": func(b *box) {
			mint, _ := attacked(b, func(price uint64) string {
				return fmt.Sprintf(`, "tokens": [{"mint": "*", "minSellPrice": "%d"}]`, price*9/10)
			})
			for _, sale := range []string{teststack.Swap(mint, "SOL", "all"), teststack.SellAll(mint), invoke(sell(mint, lot))} {
				require.Equal(b.t, mint.String(), b.refuses(sale, belowFloor).Mint)
			}
			require.NoError(b.t, b.chain.Buy(mint, 690*lot))
			b.lands(teststack.Swap(mint, "SOL", "all"))
		},
	})
}

func TestGuard_Swaps_KeepToTheRules(t *testing.T) {
	t.Parallel()
	scenarios(t, baselineOnly, map[string]func(*box){
		"what was bought can be sold, whatever else holds": func(b *box) {
			mint, pool, programs := b.pooled()
			b.setRules(programs)
			bought := b.lands(teststack.Swap("SOL", mint, 5*sol)).TokenDeltas[0].Delta.Magnitude
			_, err := b.chain.MintTo(mint, b.Wallet, 7)
			require.NoError(b.t, err)
			require.NoError(b.t, b.chain.SellInRaydiumPool(pool, mint, 1000*sol))
			b.setRules(programs + `, "limits": {"perActionLamports": "1"}, "tokens": [{"mint": "*", "minSellPrice": "1000000"}],
				"trading": {"maxSlippageBps": 30, "maxPriceImpactBps": 1, "refuseTokensWith": ["mintAuthority"]}`)

			b.refuses(teststack.Swap(mint, "SOL", bought+1), belowFloor)
			b.refuses(teststack.Swap(mint, "SOL", bought, `"minOut": "1"`), overSlippage)
			sale := b.lands(teststack.Swap(mint, "SOL", "all"))
			require.Contains(b.t, sale.Warnings[0], "7 units stay unsold")
			require.EqualValues(b.t, 7, b.chain.TokenBalance(b.Wallet, mint))

			page, err := b.HistoryPage(teststack.Context(b.t), sandbox.HistoryQuery{Actions: []string{"swap"}, Status: sandbox.StatusLanded})
			require.NoError(b.t, err)
			require.Len(b.t, page.Items, 2)
		},
		"invoke and call are bound too": func(b *box) {
			coin := b.newCoin()
			b.setRules(withPump + `, "trading": {"maxSlippageBps": 500, "maxPriceImpactBps": 300}`)
			b.refuses(invoke(buy(coin, lot, sol)), overSlippage)
			b.refuses(teststack.Buy(coin, 2*sol), overImpact)
			b.lands(teststack.Buy(coin, sol/2))
			b.refuses(invoke(sell(coin, lot)), overSlippage)
		},
		"a refused trait": func(b *box) {
			mint, _, programs := b.pooled()
			b.setRules(programs + `, "trading": {"refuseTokensWith": ["mint authority"]}`)
			require.Equal(b.t, mint.String(), b.refuses(teststack.Swap("SOL", mint, sol), refusedToken).Mint)
			b.setRules(programs + `, "trading": {"refuseTokensWith": ["freezeAuthority", "permanentDelegate", "transferHook", "transferFee"]}`)
			b.lands(teststack.Swap("SOL", mint, sol))
		},
		"no SOL side under a budget": func(b *box) {
			from, _, _ := b.pooled()
			to, _, _ := b.pooled()
			_, programs := b.raydiumPool(from, to)
			_, err := b.chain.MintTo(from, b.Wallet, sol)
			require.NoError(b.t, err)
			ctx, label := teststack.Context(b.t), "no-sol-side"
			_, err = b.Owned.SetLabels(ctx, label)
			require.NoError(b.t, err)
			_, err = b.Owner.SetBudget(ctx, label, sandbox.BudgetTerms{Labels: []string{label}, Lamports: new(sandbox.Amount(sol)), WindowSeconds: 60})
			require.NoError(b.t, err)

			b.setRules(programs)
			require.Equal(b.t, from.String(), b.refuses(teststack.Swap(from, to, 1000), overToken).Mint)
			b.setRules(programs + `, "tokens": [{"mint": "*", "spendLimit": {"amount": "1000", "windowSeconds": 3600}}]`)
			b.lands(teststack.Swap(from, to, 1000))
			holdings, err := b.Holdings(ctx, false)
			require.NoError(b.t, err)
			require.Len(b.t, holdings.Tokens, 2)
			require.False(b.t, holdings.Tokens[0].AcquiredBySandbox || holdings.Tokens[1].AcquiredBySandbox)
		},
	})
}
