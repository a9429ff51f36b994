package dumps

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/client"
	"paddock/guard"
	"paddock/internal/base/baseline"
	"paddock/internal/base/jupiter"
	"paddock/internal/base/lighthouse"
	"paddock/internal/books"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/jupiterapi"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/internal/wording"
	"paddock/sandbox"
)

const (
	jupiterOnly = `"programs": [{"name": "Jupiter", "spendLimit": {"lamports": "3000000000", "windowSeconds": 3600}}]`
	// A pool starts at one unit for a lamport.
	depth = 100 * sol
)

// market is a sandbox, and a token with a pool that the stand-in knows. The stranger has an account for both sides.
type market struct {
	*box
	api        *jupiterapi.API
	mint, pool address
}

// newMarket's rules may name the pool as POOL.
func newMarket(t *testing.T, stack *teststack.Stack, rules string) *market {
	t.Helper()
	m := &market{api: stack.JupiterAPI}
	m.mint, m.pool = newPool(t, stack)
	m.box = newBox(t, stack, strings.ReplaceAll(rules, "POOL", m.pool.String()))
	var opens calls
	for _, mint := range (list{m.mint, baseline.WrappedSOL}) {
		accounts := list{m.chain.Faucet(), associated(m.stranger, mint), m.stranger, mint, baseline.System, baseline.Token}
		opens = append(opens, forwarder.Baseline(baseline.AssociatedToken, "create", accounts))
	}
	must(m.chain.Send(opens))
	return m
}

func newPool(t *testing.T, stack *teststack.Stack) (mint, pool address) {
	t.Helper()
	mint = must(stack.Chain.CreateMint(localnet.MintOptions{}))
	pool = must(stack.Chain.CreateRaydiumPool(mint, depth, baseline.WrappedSOL, depth))
	require.NoError(t, stack.JupiterAPI.AddPool(pool))
	return mint, pool
}

// swap takes further arguments with a comma before each.
func swap(from, to, amount any, more string) string {
	return fmt.Sprintf(`{"action": "swap", "args": {"from": "%s", "to": "%s", "amount": "%v"%s}}`, from, to, amount, more)
}

func (m *market) buy(more string) string { return swap("SOL", m.mint, sol, more) }
func (m *market) sellAll() string        { return swap(m.mint, "SOL", "all", "") }
func (m *market) held() uint64           { return m.chain.TokenBalance(m.Wallet, m.mint) }

func (m *market) lie(change func(*jupiterapi.Answer)) { m.api.Change(m.Wallet, change) }

func usedJupiter(record *sandbox.Record) bool {
	return slices.Contains(record.Programs, sandbox.ProgramRef{ProgramID: jupiter.ID.String(), Name: "Jupiter"})
}

// routeIn reads the route of a landing from the chain.
func (m *market) routeIn(record *sandbox.Record) (jupiter.Route, *chain.Trace) {
	m.t.Helper()
	trace := must(chain.ParseTransaction(must(m.stack.RPC.Transaction(teststack.Context(m.t), solana.MustSignatureFromBase58(record.Signature)))))
	i := slices.IndexFunc(trace.Calls, func(call *chain.Call) bool { return call.Program == jupiter.ID })
	require.GreaterOrEqual(m.t, i, 0, "the landing has no route")
	route, _ := jupiter.Read(trace.Calls[i].Accounts, trace.Calls[i].Data)
	return route, trace
}

const withRaydium = `"programs": [{"name": "Jupiter"}, {"name": "Raydium AMM", "markets": ["POOL"]}]`

func TestJupiter_InvokeAndCall_AreRefused(t *testing.T) {
	t.Parallel()
	b := newBox(t, plainStack(t), jupiterOnly)
	for _, action := range []string{
		invoke(sandbox.InstructionRequest{Program: "Jupiter", Instruction: jupiter.Direct}),
		invoke(sandbox.InstructionRequest{Program: jupiter.ID.String(), Instruction: "route"}),
		`{"action": "call", "args": {"program": "jupiter", "function": "swap", "input": {}}}`,
	} {
		require.Contains(t, b.Refused(t, action, sandbox.CodeInstructionNotAllowlisted).Message, "only through the swap action")
	}
}

