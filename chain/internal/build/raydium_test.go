package build_test

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/dev/localnet"
	"paddock/sandbox"
)

const dollar = 1_000_000

func (p *pen) newMint() solana.PublicKey {
	return must(p.chain.CreateMint(localnet.MintOptions{Decimals: 6}))
}

// solPool opens a pool of 1,000 SOL, in which one SOL is worth price tokens.
func (p *pen) solPool(mint solana.PublicKey, price uint64) solana.PublicKey {
	return must(p.chain.CreateRaydiumPool(solana.WrappedSol, 1000*sol, mint, 1000*price*dollar))
}

func raydiumRule(pools ...solana.PublicKey) string {
	markets := ""
	for _, pool := range pools {
		markets += fmt.Sprintf(`,"%s"`, pool)
	}
	return `{"name":"Raydium AMM","markets":[` + markets[min(1, len(markets)):] + `]}`
}

// restrict sets rules that enable programs, and have more keys.
func (p *pen) restrict(programs, more string, args ...any) {
	p.Helper()
	rules, err := sandbox.ParseRules(fmt.Appendf(nil, `{"version":3,"programs":[`+programs+`],`+more+`}`, args...))
	require.NoError(p, err)
	p.guard = must(guard.New(rules, p.registry, p.wallet, p.owner))
}

// try builds an action and judges its trial, whether or not that passes.
func (p *pen) try(body string) guard.Verdict {
	p.Helper()
	return p.judgeTrial(p.plan(body))
}

func (p *pen) judgeTrial(instructions []solana.Instruction) guard.Verdict {
	blockhash, _ := p.chain.LatestBlockhash()
	unsigned := must(chain.Compile(instructions, chain.Envelope{Payer: p.wallet, Blockhash: blockhash, Memo: "trial", UnitLimit: 900_000}))
	wire := unsigned.Wire(solana.Signature{})
	return p.guard.Judge(must(chain.ParseSimulation(wire, must(p.node.Simulate(p.Context(), wire, unsigned.Writable, p.chain.Slot())))), false)
}

// code is the refusal that an action gets, or empty, in a sandbox that has bought some of a mint.
func (p *pen) code(body string, mint solana.PublicKey, bought sandbox.Amount) sandbox.Code {
	p.Helper()
	refusal := p.guard.Admit(p.try(body), sandbox.Usage{Acquired: map[string]sandbox.Amount{mint.String(): bought}}).Refusal
	if refusal == nil {
		return ""
	}
	p.Log(refusal.Message, refusal.Hint)
	return refusal.Code
}

// raydiumSwap writes the instruction for the wallet's own accounts. Each pair of more replaces an account.
func (p *pen) raydiumSwap(pool, from, to solana.PublicKey, amount, minOut uint64, more ...any) string {
	accounts := []any{"pool", pool, "source", ata(p.wallet, from, solana.TokenProgramID), "destination", ata(p.wallet, to, solana.TokenProgramID)}
	return ix("Raydium AMM", "swapBaseInV2", fmt.Sprintf(`"amountIn":"%d","minimumOut":"%d"`, amount, minOut), append(accounts, more...)...)
}

func openAccount(mint solana.PublicKey) string {
	return ix("Associated Token", "createIdempotent", "", "mint", mint)
}

