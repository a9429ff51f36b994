package build_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/dev/localnet"
	"paddock/sandbox"
)

func TestBuilder_Plan_EveryCurveFormTradesFromTheMintAlone(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{tokenCoin, modernCoin, cashbackCoin, mayhemCoin, usdcCoin} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := newPen(t, pumpRule)
			mint := p.coin(kind)
			for _, form := range [][3]string{
				{"buy", `"amount":"5000000000","maxSolCost":"1000000000"`},
				{"buy_exact_sol_in", `"spendableSolIn":1000000,"minTokensOut":1,"trackVolume":true`},
				{"buy_v2", `"amount":"5000000000","maxSolCost":"1000000000","partialFill":true`, "v2"},
				{"Buy Exact Quote In V2", `"spendable_quote_in":1000000,"min-tokens-out":1`, "v2"},
				{"buyV3", `"amount":"5000000000","maxSolCost":"1000000000"`, "v3"},
				{"buyExactQuoteInV3", `"spendableQuoteIn":1000000,"minTokensOut":1`, "v3"},
				{"sell", `"amount":"1000000000","minSolOutput":1`},
				{"sellV2", `"amount":"1000000000","minSolOutput":1`, "v2"},
				{"sellV3", `"amount":"1000000000","minSolOutput":1`, "v3"},
			} {
				if kind == usdcCoin && form[2] == "" || kind == cashbackCoin && form[2] == "v3" {
					continue // The program refuses these.
				}
				before := p.held(mint)
				done := p.do(invoke(ix("pump.fun", form[0], form[1], "mint", mint)))
				selling := strings.HasPrefix(form[0], "sell")
				require.Equal(t, selling, p.held(mint) < before, form[0])
				require.Equal(t, selling, done.verdict.Exit, form[0])
				require.Len(t, done.steps, map[bool]int{true: 2, false: 1}[before == 0], "only the first buy creates the token account")
			}
		})
	}
}

func TestBuilder_Plan_EveryPoolFormTradesFromTheMintOrThePool(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{tokenCoin, modernCoin, cashbackCoin, mayhemCoin} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := newPen(t, pumpSwapRule)
			mint := p.graduated(kind)
			wrapped := ata(p.wallet, solana.WrappedSol, solana.TokenProgramID)
			p.do(invoke(ix("System", "transfer", `"lamports":1000000000`, "to", wrapped), ix("Token", "syncNative", "")))
			for i, form := range [][2]string{
				{"buy", `"baseAmountOut":"5000000000","maxQuoteAmountIn":"100000000"`},
				{"buyExactQuoteIn", `"spendableQuoteIn":1000000,"minBaseAmountOut":1`},
				{"sell", `"baseAmountIn":"1000000000","minQuoteAmountOut":1`},
				{"buyV2", `"baseAmountOut":"5000000000","maxQuoteAmountIn":"100000000"`},
				{"buyExactQuoteInV2", `"spendableQuoteIn":1000000,"minBaseAmountOut":1`},
				{"sellV2", `"baseAmountIn":"1000000000","minQuoteAmountOut":1`},
			} {
				if kind == cashbackCoin && strings.HasSuffix(form[0], "V2") {
					continue // The program refuses these.
				}
				before := p.held(mint)
				p.do(invoke(ix("PumpSwap", form[0], form[1], [][]any{{"mint", mint}, {"pool", localnet.Pool(mint)}}[i%2]...)))
				require.Equal(t, strings.HasPrefix(form[0], "sell"), p.held(mint) < before, form[0])
			}
		})
	}
}

// bound is the second argument of the one trade among the instructions.
func bound(instructions []solana.Instruction) uint64 {
	for _, instruction := range instructions {
		if id := instruction.ProgramID(); id == localnet.PumpProgram || id == localnet.PumpSwapProgram {
			if data := must(instruction.Data()); len(data) >= 24 {
				return binary.LittleEndian.Uint64(data[16:])
			}
		}
	}
	return 0
}

// With no slippage, a quote that is too high fails on the real program, and one that is too low leaves change.
func TestBuilder_Call_QuotesAreExactInEveryTier(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{tokenCoin, cashbackCoin, mayhemCoin} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := newPen(t, allPrograms)
			for _, mint := range []solana.PublicKey{p.coin(kind), p.graduated(kind)} {
				p.do(call("Pump.fun", "buy", `"mint":"%s","lamports":"5000000"`, mint)) // Pays the rent.
				for _, lamports := range []int64{123_457, 7 * sol, 999_999_937} {
					done := p.do(call("Pump.fun", "buy", `"mint":"%s","lamports":"%d","slippageBps":0`, mint, lamports))
					require.InDelta(t, lamports-2, -done.lamports, 2)
				}
				for _, amount := range []string{fmt.Sprint(p.held(mint) / 3), "all"} {
					sell := call("Pump.fun", "sell", `"mint":"%s","amount":"%s","slippageBps":0`, mint, amount)
					quoted := bound(p.plan(sell))
					require.EqualValues(t, quoted, p.do(sell).lamports)
				}
				require.Zero(t, p.held(mint))
			}
		})
	}
}

