package e2e

import (
	"strconv"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const sol = int64(solana.LAMPORTS_PER_SOL)

// A move is an action's record, and what the chain says that it changed.
type move struct {
	sandbox.Record
	lamports, tokens, fee int64
}

// act runs an a4 command that must land, and checks its record against the chain's balances.
func (run *devRun) act(args ...string) move {
	t, chain := run.t, witness{run.t, run.RPCURL}
	t.Helper()
	balances := func() (lamports, tokens int64) {
		if run.DemoMint != "" {
			tokens = chain.tokens(run.WalletAddress, run.DemoMint)
		}
		return chain.lamports(run.WalletAddress), tokens
	}
	lamportsBefore, tokensBefore := balances()
	record := a4JSON[sandbox.Record](run.terminal, args...)
	lamportsAfter, tokensAfter := balances()
	require.Equal(t, sandbox.StatusLanded, record.Status)
	slot, fee := chain.landing(record.Signature)
	m := move{Record: record, lamports: lamportsAfter - lamportsBefore, tokens: tokensAfter - tokensBefore, fee: fee}

	require.Equal(t, slot, record.Slot)
	require.Equal(t, new("execute-v1"), record.GuardPipeline)
	require.Equal(t, new(sandbox.Amount(fee)), record.NetworkFeeLamports)
	require.Equal(t, strconv.FormatInt(m.lamports, 10), record.SolDelta.String())
	if m.tokens == 0 {
		require.Empty(t, record.TokenDeltas)
	} else {
		change := sandbox.Change(sandbox.Amount(tokensBefore), sandbox.Amount(tokensAfter))
		require.Equal(t, []sandbox.TokenDelta{{Mint: run.DemoMint, Delta: change, Decimals: 6}}, record.TokenDeltas)
	}
	return m
}

func (run *devRun) history() []sandbox.Record {
	run.t.Helper()
	return a4JSON[sandbox.Page[sandbox.Record]](run.terminal, "sandbox", "history").Items
}

// refused requires that an action is refused with this code and a hint, and returns the refusal.
func (term terminal) refused(action string, code sandbox.Code) sandbox.Refusal {
	term.t.Helper()
	result := term.try(action, "sandbox", "invoke", "-", "--json")
	require.NotZero(term.t, result.code, result)
	refusal := decodeJSON[sandbox.Refusal](term.t, result.stdout)
	require.Equal(term.t, code, refusal.Code, result)
	require.NotEmpty(term.t, refusal.Hint)
	return refusal
}

func requireTradeEvent(t *testing.T, trade move, isBuy bool) {
	t.Helper()
	var events []map[string]any
	for _, event := range trade.Events {
		if event.Name == "TradeEvent" {
			events = append(events, event.Fields)
		}
	}
	require.Len(t, events, 1)
	require.Equal(t, isBuy, events[0]["isBuy"])
	require.Equal(t, strconv.FormatInt(max(trade.tokens, -trade.tokens), 10), events[0]["tokenAmount"])
}

func TestStory_EveryAmountMatchesTheChain(t *testing.T) {
	t.Parallel()
	teststack.NeedMachine(t, true)
	newTerminal(t).startDev().tellStory()
}

// tellStory buys, is refused, sells and withdraws, on a new demo sandbox.
func (run *devRun) tellStory() {
	t := run.t
	chain := witness{t, run.RPCURL}
	require.Equal(t, 100*sol, chain.lamports(run.WalletAddress))
	require.Equal(t, new(sandbox.Amount(100*sol)), a4JSON[sandbox.Detail](run.terminal, "sandbox", "status").BalanceLamports)
	require.EqualValues(t, 100*sol, a4JSON[sandbox.Holdings](run.terminal, "sandbox", "holdings").Sol)
	funding := chain.signatures(run.WalletAddress)

	buy := run.act("sandbox", "buy", run.DemoMint, "--sol", "0.1")
	require.Positive(t, buy.tokens)
	require.InDelta(t, sol/10, -buy.lamports, float64(sol/100), "0.1 SOL, and a little rent")
	require.Equal(t, new(sandbox.Amount(-buy.lamports)), buy.OutflowLamports)
	requireTradeEvent(t, buy, true)

	holdings := a4JSON[sandbox.Holdings](run.terminal, "sandbox", "holdings")
	require.GreaterOrEqual(t, holdings.AsOfSlot, buy.Slot)
	require.EqualValues(t, 100*sol+buy.lamports, holdings.Sol)
	cost, value := holdings.Tokens[0].CostLamports, holdings.Tokens[0].ValueLamports
	require.InEpsilon(t, 0.975*float64(*cost), float64(*value), 0.001, "selling at once loses the venue's fee twice")
	require.Equal(t, []sandbox.TokenHolding{{
		CostLamports: cost, ValueLamports: value,
		Mint: run.DemoMint, Amount: sandbox.Amount(buy.tokens), Decimals: 6, AcquiredBySandbox: true, MintTraits: sandbox.MintTraits{Symbol: "DEMO"},
	}}, holdings.Tokens)

	stranger := solana.NewWallet().PublicKey()
	refusal := run.refused(teststack.Transfer(stranger, 5*teststack.SOL), sandbox.CodeDestinationNotAllowed)
	require.Equal(t, "transfer-allowlist", refusal.Rule)
	require.Equal(t, stranger.String(), refusal.Destination)

	sell := run.act("sandbox", "sell", run.DemoMint, "--all")
	require.Equal(t, -buy.tokens, sell.tokens)
	require.InDelta(t, sol/10, sell.lamports, float64(sol/100), "0.1 SOL, less the program's fees")
	require.Equal(t, new(sandbox.Amount(sell.fee)), sell.OutflowLamports)
	requireTradeEvent(t, sell, false)

	ownerBefore := chain.lamports(run.OwnerAddress)
	withdrawal := run.act("sandbox", "withdraw", "--lamports", "500000000")
	require.Equal(t, sol/2, chain.lamports(run.OwnerAddress)-ownerBefore)
	require.Equal(t, -sol/2-withdrawal.fee, withdrawal.lamports)
	require.Equal(t, new(sandbox.Amount(sol/2+withdrawal.fee)), withdrawal.OutflowLamports)

	var agents []sandbox.Record
	for _, record := range run.history() {
		if record.Action != sandbox.ActionExternal {
			agents = append(agents, record)
		}
	}
	require.Len(t, agents, 4)
	for i, landed := range map[int]move{0: withdrawal, 1: sell, 3: buy} {
		require.Equal(t, landed.Signature, agents[i].Signature)
		require.Equal(t, landed.Effects, agents[i].Effects)
	}
	require.Equal(t, refusal.ActionID, agents[2].ID)
	require.Equal(t, sandbox.StatusRejected, agents[2].Status)
	require.Empty(t, agents[2].Signature)

	require.Zero(t, chain.lamports(stranger.String()))
	require.Equal(t, append([]string{withdrawal.Signature, sell.Signature, buy.Signature}, funding...), chain.signatures(run.WalletAddress))
	holdings = a4JSON[sandbox.Holdings](run.terminal, "sandbox", "holdings")
	require.EqualValues(t, 100*sol+buy.lamports+sell.lamports+withdrawal.lamports, holdings.Sol)
	require.EqualValues(t, chain.lamports(run.WalletAddress), holdings.Sol)
	for _, token := range holdings.Tokens {
		require.Zero(t, token.Amount)
	}
}