func TestBuilder_Swap_OnRaydiumGivesWhatWasQuotedInTheBestListedPool(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	mint := p.newMint()
	poor, best, unlisted := p.solPool(mint, 100), p.solPool(mint, 150), p.solPool(mint, 900)
	// Profit that the protocol has yet to collect is in the vaults, and is no part of the price.
	state := p.chain.Account(best)
	binary.LittleEndian.PutUint64(state.Data[24*8:], 7*sol)
	binary.LittleEndian.PutUint64(state.Data[25*8:], 3000*dollar)
	require.NoError(t, p.chain.SetAccount(best, state))
	p.allow(pumpRule + "," + raydiumRule(poor, p.owner, mint, best, p.solPool(p.newMint(), 1)))

	quote := p.quote(swap("SOL", mint, 10*sol))
	require.Equal(t, []any{"Raydium AMM", best.String(), 99}, []any{quote.Venue, quote.Market, quote.PriceImpactBps})
	require.Equal(t, []sandbox.QuoteFee{{Mint: "SOL", Amount: 25_000_000}}, quote.Fees)
	bought := p.do(swap("SOL", mint, 10*sol, `"slippageBps":0`))
	require.EqualValues(t, quote.AmountOut, p.held(mint))
	require.Equal(t, quote.AmountOut, bought.verdict.Bought[mint.String()])
	require.False(t, bought.verdict.Exit)
	require.Len(t, must(p.builder.Markets(t.Context(), mint, p.guard.Rules())), 2)
	require.Equal(t, sandbox.CodeDestinationNotAllowed,
		p.code(invoke(openAccount(solana.WrappedSol), p.raydiumSwap(unlisted, mint, solana.WrappedSol, dollar, 0)), mint, 0))

	p.allow(`{"name":"Raydium AMM","instructions":[],"markets":["` + poor.String() + `"]}`)
	require.Equal(t, sandbox.CodeInstructionNotAllowlisted, p.refusal(swap("SOL", mint, sol)).Code)
	wrap := ix("System", "transfer", `"lamports":"1000000"`, "to", ata(p.wallet, solana.WrappedSol, solana.TokenProgramID))
	sale, purchase := p.raydiumSwap(poor, mint, solana.WrappedSol, dollar, 0), p.raydiumSwap(poor, solana.WrappedSol, mint, 1000, 0)
	require.Equal(t, sandbox.CodeGuardInstructionNotAllowlisted, p.code(invoke(openAccount(solana.WrappedSol), wrap, purchase), mint, 0))
	require.Equal(t, sandbox.CodeGuardInstructionNotAllowlisted, p.code(invoke(openAccount(solana.WrappedSol), sale, purchase), mint, 0))

	quote = p.quote(swap(mint, "SOL", "all"))
	require.Equal(t, quote.AmountOut, must(p.builder.QuoteSales(t.Context(), 0, []chain.Sale{{Mint: mint, Amount: quote.AmountIn, Rules: p.guard.Rules()}}))[0].AmountOut)
	sold := p.do(swap(mint, "SOL", "all", `"slippageBps":0`))
	require.True(t, sold.verdict.Exit)
	require.EqualValues(t, quote.AmountOut, sold.lamports)
	require.Zero(t, p.held(mint))
}

func TestBuilder_Swap_OnRaydiumFollowsThePoolsStatus(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	mint := p.newMint()
	pool := p.solPool(mint, 100)
	p.allow(raydiumRule(pool))
	for _, each := range []struct {
		status   byte
		openTime uint64
		trades   bool
	}{{1, 0, false}, {7, 0, true}, {7, 1 << 40, false}, {3, 0, false}} {
		state := p.chain.Account(pool)
		state.Data[0] = each.status
		binary.LittleEndian.PutUint64(state.Data[28*8:], each.openTime)
		require.NoError(t, p.chain.SetAccount(pool, state))
		if each.trades {
			require.Nil(t, p.try(swap("SOL", mint, sol)).Refusal, each)
		} else {
			require.Contains(t, p.refusal(swap("SOL", mint, sol)).Message, "No market", each)
		}
	}
}