func TestBuilder_Call_SellsOnThePoolUnderPumpRulesAlone(t *testing.T) {
	t.Parallel()
	p := newPen(t, pumpRule)
	mint := p.coin(modernCoin)
	buy, sell := call("Pump.fun", "buy", `"mint":"%s","lamports":"100000000"`, mint), call("Pump.fun", "sell", `"mint":"%s","amount":"all"`, mint)
	require.EqualValues(t, 101_000_000, bound(p.plan(buy)), "1% by default")
	require.Equal(t, []string{"Associated Token.createIdempotent", "Pump.fun.buy"}, p.do(buy).steps)

	require.NoError(t, p.chain.CompleteCurve(mint))
	require.Contains(t, p.refusal(sell).Message, "pool is not open yet")
	require.NoError(t, p.chain.Graduate(mint))
	require.Contains(t, p.refusal(buy).Message, "graduated")

	// A pool from before the account grew.
	p.edit(localnet.Pool(mint), func(a *localnet.Account) { a.Data = a.Data[:245] })
	done := p.do(sell)
	require.Equal(t, []string{"Associated Token.createIdempotent", "PumpSwap.extend_account", "PumpSwap.sell", "Token.closeAccount"}, done.steps)
	require.True(t, done.verdict.Exit)
	require.Greater(t, done.lamports, int64(sol), "the coin rose as it graduated, and the proceeds are SOL")
	require.Equal(t, sandbox.CodeInsufficientFunds, p.refusal(sell).Code)
}

func TestBuilder_Call_UsesAFormThatTheRulesAllow(t *testing.T) {
	t.Parallel()
	p := newPen(t, pumpRule)
	mint := p.coin(modernCoin)
	buy := call("Pump.fun", "buy", `"mint":"%s","lamports":"100000000"`, mint)
	only := func(name string) { p.allow(strings.Replace(pumpRule, "}", `,"instructions":["`+name+`"]}`, 1)) }
	for _, form := range []string{"buyExactSolIn", "buyV2", "buyExactQuoteInV2", "buyV3", "buyExactQuoteInV3"} {
		only(form)
		steps := p.do(buy).steps
		require.Equal(t, strings.ToLower("Pump.fun."+form), strings.ToLower(strings.ReplaceAll(steps[len(steps)-1], "_", "")))
	}
	only("sell")
	refusal := p.refusal(buy)
	require.Equal(t, sandbox.CodeInstructionNotAllowlisted, refusal.Code)
	require.Equal(t, "buy", refusal.Instruction)
}

func TestBuilder_Call_CoinPricedInAToken(t *testing.T) {
	t.Parallel()
	p := newPen(t, pumpRule)
	mint := p.coin(usdcCoin)
	require.Contains(t, p.refusal(call("Pump.fun", "buy", `"mint":"%s","lamports":"5000000"`, mint)).Hint, "quoteAmount")
	before := p.held(usdc)
	p.do(call("Pump.fun", "buy", `"mint":"%s","quoteAmount":"5000000","slippageBps":0`, mint))
	require.InDelta(t, 5_000_000-2, before-p.held(usdc), 2)

	before = p.held(usdc)
	sell := call("Pump.fun", "sell", `"mint":"%s","amount":"all","slippageBps":0`, mint)
	quoted := bound(p.plan(sell))
	p.do(sell)
	require.Equal(t, quoted, p.held(usdc)-before)
}

func TestBuilder_Call_BuyOfMoreThanTheCurveHoldsTakesTheRest(t *testing.T) {
	t.Parallel()
	p := newPen(t, pumpRule)
	mint := p.coin(tokenCoin)
	p.do(call("Pump.fun", "buy", `"mint":"%s","lamports":"%d"`, mint, 95*sol))
	require.EqualValues(t, 793_100_000_000_000, p.held(mint))
}

func TestBuilder_Plan_RepeatedTradeReadsOnceAndSpreadsItsFees(t *testing.T) {
	t.Parallel()
	p := newPen(t, allPrograms)
	curve, pooled := p.coin(modernCoin), p.graduated(modernCoin)
	for _, body := range []string{
		call("Pump.fun", "buy", `"mint":"%s","lamports":"1000000"`, curve),
		call("Pump.fun", "buy", `"mint":"%s","lamports":"1000000"`, pooled),
		invoke(ix("Pump.fun", "buy", `"amount":1000000,"maxSolCost":1000000`, "mint", curve)),
	} {
		p.do(body)
		p.plan(body)
		p.node.reads.Store(0)
		recipients := map[solana.PublicKey]bool{}
		const repeats = 40
		for range repeats {
			for _, instruction := range p.plan(body) {
				if accounts := instruction.Accounts(); len(accounts) > 16 {
					recipients[accounts[len(accounts)-1].PublicKey] = true
				}
			}
		}
		require.EqualValues(t, repeats, p.node.reads.Load())
		require.GreaterOrEqual(t, len(recipients), 4)
	}
	p.node.reads.Store(0)
	p.plan(invoke(ix("System", "transfer", `"lamports":1`, "to", p.owner)))
	require.Zero(t, p.node.reads.Load())
}

func TestBuilder_Plan_FreshSeesPastTheCaches(t *testing.T) {
	t.Parallel()
	const recipientsAt = 741
	p, accounts := newPen(t, pumpRule), memory{}
	body := invoke(ix("Pump.fun", "buy", `"amount":1,"maxSolCost":1`, "mint", p.coin(modernCoin)))
	p.builder = chain.NewBuilder(p.registry, copyingReader{p.node, accounts})
	p.plan(body)

	builder, replacement := chain.NewBuilder(p.registry, accounts), newKey()
	buyback := func(fresh bool) solana.PublicKey {
		request := chain.PlanRequest{Action: must(sandbox.ParseAction([]byte(body))), Wallet: p.wallet, Fresh: fresh}
		return must(builder.Plan(t.Context(), request))[1].Accounts()[17].PublicKey
	}
	require.NotEqual(t, replacement, buyback(false))
	global := pda(localnet.PumpProgram, "global")
	data := bytes.Clone(accounts[global].Data)
	copy(data[recipientsAt:], bytes.Repeat(replacement[:], 8))
	accounts.put(global, localnet.PumpProgram, data)
	require.Equal(t, replacement, buyback(true))
	require.Equal(t, replacement, buyback(false), "a fresh read renews the cache")
}