func TestJupiter_ALieInTheBytes_IsRefusedBeforeAnyTrial(t *testing.T) {
	t.Parallel()
	m := newMarket(t, plainStack(t), jupiterOnly)
	for name, lie := range jupiterapi.Lies {
		m.lie(func(a *jupiterapi.Answer) { lie(a, m.stranger) })
		_, err := m.preview(m.buy(""))
		require.ErrorContains(t, err, "Jupiter's route ", name)
	}
	// An honest route gets as far as a trial, on a chain that cannot run it.
	m.lie(nil)
	m.Refused(t, m.buy(""), sandbox.CodeTrialFailed)
}

func TestJupiter_TheQuery_NamesOnlyTheSignedHelpers(t *testing.T) {
	t.Parallel()
	m := newMarket(t, plainStack(t), `"programs": [{"name": "Jupiter", "helpers": [{"name": "Orca Whirlpools"}, {"name": "Meteora DLMM"}]}]`)
	require.Contains(t, m.Refused(t, m.buy(""), sandbox.CodeIntentInvalid).Message, "No routes found")
	require.Equal(t, "Whirlpool,Meteora DLMM", m.api.Queries(m.Wallet)[0].Get("dexes"))
}

// The stack is this test's own, since a failure makes a worker leave the API alone for a while.
func TestJupiter_WhateverItDoes_StopsNoOtherVenue(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{Pump: true, Jupiter: true})
	m := newMarket(t, stack, `"assertOnChain": false, `+withRaydium)
	silence := make(chan struct{})
	defer close(silence)
	for _, fault := range []func(*jupiterapi.Answer){
		func(a *jupiterapi.Answer) { a.Quote *= 2 },
		func(a *jupiterapi.Answer) { a.Quote, a.SecondDestination = 2*a.Quote, m.stranger },
		func(*jupiterapi.Answer) { <-silence },
		func(a *jupiterapi.Answer) { a.Status = http.StatusServiceUnavailable },
	} {
		m.lie(fault)
		require.False(t, usedJupiter(m.lands(m.buy(""))))
	}
	alone := newBox(t, stack, jupiterOnly)
	require.Contains(t, alone.Refused(t, m.buy(""), sandbox.CodeGuardUnavailable).Message, "status 503")
}

func TestJupiter_WhatOnlyItCanSell_IsValuedByItsQuote(t *testing.T) {
	t.Parallel()
	stack := plainStack(t)
	mint, _ := newPool(t, stack)
	rules := must(sandbox.ParseRules([]byte(must(guard.Spell(must(sandbox.ParseRules([]byte(`{"version": 3, `+jupiterOnly+`}`))), stack.Registry)))))
	quotes := must(stack.NewBuilder().QuoteSales(teststack.Context(t), 0, []chain.Sale{
		{Mint: mint, Amount: sandbox.Amount(sol), Rules: rules}, {Mint: mint, Amount: sandbox.Amount(sol)},
		{Mint: must(stack.Chain.CreateMint(localnet.MintOptions{})), Amount: 1, Rules: rules},
	}))
	require.Equal(t, "Jupiter", quotes[0].Venue)
	require.InEpsilon(t, 0.9876*float64(sol), float64(quotes[0].AmountOut), 0.001)
	require.Equal(t, []*sandbox.Quote{nil, nil}, quotes[1:], "rules without Jupiter, and a token with no route")
}

func TestJupiter_APurchase_CanBeSoldPastASpentLimit(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{"direct": jupiter.Direct, "shared": jupiter.Shared}, func(t *testing.T, form string) {
		m := newMarket(t, withDumps(t), jupiterOnly+`, "tokens": [{"mint": "*", "spendLimit": {"amount": "1", "windowSeconds": 3600}}]`)
		m.lie(func(a *jupiterapi.Answer) { a.Name = form })
		record := m.lands(swap("SOL", m.mint, 2*sol, ""))
		route, _ := m.routeIn(record)
		require.Equal(t, []any{form, m.held(), uint16(100)}, []any{route.Name, route.Quote, route.SlippageBps})
		require.Contains(t, record.Programs, sandbox.ProgramRef{ProgramID: lighthouse.ID.String(), Name: "Lighthouse"}, "Jupiter turns assertions on")
		require.Equal(t, "Jupiter."+form, wording.InstructionNames(record.Instructions))
		m.Refused(t, m.buy(""), sandbox.CodeLimitWindow)

		require.True(t, must(m.preview(m.sellAll())).Exit)
		m.lands(m.sellAll())
		require.Zero(t, m.held())
		require.InDelta(t, 10*sol, m.chain.Balance(m.Wallet), float64(sol)/50)
	})
}

