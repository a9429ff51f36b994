package guard_test

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/base/baseline"
	"paddock/internal/base/jupiter"
	"paddock/internal/base/lighthouse"
	"paddock/internal/base/names"
	"paddock/internal/base/policy"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
)

const (
	withJupiter = `"programs": [{"name": "Jupiter"}, {"name": "Pump.fun"}]`
	unasserted  = `"assertOnChain": false, `
)

var orca = mustAddress("whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc")

// Where a direct route has its arguments, and its second destination.
const quoteAt, slippageAt, platformFeeAt, positiveSlippageAt, secondAt = 16, 24, 26, 28, 7

// route swaps 100 coins for 1000 of usdc in a pool of Orca's, with a slippage of 1%. The pool makes any further calls.
func (s *scene) route(more func(source, destination, vault address) []*chain.Call) *chain.Call {
	source, destination := s.holds(wallet, coin, 500), s.holds(wallet, usdc, 500)
	in, out := s.holds(curve, coin, 0), s.holds(curve, usdc, 1_000_000)
	inner := []*chain.Call{s.send(source, in, 100), s.send(out, destination, 1000)}
	if more != nil {
		inner = append(inner, more(source, destination, in)...)
	}
	call := s.call("Jupiter", jupiter.Direct, roles{
		"userTransferAuthority": wallet, "sourceTokenAccount": source, "destinationTokenAccount": destination, "sourceMint": coin, "destinationMint": usdc,
		"sourceTokenProgram": baseline.Token, "destinationTokenProgram": baseline.Token, "secondDestination": jupiter.ID,
	}, []uint64{100, 1000, 100}, s.anchor(orca, "swap", inner...))
	call.Accounts = append(call.Accounts, in, out)
	return call
}

func TestGuard_Judge_ARouteMayOnlyTradeBetweenTwoAccounts(t *testing.T) {
	t.Parallel()
	type calls = []*chain.Call
	naming := func(account func(*scene) address) func(*scene, *chain.Call) {
		return func(s *scene, call *chain.Call) { call.Accounts = append(call.Accounts, s.key(account(s)).Address) }
	}
	for want, c := range map[string]struct {
		edit func(*scene, *chain.Call)
		more func(s *scene, source, destination, vault address) calls
	}{
		"":                             {},
		"as its authority":             {edit: func(_ *scene, call *chain.Call) { call.Accounts[0] = owner }},
		"not the wallet's associated":  {edit: func(s *scene, call *chain.Call) { call.Accounts[2] = s.holds(friend, usdc, 0) }},
		"spends from":                  {edit: func(_ *scene, call *chain.Call) { call.Accounts[3] = usdc }},
		"a second destination":         {edit: func(s *scene, call *chain.Call) { call.Accounts[secondAt] = s.holds(friend, usdc, 0) }},
		"a platform fee":               {edit: func(_ *scene, call *chain.Call) { call.Data[platformFeeAt] = 1 }},
		"what it pays above its quote": {edit: func(_ *scene, call *chain.Call) { call.Data[positiveSlippageAt] = 1 }},
		"pays 1000, and its minimum":   {edit: func(_ *scene, call *chain.Call) { binary.LittleEndian.PutUint64(call.Data[quoteAt:], 1012) }},
		"not a route":                  {edit: func(_ *scene, call *chain.Call) { call.Data = call.Data[:slippageAt] }},
		named("handed").String():       {edit: naming(func(s *scene) address { return s.account(named("handed"), wallet, coin, 1).Account })},
		// It is not open in the trial, and could be by the landing.
		associated(wallet, baseline.WrappedSOL).String(): {edit: naming(func(*scene) address { return associated(wallet, baseline.WrappedSOL) })},

		"spends 101":      {more: func(s *scene, source, _, vault address) calls { return calls{s.send(source, vault, 1)} }},
		"takes 1 lamport": {more: func(s *scene, _, _, vault address) calls { return calls{s.pay(vault, 1)} }},
		"beside its input": {more: func(s *scene, _, destination, _ address) calls {
			return calls{s.send(destination, associated(curve, usdc), 1)}
		}},
		"Jupiter's helpers":  {more: func(s *scene, _, _, _ address) calls { return calls{s.call("Pump.fun", "claimCashback", nil, nil)} }},
		"do not enable that": {more: func(s *scene, _, _, _ address) calls { return calls{s.anchor(named("a pool"), "swap")} }},
	} {
		s := newScene()
		call := s.route(func(source, destination, vault address) calls {
			if c.more == nil {
				return nil
			}
			return c.more(s, source, destination, vault)
		})
		if c.edit != nil {
			c.edit(s, call)
		}
		refusal := guardOf(unasserted+withJupiter).Judge(s.run(call), false).Refusal
		if want == "" {
			require.Nil(t, refusal)
		} else {
			require.NotNil(t, refusal, want)
			require.Contains(t, refusal.Message, want)
		}
	}
}

func TestGuard_Judge_ARouteBeneathAnotherProgramIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene()
	trace := s.run(s.call("Pump.fun", "claimCashback", nil, nil, s.route(nil)))
	require.Contains(t, guardOf(unasserted+withJupiter).Judge(trace, false).Refusal.Message, "not a route of the swap action")
}