func TestGuard_Raydium_PaysNoStrangerInAnyWritablePosition(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	mint, other, stranger := p.newMint(), p.newMint(), solana.NewWallet().PublicKey()
	pool := must(p.chain.CreateRaydiumPool(mint, 1000*dollar, other, 1000*dollar))
	p.allow(raydiumRule(pool))
	must(p.chain.MintTo(mint, p.wallet, dollar))
	must(p.chain.MintTo(other, p.wallet, dollar))
	strangers := []solana.PublicKey{
		stranger, must(p.chain.MintTo(mint, stranger, dollar)), must(p.chain.MintTo(other, stranger, dollar)),
		must(p.chain.CreateRaydiumPool(mint, dollar, other, dollar)),
	}
	for _, sides := range [][2]solana.PublicKey{{mint, other}, {other, mint}} {
		require.Nil(t, p.try(invoke(p.raydiumSwap(pool, sides[0], sides[1], 1000, 0))).Refusal)
		for _, position := range []string{"pool", "baseVault", "quoteVault", "source", "destination"} {
			for _, address := range strangers {
				body := invoke(p.raydiumSwap(pool, sides[0], sides[1], 1000, 0, position, address))
				if _, _, err := p.tryPlan(body); err == nil {
					require.NotNil(t, p.try(body).Refusal, "%s as the %s", address, position)
				}
			}
		}
	}
}

func TestGuard_SwapWithNoSOLSide_IsNeitherExitNorPurchase(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	from, to := p.newMint(), p.newMint()
	rule := raydiumRule(must(p.chain.CreateRaydiumPool(from, 1000*dollar, to, 1000*dollar)))
	must(p.chain.MintTo(from, p.wallet, 10*dollar))
	body := swap(from, to, dollar)

	p.allow(rule)
	done := p.do(body)
	require.False(t, done.verdict.Exit)
	require.Empty(t, done.verdict.Bought)
	require.Equal(t, map[string]sandbox.Amount{from.String(): dollar}, done.verdict.Disposed)
	require.Equal(t, from.String(), done.verdict.UnlimitedInput())

	const window, spendLimit = `"limits":{"window":{"lamports":"1000000000","windowSeconds":60}}`, `"spendLimit":{"amount":"%d","windowSeconds":60}`
	token := func(mint solana.PublicKey, keys string, args ...any) string {
		return fmt.Sprintf(`"tokens":[{"mint":"%s",%s}]`, mint, fmt.Sprintf(keys, args...))
	}
	for more, want := range map[string]sandbox.Code{
		window: sandbox.CodeLimitToken,
		token(to, `"buyLimit":{"lamports":1,"windowSeconds":60}`):    sandbox.CodeLimitToken,
		window + "," + token(from, spendLimit, dollar):               "",
		window + "," + token(from, spendLimit, dollar-1):             sandbox.CodeLimitToken,
		`"onlyListedTokens":true,` + token(from, spendLimit, dollar): sandbox.CodeLimitToken,
		token(from, `"minSellPrice":1`):                              sandbox.CodeTradePriceFloor,
	} {
		p.restrict(rule, "%s", more)
		require.Equal(t, want, p.code(body, from, 0), more)
	}
}

func TestBuilder_Swap_ReadsAtMostOnceMoreThanAPumpBuy(t *testing.T) {
	t.Parallel()
	p := newPen(t, "")
	coin, graduated, mint := p.coin(tokenCoin), p.graduated(tokenCoin), p.newMint()
	p.allow(allPrograms + "," + raydiumRule(p.solPool(mint, 100), p.solPool(mint, 99), p.solPool(p.newMint(), 1)))
	reads := func(body string) (cold, warm int64) {
		p.builder = chain.NewBuilder(p.registry, p.node)
		for _, count := range []*int64{&cold, &warm} {
			before := p.node.reads.Load()
			p.plan(body)
			*count = p.node.reads.Load() - before
		}
		return cold, warm
	}
	buyCold, buyWarm := reads(call("Pump.fun", "buy", `"mint":"%s","lamports":"1000000"`, coin))
	for _, to := range []solana.PublicKey{coin, graduated, mint} {
		cold, warm := reads(swap("SOL", to, 1_000_000))
		t.Logf("%d and %d reads, against %d and %d", cold, warm, buyCold, buyWarm)
		require.LessOrEqual(t, cold, buyCold+1)
		require.LessOrEqual(t, warm, buyWarm+1)
	}
}