func TestJupiter_WhatWasBought_IsValuedAndLiquidated(t *testing.T) {
	t.Parallel()
	m, ctx := newMarket(t, withDumps(t), jupiterOnly), teststack.Context(t)
	m.lands(m.buy(""))
	var token sandbox.TokenHolding
	testenv.Eventually(t, "the purchase has a value", func() bool {
		token = must(m.Holdings(ctx, false)).Tokens[0]
		return token.ValueLamports != nil
	})
	require.Equal(t, sandbox.Amount(sol), *token.CostLamports)
	require.InEpsilon(t, 0.995*float64(sol), float64(*token.ValueLamports), 0.001, "the pool's fee, both ways")
	id, ledger := uuid.MustParse(m.ID), books.New(m.stack.Deps)
	must(ledger.Refresh(ctx, []uuid.UUID{id}, 0))
	require.Zero(t, must(ledger.Profit(ctx, id)).UnpricedCostLamports, "a reader, who does not ask Jupiter, leaves its price standing")

	only := sandbox.Selection{Sandboxes: []string{m.ID}}
	must(m.Owner.Pause(ctx, only))
	result := must(m.Owner.Liquidate(ctx, sandbox.LiquidationRequest{Selection: only}, client.ActOptions{}))[0]
	require.True(t, result.Done)
	require.Empty(t, result.Remaining)
	require.True(t, usedJupiter(&result.Actions[0]))
	require.Zero(t, m.held())
}

func TestJupiter_TheMinimum_ComesFromTheTrial(t *testing.T) {
	t.Parallel()
	for name, rules := range map[string]string{"asserted": jupiterOnly, "unasserted": `"assertOnChain": false, "trading": {"maxSlippageBps": 50}, ` + jupiterOnly} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMarket(t, withDumps(t), rules)
			m.lie(func(a *jupiterapi.Answer) { a.Quote, a.SlippageBps = 1, jupiter.Whole })
			route, _ := m.routeIn(m.lands(m.buy(`, "slippageBps": 50`)))
			require.Equal(t, []any{m.held(), uint16(50)}, []any{route.Quote, route.SlippageBps})

			held := m.held()
			m.afterTrial(func() error { return m.chain.SellInRaydiumPool(m.pool, baseline.WrappedSOL, sol) })
			require.Equal(t, sandbox.StatusFailed, m.outcome(m.buy(`, "slippageBps": 50`)).Status, "the price moved by 2%")
			require.Equal(t, held, m.held())
		})
	}
}

func TestJupiter_TradeQuality_BindsRoutes(t *testing.T) {
	t.Parallel()
	m := newMarket(t, withDumps(t), jupiterOnly+`, "trading": {"maxSlippageBps": 100, "maxPriceImpactBps": 150},
		"tokens": [{"mint": "*", "minSellPrice": "18446744073709551615"}]`)
	m.Refused(t, m.buy(`, "minOut": "1000"`), sandbox.CodeTradeSlippage)
	m.Refused(t, swap("SOL", m.mint, 2*sol, ""), sandbox.CodeTradePriceImpact)
	must(m.chain.MintTo(m.mint, m.Wallet, 1000_000))
	m.Refused(t, m.sellAll(), sandbox.CodeTradePriceFloor)

	route, _ := m.routeIn(m.lands(m.buy(`, "minOut": "985000000"`)))
	require.InDelta(t, 985_050_000, route.Least(), 50_000)
	m.lands(m.sellAll())
	require.EqualValues(t, 1000_000, m.held(), "what it bought is sold, and the deposit stays")
}

func TestJupiter_TwoHops_UseNoThirdAccountOfTheSandbox(t *testing.T) {
	t.Parallel()
	m := newMarket(t, withDumps(t), jupiterOnly+`, "tokens": [{"mint": "*", "spendLimit": {"amount": "5000000000", "windowSeconds": 3600}}]`)
	other, _ := newPool(t, m.stack)
	must(m.chain.MintTo(m.mint, m.Wallet, 3*sol))
	across := swap(m.mint, other, sol, "")
	require.False(t, must(m.preview(across)).Exit)
	m.lands(across)
	require.NotZero(t, m.chain.TokenBalance(m.Wallet, other))

	m.lie(func(a *jupiterapi.Answer) { a.Name = jupiter.Direct })
	require.Contains(t, m.Refused(t, across, sandbox.CodeDestinationNotAllowed).Message, "another token account")
	// The API does not say that this route has to do with the other token, so only the guard can tell.
	m.lie(func(a *jupiterapi.Answer) { a.Last.Append(solana.Meta(associated(m.Wallet, other)).WRITE()) })
	require.Contains(t, m.Refused(t, m.buy(""), sandbox.CodeDestinationNotAllowed).Message, "another token account")
}

