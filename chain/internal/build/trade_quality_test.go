package build_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

// eachVenue runs a test with a token that trades in one venue, and the rules' programs that enable it.
func eachVenue(t *testing.T, test func(p *pen, mint solana.PublicKey, programs string)) {
	t.Helper()
	for name, open := range map[string]func(*pen) (solana.PublicKey, string){
		"Pump.fun": func(p *pen) (solana.PublicKey, string) { return p.coin(modernCoin), pumpRule },
		"PumpSwap": func(p *pen) (solana.PublicKey, string) { return p.graduated(modernCoin), pumpSwapRule },
		"Raydium": func(p *pen) (solana.PublicKey, string) {
			mint := p.newMint()
			return mint, raydiumRule(p.solPool(mint, 100))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPen(t, "")
			mint, programs := open(p)
			p.allow(programs)
			p.do(swap("SOL", mint, 5*sol))
			test(p, mint, programs)
		})
	}
}

func TestGuard_MaxSlippage_GoesByTheArguments(t *testing.T) {
	t.Parallel()
	eachVenue(t, func(p *pen, mint solana.PublicKey, programs string) {
		held := sandbox.Amount(p.held(mint))
		for _, order := range [][3]any{{"SOL", mint, sol}, {mint, "SOL", held / 2}} {
			body := func(more ...string) string { return swap(order[0], order[1], order[2], more...) }
			p.restrict(programs, `"trading":{"maxSlippageBps":50}`)
			out := p.quote(body()).AmountOut
			require.Empty(p, p.code(body(), mint, held), "the default keeps within the rules")
			require.Empty(p, p.code(body(`"slippageBps":50`), mint, held))
			require.Equal(p, sandbox.CodeTradeSlippage, p.refusal(body(`"slippageBps":51`)).Code)
			require.Equal(p, sandbox.CodeTradeSlippage, p.code(body(`"minOut":1`), mint, held))
			require.Equal(p, sandbox.CodeTradeSlippage, p.code(body(fmt.Sprintf(`"minOut":"%d"`, out-out*52/10_000)), mint, held))
		}
	})
}

// Each form of a trade names its bounds differently.
func TestGuard_MaxSlippage_BindsEveryFormOfPumpsTrades(t *testing.T) {
	t.Parallel()
	p := newPen(t, allPrograms)
	for name, mint := range map[string]solana.PublicKey{"Pump.fun": p.coin(modernCoin), "PumpSwap": p.graduated(modernCoin)} {
		p.allow(allPrograms)
		p.do(swap("SOL", mint, sol))
		program, _ := p.registry.Lookup(name)
		for _, form := range program.Policy().Instructions {
			if !form.Trades() {
				continue
			}
			function, size := "buy", `"lamports":"100000000"`
			if form.Sells != nil {
				function, size = "sell", `"amount":"all"`
			}
			rule := fmt.Sprintf(`{"name":%q,"instructions":[%q],"exits":[]}`, name, form.Name)
			p.allow(rule)
			trade := func(bps int) string { return call(name, function, `"mint":"%s",%s,"slippageBps":%d`, mint, size, bps) }
			loose := p.plan(trade(300))
			p.restrict(rule, `"trading":{"maxSlippageBps":200,"maxPriceImpactBps":1000}`)
			require.Empty(t, p.code(trade(200), mint, 0), "%s.%s", name, form.Name)
			refusal := p.judgeTrial(loose).Refusal
			require.NotNil(t, refusal, "%s.%s", name, form.Name)
			require.Equal(t, sandbox.CodeTradeSlippage, refusal.Code)
			require.InDelta(t, 295, uint64(*refusal.Attempted), 6, "%s.%s", name, form.Name)
		}
	}
}

func TestGuard_MaxSlippage_RefusesAPartialFill(t *testing.T) {
	t.Parallel()
	p := newPen(t, pumpRule)
	mint := p.coin(modernCoin)
	quote := p.quote(swap("SOL", mint, sol))
	p.restrict(pumpRule, `"trading":{"maxSlippageBps":100}`)
	for partial, want := range map[bool]sandbox.Code{false: "", true: sandbox.CodeTradeSlippage} {
		args := fmt.Sprintf(`"amount":"%d","maxSolCost":"%d","trackVolume":true,"partialFill":%t`, quote.AmountOut, sol+sol/200, partial)
		require.Equal(t, want, p.code(invoke(ix("Pump.fun", "buy", args, "mint", mint)), mint, 0))
	}
}

func TestGuard_MaxPriceImpact_IsTheQuotesAndSparesWhatWasBought(t *testing.T) {
	t.Parallel()
	eachVenue(t, func(p *pen, mint solana.PublicKey, programs string) {
		held := sandbox.Amount(p.held(mint))
		for _, body := range []string{swap("SOL", mint, 3*sol), swap(mint, "SOL", "all")} {
			impact := p.quote(body).PriceImpactBps
			require.Positive(p, impact)
			p.restrict(programs, `"trading":{"maxPriceImpactBps":%d}`, impact)
			require.Empty(p, p.code(body, mint, 0))
			p.restrict(programs, `"trading":{"maxPriceImpactBps":%d}`, impact-1)
			require.Equal(p, sandbox.CodeTradePriceImpact, p.code(body, mint, held-1))
		}
		require.Empty(p, p.code(swap(mint, "SOL", "all"), mint, held))

		part := p.plan(swap(mint, "SOL", held/2, `"slippageBps":5000`))
		require.Nil(p, p.guard.Admit(p.judgeTrial(part), sandbox.Usage{}).Refusal)
		p.restrict(programs, `"trading":{"maxPriceImpactBps":%d}`, p.quote(swap(mint, "SOL", held*3/4)).PriceImpactBps)
		refusal := p.guard.Admit(p.judgeTrial(append(part, part...)), sandbox.Usage{}).Refusal
		require.NotNil(p, refusal, "two halves move the price as the whole does")
		require.Equal(p, sandbox.CodeTradePriceImpact, refusal.Code)
	})
}

func TestGuard_MinSellPrice_FloorsWhatWasNotBought(t *testing.T) {
	t.Parallel()
	eachVenue(t, func(p *pen, mint solana.PublicKey, programs string) {
		const tokens = 100
		out := p.quote(swap(mint, "SOL", tokens*dollar)).AmountOut
		floor := out / tokens * 9 / 10
		p.restrict(programs, `"tokens":[{"mint":"*","minSellPrice":"%d"}]`, floor)
		sale := func(minOut sandbox.Amount) string {
			return swap(mint, "SOL", tokens*dollar, fmt.Sprintf(`"minOut":"%d"`, minOut))
		}

		require.Empty(p, p.code(sale(floor*tokens), mint, 0))
		low := sale(floor*tokens - 1)
		require.Equal(p, sandbox.CodeTradePriceFloor, p.code(low, mint, tokens*dollar-1))
		require.Empty(p, p.code(low, mint, tokens*dollar))

		// Two sales cannot both count on the same purchase.
		bought := map[string]sandbox.Amount{mint.String(): tokens * dollar}
		admission := p.guard.Admit(p.try(low), sandbox.Usage{Acquired: bought, InFlight: sandbox.Debits{mint.String(): 1}})
		require.True(p, admission.Wait)
		require.True(p, strings.HasSuffix(admission.Refusal.Message, "selling what the sandbox bought."), admission.Refusal.Message)
	})
}
