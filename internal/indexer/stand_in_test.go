package indexer_test

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const withdrawAll = `{"action": "withdraw", "args": {"lamports": "all"}}`

func TestIndexer_StandIn_OwnersGetOutWithNoIndexer(t *testing.T) {
	t.Parallel()
	r := &rig{Stack: teststack.Start(t, teststack.Options{Indexers: teststack.None}), t: t}
	newBox := func() action {
		return r.send(r.NewSandbox(t, teststack.BaselineRules, 2*sol), teststack.Withdraw(sol/2))
	}
	withdrawn, swept, bystander := newBox(), newBox(), newBox()

	record, err := withdrawn.Owned.ActJSON(teststack.Context(t), []byte(withdrawAll), client.ActOptions{})
	require.NoError(t, err)
	require.Equal(t, sandbox.StatusLanded, record.Status)
	require.Zero(t, r.Chain.Balance(withdrawn.Wallet))

	sweep, err := swept.Owned.Sweep(teststack.Context(t), client.ActOptions{})
	require.NoError(t, err)
	require.True(t, sweep.Done)
	require.Zero(t, r.Chain.Balance(swept.Wallet))

	record, err = bystander.Action(t.Context(), bystander.id, 0, false)
	require.NoError(t, err)
	require.Equal(t, sandbox.StatusSent, record.Status, "other sandboxes are left to the indexer")
}

func TestIndexer_StandIn_HasNothingToFollowWhileAnIndexerWorks(t *testing.T) {
	t.Parallel()
	r := &rig{Stack: teststack.Start(t, teststack.Options{Indexers: teststack.None}), t: t}
	box := r.NewSandbox(t, teststack.BaselineRules, sol)
	r.Chain.SetFaults(localnet.Faults{Sends: localnet.Hold})
	_, err := box.Owned.ActJSON(teststack.Context(t), []byte(withdrawAll), client.ActOptions{Wait: 1})
	require.NoError(t, err)
	testenv.Eventually(t, "the withdrawal to be sent", func() bool { return len(r.Chain.Waiting()) > 0 })

	heldUp := func() int {
		r.exec(`UPDATE in_flight SET signed_at = now() - interval '2 hours', check_at = now()`)
		flights, err := r.Store.FlightsHoldingUpOwners(t.Context(), time.Hour, 10)
		require.NoError(t, err)
		return len(flights)
	}
	r.exec(`UPDATE indexer_heartbeat SET passed_at = now() - interval '2 hours'`)
	testenv.Eventually(t, "the withdrawal to be held up", func() bool { return heldUp() == 1 })
	r.index(r.Deps, indexer.Config{})
	testenv.Eventually(t, "the indexer's heartbeat", r.heartbeatIsFresh)
	require.Zero(t, heldUp())
}

func (r *rig) heartbeatIsFresh() (fresh bool) {
	conn, err := pgx.Connect(r.t.Context(), r.DatabaseURL)
	require.NoError(r.t, err)
	defer conn.Close(r.t.Context())
	require.NoError(r.t, conn.QueryRow(r.t.Context(), `SELECT passed_at > now() - interval '1 minute' FROM indexer_heartbeat`).Scan(&fresh))
	return fresh
}
