package backfill_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestWatcher_Step_AsksNothingAboutAnArchivedSandbox(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, teststack.Start(t, teststack.Options{}), teststack.BaselineRules), teststack.Context(t)
	deps := r.stack.Deps
	deps.RPC = r.Node
	// watch lets a day pass, and counts the calls of a new watcher that does all that is then due.
	watch := func() (calls int) {
		r.history()
		r.exec(`UPDATE watched_addresses SET scan_at = scan_at - $1::interval`, 24*time.Hour)
		r.endpoint.ResetCalls()
		watcher := backfill.NewWatcher(deps, backfill.DefaultDepositRate)
		watcher.LiftBudget()
		for range 10 {
			_, err := watcher.Step(ctx)
			require.NoError(t, err)
		}
		for _, count := range r.endpoint.Calls() {
			calls += count
		}
		return calls
	}
	deposits := func() (count int) {
		for _, record := range r.history() {
			if record.Action == sandbox.ActionExternal {
				count++
			}
		}
		return count
	}

	_, err := r.box.Owned.Sweep(ctx, client.ActOptions{})
	require.NoError(t, err)
	_, err = r.box.Owned.Archive(ctx, false)
	require.NoError(t, err)
	require.Positive(t, watch(), "one last scan makes its history whole")
	require.Equal(t, 1, deposits())

	_, err = r.stack.Chain.Airdrop(r.box.Wallet, teststack.SOL)
	require.NoError(t, err)
	require.Zero(t, watch())

	_, err = r.box.Owned.Unarchive(ctx)
	require.NoError(t, err)
	watch()
	require.Equal(t, 2, deposits())
}
