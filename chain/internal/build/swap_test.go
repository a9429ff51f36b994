package build_test

import (
	"fmt"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/sandbox"
)

// swap writes a swap action. Each of more is a member of its args.
func swap(from, to, amount any, more ...string) string {
	args := fmt.Sprintf(`"from":"%s","to":"%s","amount":"%v"`, from, to, amount)
	for _, member := range more {
		args += "," + member
	}
	return `{"action":"swap","args":{` + args + `}}`
}

func (p *pen) quote(body string) *sandbox.Quote {
	p.Helper()
	quote, err := p.builder.Quote(p.Context(), p.request(must(sandbox.ParseAction([]byte(body)))))
	require.NoError(p, err)
	return quote
}

func TestBuilder_Swap_GivesWhatWasQuotedOnCurveAndPool(t *testing.T) {
	t.Parallel()
	for venue, launch := range map[string]func(*pen, string) solana.PublicKey{"Pump.fun": (*pen).coin, "PumpSwap": (*pen).graduated} {
		t.Run(venue, func(t *testing.T) {
			t.Parallel()
			p := newPen(t, allPrograms)
			mint := launch(p, modernCoin)

			quote := p.quote(swap("sol", mint, sol))
			require.Equal(t, venue, quote.Venue)
			require.Positive(t, quote.PriceImpactBps)
			require.Equal(t, sandbox.SOL, quote.Fees[0].Mint)
			bought := p.do(swap("sol", mint, sol))
			require.EqualValues(t, quote.AmountOut, p.held(mint))
			require.Equal(t, quote.AmountOut, bought.verdict.Bought[mint.String()])

			quote = p.quote(swap(mint, "SOL", "all"))
			values := must(p.builder.QuoteSales(t.Context(), 0, []chain.Sale{
				{Mint: solana.NewWallet().PublicKey(), Amount: 1}, {Mint: mint, Amount: quote.AmountIn, Rules: p.guard.Rules()},
				{Mint: mint, Amount: 1, Rules: &sandbox.Rules{}},
			}))
			require.Nil(t, values[0], "it is no mint")
			require.Equal(t, quote.AmountOut, values[1].AmountOut)
			require.Nil(t, values[2], "those rules enable no venue")
			sold := p.do(swap(mint, "SOL", "all", `"slippageBps":0`))
			require.True(t, sold.verdict.Exit)
			require.Zero(t, p.held(mint))
			require.EqualValues(t, quote.AmountOut, sold.lamports)
		})
	}
}

func TestBuilder_Swap_KeepsToTheFormsThatTheRulesAllow(t *testing.T) {
	t.Parallel()
	p := newPen(t, `{"name":"Pump.fun","instructions":["buy"]}`)
	mint := p.coin(tokenCoin)

	quote := p.quote(swap("SOL", mint, sol, `"slippageBps":500`))
	bought := p.do(swap("SOL", mint, sol, `"slippageBps":500`))
	require.Contains(t, bought.steps, "Pump.fun.buy")
	require.EqualValues(t, quote.AmountOut, p.held(mint))
	require.Less(t, bought.verdict.MaxOutflow-bought.verdict.RentLocked, sandbox.Amount(sol+3_000_000), "slippage never adds to the amount")

	p.allow(`{"name":"Pump.fun","instructions":[]}`)
	require.Equal(t, sandbox.CodeInstructionNotAllowlisted, p.refusal(swap("SOL", mint, sol)).Code)
	require.True(t, p.do(swap(mint, "SOL", "all")).verdict.Exit)
}

func TestBuilder_Swap_SaysWhyItCannot(t *testing.T) {
	t.Parallel()
	p := newPen(t, pumpRule)
	mint, graduated := p.coin(tokenCoin), p.graduated(tokenCoin)
	for body, want := range map[string]string{
		swap("SOL", "USDC", 1):                                 `args.to is "USDC", which is not an address`,
		swap("SOL", p.owner, 1):                                "is not a token mint",
		swap("SOL", solana.WrappedSol, 1):                      "are the same",
		swap("", mint, 1):                                      "args.from is missing",
		swap("SOL", mint, 0):                                   "above 0",
		swap("SOL", mint, 1):                                   "buys none",
		swap("SOL", mint, sol, `"slippageBps":10001`):          "the most is 10000",
		swap("SOL", mint, sol, `"slippageBps":1,"minOut":1`):   "not both",
		swap("SOL", mint, sol, `"lamports":1`):                 "takes no args.lamports",
		swap("SOL", mint, sol, `"minOut":"999999999999999"`):   "args.minOut is 999999999999999",
		swap(mint, "SOL", "all"):                               "has 0 of the token",
		swap(mint, "SOL", 5):                                   "has 0 of the token",
		swap(mint, graduated, 5):                               "No market that the rules allow",
		swap("SOL", graduated, sol):                            "graduated to PumpSwap",
		swap("SOL", p.coin(usdcCoin), sol):                     "priced in",
		`{"action":"withdraw","args":{"lamports":1,"to":"x"}}`: "takes no args.to",
	} {
		require.Contains(t, p.refusal(body).Message, want, body)
	}
	p.allow(kaminoRule)
	require.Equal(t, sandbox.CodeProgramNotAllowlisted, p.refusal(swap("SOL", mint, sol)).Code)
}
