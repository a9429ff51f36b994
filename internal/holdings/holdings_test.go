package holdings_test

import (
	"encoding/json"
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/chain/rpc"
	"paddock/internal/dev/localnet"
	"paddock/internal/holdings"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
	"paddock/store"
)

const sol = 1_000_000_000

var (
	neverAged  = holdings.Config{MaxAge: time.Hour}
	alwaysAged = holdings.Config{MaxAge: time.Nanosecond}
)

func TestService_Read_BothTokenPrograms(t *testing.T) {
	w := newWorld(t)
	b := w.sandbox(2 * sol)
	gift := w.give(b, localnet.MintOptions{Decimals: 6}, 700)
	bought := w.give(b, localnet.MintOptions{Token2022: true, Decimals: 9}, math.MaxUint64)
	w.give(b, localnet.MintOptions{}, 0)
	require.NoError(t, w.chain.SetAccount(newAddress(), tokenAccount(gift, b.wallet, 50)))
	w.exec(`INSERT INTO acquired_tokens VALUES ($1, $2, 0, 1), ($1, $3, 0, 0)`, b.id, bought.String(), gift.String())
	before := w.chain.Slot()

	read := w.read(w.service(neverAged), b)
	require.GreaterOrEqual(t, read.AsOfSlot, before)
	require.Equal(t, &sandbox.Holdings{
		AsOfSlot: read.AsOfSlot, Sol: 2 * sol, Positions: []sandbox.Position{}, Warnings: []string{},
		Tokens: []sandbox.TokenHolding{
			{Mint: bought.String(), Amount: math.MaxUint64, Decimals: 9, AcquiredBySandbox: true},
			{Mint: gift.String(), Amount: 750, Decimals: 6},
		},
	}, read)
	require.Zero(t, w.node.Calls()["getProgramAccounts"], "no program with positions is in its rules or history")
}