func TestJupiter_AVenueThatIsNoSignedHelper_IsRefused(t *testing.T) {
	t.Parallel()
	m := newMarket(t, withDumps(t), `"programs": [{"name": "Jupiter", "helpers": [{"name": "Raydium AMM", "instructions": ["swapBaseInV2"]}]}]`)
	require.Contains(t, m.Refused(t, m.buy(""), sandbox.CodeGuardInstructionNotAllowlisted).Message, "Raydium AMM.swapBaseIn beneath Jupiter")
}

func TestJupiter_AStrangerInAnyWritablePosition_GainsNothing(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{"direct": jupiter.Direct, "shared": jupiter.Shared}, func(t *testing.T, form string) {
		m := newMarket(t, withDumps(t), `"assertOnChain": false, `+jupiterOnly)
		var count int
		m.lie(func(a *jupiterapi.Answer) {
			a.Name, a.Edit = form, func(accounts solana.AccountMetaSlice, _ []byte) { count = len(accounts) }
		})
		m.lands(m.buy(""))
		thief := list{m.stranger, associated(m.stranger, m.mint), associated(m.stranger, baseline.WrappedSOL)}
		refused := 0
		for position := range count {
			for _, account := range thief {
				m.lie(func(a *jupiterapi.Answer) {
					a.Name, a.Edit = form, func(accounts solana.AccountMetaSlice, _ []byte) { accounts[position] = solana.Meta(account).WRITE() }
				})
				// What passes is an account that the programs do not read, such as those of the order book.
				for _, action := range []string{swap("SOL", m.mint, sol/1000, ""), swap(m.mint, "SOL", sol/1000, "")} {
					if _, err := m.preview(action); err != nil {
						refused++
					} else {
						m.lands(action)
					}
				}
			}
		}
		require.Greater(t, refused, count*len(thief), "most positions are read")
		require.Zero(t, m.chain.Balance(m.stranger)+m.chain.TokenBalance(m.stranger, m.mint)+m.chain.TokenBalance(m.stranger, baseline.WrappedSOL))
	})
}

func TestJupiter_ALongRoute_UsesTheTablesAsTheChainHasThem(t *testing.T) {
	t.Parallel()
	m := newMarket(t, withDumps(t), jupiterOnly)
	var spare solana.AccountMetaSlice
	data := append(binary.LittleEndian.AppendUint64([]byte{1, 0, 0, 0}, math.MaxUint64), make([]byte, 44)...)
	for _, key := range append(list{m.pool, m.mint}, make(list, 30)...) {
		if key.IsZero() {
			key = solana.NewWallet().PublicKey()
			spare.Append(solana.NewAccountMeta(key, len(spare)%2 == 0, false))
		}
		data = append(data, key[:]...)
	}
	table := solana.NewWallet().PublicKey()
	require.NoError(t, m.chain.SetAccount(table, &localnet.Account{Lamports: m.chain.Rent(len(data)), Owner: solana.AddressLookupTableProgramID, Data: data}))
	testenv.Eventually(t, "the table is old enough to trust", func() bool { return m.chain.Slot() > 64 })
	v0 := m.buy(`, "transactionFormat": "v0"`)

	m.lie(func(a *jupiterapi.Answer) { a.Last, a.Tables = spare, list{m.pool} })
	require.Contains(t, m.Refused(t, v0, sandbox.CodeIntentInvalid).Message, "bytes", "an account that is no table is not used")
	m.lands(m.buy("")) // A v1 transaction has room.

	m.lie(func(a *jupiterapi.Answer) { a.Last, a.Tables = spare, list{table, m.stranger} })
	_, trace := m.routeIn(m.lands(v0))
	require.Greater(t, len(trace.Keys), 40, "more than a v0 message holds by itself")
}
