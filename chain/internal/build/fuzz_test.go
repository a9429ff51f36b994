package build_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/dev/localnet"
	"paddock/sandbox"
)

// playground is a builder over a copy of a coin, a pool and a lending market, and requests that work on them.
type playground struct {
	builder       *chain.Builder
	wallet, owner solana.PublicKey
	requests      []string
}

func newPlayground(t *testing.T) playground {
	p, l := newPen(t, allPrograms), newLender(t)
	l.wallet = p.wallet
	l.obligation = pda(kamino, "\x00\x00", l.wallet, mainMarket, solana.PublicKey{}, solana.PublicKey{})
	l.open(map[string]any{"deposits.0.depositReserve": l.usdcReserve, "deposits.0.depositedAmount": uint64(1000)})
	coin, pooled, token := p.coin(cashbackCoin), p.graduated(tokenCoin), p.feeToken()
	requests := []string{
		call("Pump.fun", "buy", `"mint":"%s","lamports":"1000000","slippageBps":50`, coin),
		call("Pump.fun", "sell", `"mint":"%s","amount":"1000000"`, pooled),
		invoke(ix("Pump.fun", "sell", `"amount":1,"minSolOutput":0`, "mint", coin), ix("Memo", "memo", `"memo":"hi"`)),
		invoke(ix("PumpSwap", "buyV2", `"baseAmountOut":1,"maxQuoteAmountIn":2`, "pool", localnet.Pool(pooled))),
		invoke(ix("Token", "transfer", `"amount":"all"`, "mint", token, "to", p.owner), ix("Token", "closeAccount", "", "mint", token)),
		withdraw(`"tokenAccount":"%s","amount":"all","close":true`, p.ata(p.wallet, token)),
	}
	p.builder, p.guard = chain.NewBuilder(p.registry, copyingReader{p.node, l.accounts}), nil
	for _, request := range requests {
		p.plan(request)
	}
	return playground{chain.NewBuilder(p.registry, l.accounts), p.wallet, p.owner, append(requests,
		call("Kamino", "deposit", `"mint":"%s","amount":5`, solana.WrappedSol),
		call("Kamino", "withdraw", `"reserve":"%s","amount":5`, l.usdcReserve),
		invoke(ix("Kamino", "initObligation", `"args":{"tag":0,"id":1}`, "market", mainMarket)),
	)}
}

// check holds any request to two outcomes: a refusal that can be stored and acted on, or a transaction of the wallet alone.
func (g playground) check(t *testing.T, body string) (built bool) {
	action, err := sandbox.ParseAction([]byte(body))
	var instructions []solana.Instruction
	if err == nil {
		require.NotEmpty(t, registry().Outline(action).Instructions, body)
		instructions, err = g.builder.Plan(t.Context(), chain.PlanRequest{Action: action, Wallet: g.wallet, Owner: g.owner})
	}
	if err == nil {
		require.NotEmpty(t, instructions, body)
		_, err = chain.Compile(instructions, chain.Envelope{Payer: g.wallet, UnitLimit: 1})
	}
	if err == nil {
		return true
	}
	refusal, ok := errors.AsType[*sandbox.Refusal](err)
	require.True(t, ok, "%v: %s", err, body)
	require.NotEmpty(t, refusal.Hint, body)
	stored := string(must(json.Marshal(refusal)))
	require.Less(t, len(stored), 4096, body)
	require.NotContains(t, strings.ReplaceAll(stored, `\\`, ""), `\u0000`, body)
	return false
}

var jsonValue = regexp.MustCompile(`"[^"]*"|\d+|true`)

func TestBuilder_Plan_MutatedRequestsBuildOrAreRefused(t *testing.T) {
	t.Parallel()
	g := newPlayground(t)
	words := jsonValue.FindAllString(strings.Join(g.requests, ""), -1)
	words = append(words, `null`, `{}`, `[]`, `-1`, `1e9`, `""`, `"\u0000"`, `"18446744073709551615"`, `"11111111111111111111111111111111"`,
		`"`+g.wallet.String()+`"`, `"`+strings.Repeat("z", 9000)+`"`, `"transferChecked"`, `"createAccountWithSeed"`, `"refreshObligation"`)
	random, built := rand.New(rand.NewPCG(1, 2)), 0
	for _, request := range g.requests {
		require.True(t, g.check(t, request), request)
		for range 400 {
			body := request
			for range 1 + random.IntN(2) {
				places := jsonValue.FindAllStringIndex(body, -1)
				place := places[random.IntN(len(places))]
				body = body[:place[0]] + words[random.IntN(len(words))] + body[place[1]:]
			}
			if g.check(t, body) {
				built++
			}
		}
	}
	require.Greater(t, built, 20)
}

func FuzzBuilder_Plan(f *testing.F) {
	accounts, mint := memory{}, solana.PublicKey{1}
	accounts.putMint(mint, solana.TokenProgramID)
	g := playground{builder: chain.NewBuilder(registry(), accounts), wallet: solana.PublicKey{2}, owner: solana.PublicKey{3}}
	f.Add(invoke(ix("Token", "transfer", `"amount":1`, "mint", mint, "to", g.owner), ix("System", "transfer", `"lamports":1`, "to", g.owner)))
	f.Add(invoke(ix("Kamino", "initObligation", `"args":{"tag":0,"id":1}`, "market", mint)))
	f.Add(call("Pump.fun", "buy", `"mint":"%s","lamports":"1"`, mint))
	f.Add(withdraw(`"mint":"%s","amount":"all","close":true`, mint))
	f.Fuzz(func(t *testing.T, body string) { g.check(t, body) })
}