func TestService_Read_DepositShowsOnTheNextRead(t *testing.T) {
	w := newWorld(t)
	b, service := w.sandbox(sol), w.service(neverAged)
	for name, balance := range map[string]func() sandbox.Amount{
		"Read":      func() sandbox.Amount { return w.read(service, b).Sol },
		"Sol":       func() sandbox.Amount { return must(service.Sol(t.Context(), b.id))(t) },
		"LatestSol": func() sandbox.Amount { return must(service.LatestSol(t.Context(), []uuid.UUID{b.id}))(t)[b.id] },
		"Totals":    func() sandbox.Amount { return must(service.Totals(t.Context(), []uuid.UUID{b.id}))(t).Sol },
	} {
		before := balance()
		w.fund(b, 7)
		require.Equal(t, before+7, balance(), name)
	}
	w.read(service, b)
	w.give(b, localnet.MintOptions{}, 5)
	require.Len(t, w.read(service, b).Tokens, 1)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func TestService_Read_SameSlotCostsOneCall(t *testing.T) {
	w := newWorld(t)
	b, service := w.sandbox(sol), w.service(neverAged)
	first := w.read(service, b)
	w.node.Before("getMultipleAccounts", localnet.Always(localnet.Result(fmt.Sprintf(
		`{"context":{"slot":%d},"value":[{"lamports":%d,"owner":%q,"data":["","base64"]}]}`, first.AsOfSlot, sol, solana.SystemProgramID))))
	w.node.ResetCalls()
	require.Equal(t, first, w.read(service, b))
	require.Equal(t, 1, w.reads())
}

func TestService_Read_ConcurrentReadersShareOneRefresh(t *testing.T) {
	w := newWorld(t)
	b, service := w.sandbox(sol), w.service(neverAged)
	w.node.SetFaults(localnet.Faults{Latency: 300 * time.Millisecond})
	var readers sync.WaitGroup
	for range 40 {
		readers.Go(func() {
			read, err := service.Read(t.Context(), b.id, false)
			if assert.NoError(t, err) {
				assert.EqualValues(t, sol, read.Sol)
			}
		})
	}
	readers.Wait()
	require.LessOrEqual(t, w.node.Calls()["getTokenAccountsByOwner"], 4, "a reader may just miss the first refresh")
}

func TestService_Read_OlderSlotReplacesNothing(t *testing.T) {
	w := newWorld(t)
	b := w.sandbox(sol)
	w.give(b, localnet.MintOptions{}, 5)
	newer := w.read(w.service(neverAged), b)
	stored := func() []any {
		kept := must(w.store.Snapshot(t.Context(), b.id, nil))(t)
		return []any{kept.Sol, kept.SolSlot, kept.Slot, kept.Tokens}
	}
	before := stored()

	require.NoError(t, w.store.SaveSnapshots(t.Context(), []store.Snapshot{{
		SandboxID: b.id, Sol: 1, SolSlot: newer.AsOfSlot - 1, Started: time.Now(),
		Rest: &store.SnapshotRest{
			Slot: newer.AsOfSlot - 1, Tokens: []sandbox.TokenHolding{}, Positions: []sandbox.Position{}, Charted: map[string]sandbox.Amount{},
		},
	}}))
	require.Equal(t, before, stored())
}

func TestService_Read_WaitsForANodeThatIsBehind(t *testing.T) {
	w := newWorld(t)
	b := w.sandbox(sol)
	w.node.Before("getTokenAccountsByOwner", localnet.Times(2, localnet.Error(-32016, "Minimum context slot has not been reached")))
	require.False(t, w.read(w.service(neverAged), b).Stale)
}

func TestService_Read_NodeDown(t *testing.T) {
	w := newWorld(t)
	known, unknown, service := w.sandbox(sol), w.sandbox(sol), w.service(alwaysAged)
	last := w.read(service, known)
	w.node.SetFaults(localnet.Faults{Down: true})

	read := w.read(service, known)
	require.True(t, read.Stale)
	require.Len(t, read.Warnings, 1)
	require.Equal(t, []any{last.Sol, last.AsOfSlot}, []any{read.Sol, read.AsOfSlot})
	balance, err := service.Sol(t.Context(), known.id)
	require.NoError(t, err)
	require.EqualValues(t, sol, balance)

	_, err = service.Read(t.Context(), unknown.id, false)
	require.ErrorIs(t, err, rpc.ErrUnavailable, "an unread wallet is not an empty one")
	_, err = service.Sol(t.Context(), unknown.id)
	require.ErrorIs(t, err, rpc.ErrUnavailable)
	balances, err := service.LatestSol(t.Context(), []uuid.UUID{known.id, unknown.id})
	require.NoError(t, err)
	require.Equal(t, map[uuid.UUID]sandbox.Amount{known.id: sol}, balances)
}

func TestService_Read_NoWalletOrNoSandbox(t *testing.T) {
	w := newWorld(t)
	provisioning, err := w.store.CreateSandbox(t.Context(), "owner", sandbox.Spec{Name: "new"})
	require.NoError(t, err)
	text, err := json.Marshal(w.read(w.service(neverAged), box{id: provisioning.ID}))
	require.NoError(t, err)
	require.JSONEq(t, `{"asOfSlot":0,"sol":"0","tokens":[],"positions":[]}`, string(text))

	_, err = w.service(neverAged).Read(t.Context(), uuid.New(), false)
	require.ErrorIs(t, err, store.ErrNotFound)
}

func TestService_Read_FiveThousandTokenAccounts(t *testing.T) {
	w := newWorld(t)
	b, service := w.sandbox(sol), w.service(alwaysAged)
	spam := map[solana.PublicKey]*localnet.Account{}
	for range 5000 {
		mint := newAddress()
		spam[mint], spam[newAddress()] = mintAccount(3), tokenAccount(mint, b.wallet, 1)
	}
	require.NoError(t, w.chain.SetAccounts(spam))
	bought := w.give(b, localnet.MintOptions{Decimals: 6}, 9)
	w.exec(`INSERT INTO acquired_tokens VALUES ($1, $2, 9, 1)`, b.id, bought.String())

	read := w.read(service, b)
	require.Len(t, read.Tokens, 5001)
	require.Equal(t, bought.String(), read.Tokens[0].Mint)
	require.EqualValues(t, 3, read.Tokens[5000].Decimals)

	w.node.ResetCalls()
	w.read(service, b)
	require.Equal(t, 3, w.reads(), "the mints are read once")
	points, err := service.Balances(t.Context(), b.id, time.Time{})
	require.NoError(t, err)
	require.Len(t, points, 1)
	require.Len(t, points[0].Tokens, 32)
	require.EqualValues(t, 9, points[0].Tokens[bought.String()])

	w.give(b, localnet.MintOptions{}, 1)
	require.Len(t, w.read(w.service(neverAged), b).Tokens, 5001, "a crowded wallet is not read again at every slot")
	w.landed(solana.TokenProgramID, b.id)
	require.Len(t, w.read(w.service(neverAged), b).Tokens, 5002, "but it is after its own landing")
}

func TestService_Totals_SumsAFleet(t *testing.T) {
	w := newWorld(t)
	first, second, outside := w.sandbox(sol), w.sandbox(2*sol), w.sandbox(sol)
	shared := w.give(first, localnet.MintOptions{Decimals: 2}, 10)
	for _, b := range []box{second, outside} {
		_, err := w.chain.MintTo(shared, b.wallet, 5)
		require.NoError(t, err)
	}
	own := w.give(second, localnet.MintOptions{Token2022: true}, 7)
	service := w.service(neverAged)
	w.read(service, outside)

	sum, err := service.Totals(t.Context(), []uuid.UUID{first.id, second.id})
	require.NoError(t, err)
	require.NotZero(t, sum.OldestSlot)
	require.Equal(t, &sandbox.FleetHoldings{Sandboxes: 2, OldestSlot: sum.OldestSlot, Sol: 3 * sol, Tokens: []sandbox.FleetToken{
		{Mint: shared.String(), Amount: 15, Decimals: 2, Sandboxes: 2}, {Mint: own.String(), Amount: 7, Sandboxes: 1},
	}}, sum)

	none, err := service.Totals(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, &sandbox.FleetHoldings{Tokens: []sandbox.FleetToken{}}, none)
}

func TestService_Totals_CostIsBounded(t *testing.T) {
	w := newWorld(t)
	ids := w.fleet(108)
	sum, err := w.service(neverAged).Totals(t.Context(), ids)
	require.NoError(t, err)
	require.Equal(t, []int{108, 100}, []int{sum.Sandboxes, sum.Unread})
	require.EqualValues(t, 108*sol, sum.Sol)
	require.Equal(t, 8*3+1, w.reads())
}

func TestService_Balances_ChangesOnlyThinnedAndDropped(t *testing.T) {
	w := newWorld(t)
	b, service := w.sandbox(sol), w.service(alwaysAged)
	series := func(since time.Time) (balances []sandbox.Amount) {
		points, err := service.Balances(t.Context(), b.id, since)
		require.NoError(t, err)
		for _, point := range points {
			require.False(t, point.At.Before(since.Truncate(time.Microsecond)))
			balances = append(balances, point.Sol)
		}
		return balances
	}
	w.read(service, b)
	w.read(service, b)
	w.fund(b, sol)
	w.read(service, b)
	require.Equal(t, []sandbox.Amount{sol, 2 * sol}, series(time.Time{}))
	require.Equal(t, []sandbox.Amount{2 * sol}, series(time.Now()), "the balance in force opens the series")

	w.exec(`INSERT INTO balance_points SELECT $1, now() - n * interval '1 hour' - interval '30 minutes', 1, n, '{}' FROM generate_series(1, 3000) n`, b.id)
	thinned := series(time.Time{})
	require.Len(t, thinned, 500)
	require.EqualValues(t, 2*sol, thinned[499])

	w.run(w.service(holdings.Config{Retention: 3 * time.Hour}))
	testenv.Eventually(t, "old points are dropped", func() bool { return len(series(time.Time{})) < 500 })
	require.Equal(t, []sandbox.Amount{3, 2, 1, sol, 2 * sol}, series(time.Time{}))
}