func TestGuard_Judge_ALowQuoteIsRaisedToTheTrials(t *testing.T) {
	t.Parallel()
	s := newScene()
	call := s.route(nil)
	binary.LittleEndian.PutUint64(call.Data[quoteAt:], 1)
	trace, g := s.run(call), guardOf(unasserted+withJupiter+`, "trading": {"maxSlippageBps": 100}`)
	verdict := g.Judge(trace, false)
	require.NotNil(t, verdict.Refusal)

	var accounts solana.AccountMetaSlice
	for _, account := range call.Accounts {
		accounts.Append(solana.Meta(account))
	}
	call.Data = must(verdict.Amendment()([]solana.Instruction{solana.NewInstruction(jupiter.ID, accounts, call.Data)})[0].Data())
	route, _ := jupiter.Read(call.Accounts, call.Data)
	require.EqualValues(t, 990, route.Least())
	require.Nil(t, g.Judge(trace, false).Refusal)
}

func TestGuard_Judge_AssertionsStateARoutesBounds(t *testing.T) {
	t.Parallel()
	s := newScene()
	call := s.route(nil)
	s.readOnly()
	requireBracket(t, amended(t, withJupiter, s.run(call)), lighthouse.Bracket{Tokens: []lighthouse.Token{
		{Address: associated(wallet, coin), Least: loses(100)}, {Address: associated(wallet, usdc), Least: gains(990)},
	}})
}

// Anchor's coder is the witness for the arguments, and the chain's balances for the accounts.
func TestRoute_Read_AgreesWithMainnet(t *testing.T) {
	t.Parallel()
	known, _ := registry().ByID(jupiter.ID)
	routes, helperCalls := 0, 0
	for _, file := range must(filepath.Glob(filepath.Join(testenv.Corpus(t), "transactions", "jupiter_*.expected.json"))) {
		var expected struct {
			Instructions []struct {
				Name string
				Args struct {
					Amount      uint64 `json:"in_amount,string"`
					Quote       uint64 `json:"quoted_out_amount,string"`
					Slippage    uint16 `json:"slippage_bps,string"`
					PlatformFee uint16 `json:"platform_fee_bps,string"`
				}
			}
		}
		require.NoError(t, json.Unmarshal(must(os.ReadFile(file)), &expected))
		trace := mainnetTrace(t, strings.Replace(filepath.Base(file), ".expected", "", 1))
		for i, call := range trace.Calls {
			if call.Program != jupiter.ID {
				continue
			}
			for _, inner := range call.Inner {
				if h := slices.IndexFunc(known.Policy().Helpers, func(c policy.Calls) bool { return c.Program == inner.Program }); h >= 0 {
					helperCalls++
					require.True(t, slices.ContainsFunc(known.Policy().Helpers[h].Instructions, func(s policy.Selector) bool { return s.Matches(inner.Data) }), file)
				}
			}
			want := expected.Instructions[i]
			route, readable := jupiter.Read(call.Accounts, call.Data)
			require.Equal(t, strings.HasSuffix(want.Name, "route_v2"), readable, file)
			if !readable {
				continue
			}
			routes++
			require.Equal(t, []any{names.Camel(want.Name), want.Args.Amount, want.Args.Quote, want.Args.Slippage, want.Args.PlatformFee, trace.Keys[0].Address},
				[]any{route.Name, route.Amount, route.Quote, route.SlippageBps, route.PlatformFeeBps, route.Authority}, file)
			require.Equal(t, route.Amount, balanceOf(trace.TokensBefore, route.Source)-balanceOf(trace.TokensAfter, route.Source), file)
			require.GreaterOrEqual(t, balanceOf(trace.TokensAfter, route.Destination)-balanceOf(trace.TokensBefore, route.Destination), route.Least(), file)
			require.Equal(t, "takes a platform fee of 10 bps", route.Flaw(route.Authority), file)
		}
	}
	require.GreaterOrEqual(t, routes, 3)
	require.Greater(t, helperCalls, 15)
}

func balanceOf(balances []chain.TokenBalance, side jupiter.Side) uint64 {
	if i := slices.IndexFunc(balances, func(b chain.TokenBalance) bool { return b.Account == side.Account && b.Mint == side.Mint }); i >= 0 {
		return balances[i].Amount
	}
	return 0
}

func TestGuard_Judge_MainnetRoutes(t *testing.T) {
	t.Parallel()
	judge := func(trace *chain.Trace) guard.Verdict {
		return must(guard.New(rulesOf(withJupiter), registry(), trace.Keys[0].Address, owner)).Judge(trace, false)
	}
	for name, want := range map[string]string{
		"jupiter_route_v2_orca":    "a platform fee of 10 bps",
		"jupiter_shared_route_v2":  "ZERor4xhbUycZ6gb9ntrhqscUcZmAbQDjEAtCf4hbZY",
		"jupiter_route_raydium_v4": "not allowed there",
	} {
		require.Contains(t, judge(mainnetTrace(t, name+".json")).Refusal.Message, want, name)
	}

	// Without its fee, which is the last call, the first is a route that the guard passes.
	trace := mainnetTrace(t, "jupiter_route_v2_orca.json")
	call := trace.Calls[len(trace.Calls)-1]
	payment := call.Inner[len(call.Inner)-1]
	call.Inner, call.Data[platformFeeAt] = call.Inner[:len(call.Inner)-1], 0
	for i := range trace.TokensAfter {
		switch balance, paid := &trace.TokensAfter[i], binary.LittleEndian.Uint64(payment.Data[1:]); balance.Account {
		case payment.Accounts[0]:
			balance.Amount += paid
		case payment.Accounts[1]:
			balance.Amount -= paid
		}
	}
	verdict := judge(trace)
	require.Nil(t, verdict.Refusal)
	require.Equal(t, map[string]sandbox.Amount{call.Accounts[3].String(): 1_984_309_890}, verdict.Disposed)
	require.Empty(t, verdict.Bought, "a swap with no SOL side buys nothing")
}
