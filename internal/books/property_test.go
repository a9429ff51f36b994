package books_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/books"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
)

// raydiumToken gives a token with a pool against SOL, which the sandbox's rules then list.
func (tr *trader) raydiumToken() solana.PublicKey {
	mint, err := tr.stack.Chain.CreateMint(localnet.MintOptions{Decimals: 6})
	require.NoError(tr.t, err)
	pool, err := tr.stack.Chain.CreateRaydiumPool(mint, 1_000_000_000_000, solana.WrappedSol, uint64(100*sol))
	require.NoError(tr.t, err)
	_, err = tr.Owned.SetRules(tr.t.Context(), fmt.Appendf(nil, `{"version": 3, "transferAllowlist": ["%s"], "programs": [
		{"programId": "%s", "enabled": true}, {"programId": "%s", "enabled": true}, {"programId": "%s", "enabled": true, "markets": ["%s"]}],
		"tokens": [{"mint": "%s", "spendLimit": {"amount": "1000000000000", "windowSeconds": 60}}],
		"limits": {"window": {"lamports": "1000000000000", "windowSeconds": 60}}}`,
		tr.friend, localnet.PumpProgram, localnet.PumpSwapProgram, localnet.RaydiumProgram, pool, mint))
	require.NoError(tr.t, err)
	return mint
}

func TestBooks_OnceAllIsSold_ProfitAndFlowsEqualTheChainsChange(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, tr := rand.New(rand.NewPCG(seed, 1)), newTrader(t, sharedStack(t), 20*sol)
			mints := []solana.PublicKey{tr.newCoin(), tr.newCoin(), tr.raydiumToken()}
			require.NoError(t, tr.stack.Chain.Graduate(mints[1]))
			deposits, payments, withdrawals := 20*sol, int64(0), int64(0)
			for range 14 {
				mint, lamports := mints[random.IntN(len(mints))], sol/100+random.Int64N(sol)
				switch step := random.IntN(10); {
				case step < 3 && tr.held(mint) > 0:
					tr.swap(mint, "SOL", tr.held(mint)/(1+random.Uint64N(4)))
				case step < 6:
					tr.swap("SOL", mint, lamports)
				case step == 6:
					require.NoError(t, tr.stack.Chain.Buy(mints[0], 1+random.Uint64N(30_000_000_000_000)))
				case step == 7:
					tr.Land(t, teststack.Transfer(tr.friend, uint64(lamports)))
					payments += lamports
				case step == 8:
					tr.Land(t, teststack.Withdraw(uint64(lamports)))
					withdrawals += lamports
				default:
					_, err := tr.stack.Chain.Airdrop(tr.Wallet, uint64(lamports)) // It is recorded late.
					require.NoError(t, err)
					deposits += lamports
				}
			}
			assert.Zero(t, n(tr.totals().UnpricedCostLamports), "every venue gives a price")
			for _, mint := range mints {
				if tr.held(mint) > 0 {
					tr.swap(mint, "SOL", "all")
				}
			}
			tr.importAll()

			got := tr.report(books.Request{By: "mint"}).Totals
			assert.Equal(t, tr.balance(), n(got.RealizedLamports)+flowsAndCosts(got))
			assert.Equal(t, []int64{deposits, payments, withdrawals, 0, 0, 0}, []int64{
				n(got.DepositsLamports), n(got.PaymentsLamports), n(got.WithdrawalsLamports),
				n(got.IncomeLamports), n(got.ClosingCostLamports), n(got.UnrealizedLamports),
			})
		})
	}
}

func TestBooks_DepositedTokens_BringNoProfit(t *testing.T) {
	t.Parallel()
	tr := newTrader(t, sharedStack(t), 2*sol)
	mint := tr.raydiumToken()
	_, err := tr.stack.Chain.MintTo(mint, tr.Wallet, 10_000_000_000)
	require.NoError(t, err)
	tr.importAll()
	// 9,975 tokens after the fee, into a pool of a million tokens and 100 SOL.
	const worth = 100_000_000_000 * 9_975 / 1_009_975
	got := tr.totals()
	assert.Equal(t, []int64{worth, 2*sol + worth, 0}, []int64{n(got.UncostedValueLamports), n(got.ValueLamports), n(got.ProfitLamports)})

	tr.swap(mint, "SOL", 10_000_000_000)
	got = tr.totals()
	assert.Equal(t, []int64{worth, 0, 0, 0}, []int64{n(got.UncostedSalesLamports), n(got.UncostedValueLamports), n(got.RealizedLamports), n(got.RentLamports)})
	status, err := tr.Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, -n(got.NetworkFeesLamports), n(status.Profit.ProfitLamports))
}
