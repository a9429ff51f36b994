package backfill_test

import (
	"bytes"
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/token"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/chain/rpc"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// depositTokens opens the wallet's account of a new mint, then pays into it with a transaction that does not name the wallet.
func (r *rig) depositTokens(between func()) (mint solana.PublicKey) {
	r.t.Helper()
	mint, err := r.stack.Chain.CreateMint(localnet.MintOptions{})
	require.NoError(r.t, err)
	account, err := r.stack.Chain.MintTo(mint, r.box.Wallet, 5)
	require.NoError(r.t, err)
	between()
	_, err = r.stack.Chain.Send([]solana.Instruction{token.NewMintToInstruction(7, mint, account, r.stack.Chain.Faucet(), nil).Build()})
	require.NoError(r.t, err)
	return mint
}

func TestBackfill_Import_FindsDepositsToTheWalletAndItsTokenAccounts(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t), teststack.BaselineRules)
	r.box.Land(t, teststack.Withdraw(teststack.SOL))
	mint := r.depositTokens(func() {})
	own, spent := r.history(), r.spent()

	r.DryRun = true
	require.Equal(t, [3]int{3, 0, 0}, r.must(r.Import(t.Context())))
	require.Equal(t, own, r.history())

	r.DryRun = false
	require.Equal(t, [3]int{3, 0, 0}, r.must(r.Import(t.Context())))
	var lamports, tokens sandbox.Amount
	for _, record := range r.history() {
		if record.Action == sandbox.ActionExternal {
			lamports += record.SolDelta.Magnitude
		}
	}
	for record, err := range r.box.History(t.Context(), sandbox.HistoryQuery{Mint: mint.String()}) {
		require.NoError(t, err)
		tokens += record.TokenDeltas[0].Delta.Magnitude
	}
	require.EqualValues(t, 10*teststack.SOL, lamports)
	require.EqualValues(t, 12, tokens)
	require.Equal(t, spent, r.spent())
	require.Equal(t, [3]int{}, r.must(r.Import(t.Context())))
}

func TestBackfill_Import_PagesPastAnUnknownCursorAndResumes(t *testing.T) {
	t.Parallel()
	r := newRig(t, teststack.Start(t, teststack.Options{}), teststack.BaselineRules)
	const deposits = rpc.MaxSignatures + 20
	r.deposit(deposits - 1)
	withCursor := func(reply func() *localnet.Reply) localnet.Hook {
		return func(call *localnet.Call) *localnet.Reply {
			if bytes.Contains(call.Params[1], []byte("before")) {
				return reply()
			}
			return nil
		}
	}

	for name, lost := range map[string]*localnet.Reply{"new node": localnet.Error(-32020, "not found"), "old node": localnet.Result("[]")} {
		var lookups atomic.Int32
		removeLoss := r.endpoint.Before("getSignaturesForAddress", withCursor(func() *localnet.Reply {
			if lookups.Add(1) > 1 {
				return nil
			}
			return lost
		}))
		removeStatus := r.endpoint.Before("getSignatureStatuses", localnet.Always(localnet.Result(`{"context":{"slot":1},"value":[null]}`)))
		r.DryRun = true
		require.Equal(t, [3]int{deposits, 0, 0}, r.must(r.Import(t.Context())), name)
		removeLoss()
		removeStatus()
	}

	ctx, kill := context.WithCancel(t.Context())
	var fetched atomic.Int32
	remove := r.endpoint.Before("getTransaction", func(*localnet.Call) *localnet.Reply {
		if fetched.Add(1) == deposits-10 {
			kill()
		}
		return nil
	})
	r.DryRun = false
	_, err := r.Import(ctx)
	require.ErrorIs(t, err, context.Canceled)
	remove()
	r.must(r.Import(t.Context()))
	require.Len(t, effectsOf(r.history()), deposits)
}

func TestWatcher_Run_RecordsNewDeposits(t *testing.T) {
	t.Parallel()
	r := newRig(t, teststack.Start(t, teststack.Options{}), teststack.BaselineRules)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- backfill.NewWatcher(r.stack.Deps, 20).Run(ctx) }()
	awaitRecords := func(count int) {
		testenv.Eventually(t, "the deposits to be recorded", func() bool { return len(r.history()) == count })
	}

	awaitRecords(1)
	r.depositTokens(func() {
		r.deposit(1)
		awaitRecords(3)
	})
	awaitRecords(4)
	stop()
	require.NoError(t, <-done)
	require.Zero(t, r.spent())
}

func TestBackfill_Import_ChartsADepositWhenItLanded(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t), teststack.BaselineRules)
	r.exec(`DELETE FROM balance_points WHERE sandbox_id = $1`, r.box.ID)
	r.depositTokens(func() { r.deposit(1) })
	require.NoError(t, r.stack.Chain.Finalize())
	r.must(r.Import(t.Context()))
	held, err := r.box.Holdings(t.Context(), false)
	require.NoError(t, err)

	points, err := r.Store.BalancePoints(t.Context(), uuid.MustParse(r.box.ID), time.Time{}, 100)
	require.NoError(t, err)
	records := r.history()
	require.Equal(t, len(records), len(points), "the owner's first look adds no point: %v", points)
	for i, point := range points {
		record := records[slices.IndexFunc(records, func(record sandbox.Record) bool { return record.Slot == point.Slot })]
		require.WithinDuration(t, record.CreatedAt, point.At, time.Millisecond)
		require.True(t, i == 0 || point.Slot > points[i-1].Slot)
	}
	last := points[len(points)-1]
	require.Equal(t, held.Sol, last.Sol)
	require.Equal(t, map[string]sandbox.Amount{held.Tokens[0].Mint: held.Tokens[0].Amount}, last.Tokens)
}

func TestWatcher_Step_StopsAtItsBudget(t *testing.T) {
	t.Parallel()
	r := newRig(t, teststack.Start(t, teststack.Options{}), teststack.BaselineRules)
	r.deposit(3 * backfill.FetchesPerScan)
	deps := r.stack.Deps
	deps.RPC = r.Node
	watcher := backfill.NewWatcher(deps, 0.001)
	for range 10 {
		_, err := watcher.Step(t.Context())
		require.NoError(t, err)
	}
	require.Equal(t, backfill.FetchesPerScan, r.endpoint.Calls()["getTransaction"])
	require.Equal(t, 1, r.endpoint.Calls()["getSignaturesForAddress"])
}
