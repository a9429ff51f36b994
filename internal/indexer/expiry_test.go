package indexer_test

import (
	"context"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

const pastExpiry = 160

func hasStatus(status sandbox.Status) func(*sandbox.Record) bool {
	return func(record *sandbox.Record) bool { return record.Status == status }
}

func (r *rig) count(table string) (rows int) {
	conn, err := pgx.Connect(r.t.Context(), r.DatabaseURL)
	require.NoError(r.t, err)
	defer conn.Close(r.t.Context())
	require.NoError(r.t, conn.QueryRow(r.t.Context(), `SELECT count(*) FROM `+table).Scan(&rows))
	return rows
}

func TestIndexer_Expire_NotWhileALandingIsHiddenThoughADepositMakesItGood(t *testing.T) {
	t.Parallel()
	r := &rig{Stack: teststack.Start(t, teststack.Options{Indexers: teststack.None}), t: t}
	box := r.NewSandbox(t, teststack.BaselineRules, 2*sol)
	r.Chain.SetFaults(localnet.Faults{NullStatuses: true, NullTransactions: true})
	reveal := r.Chain.Before("getSignaturesForAddress", func(call *localnet.Call) *localnet.Reply {
		if string(call.Params[0]) == `"`+box.Wallet.String()+`"` {
			return localnet.Result("[]")
		}
		return nil
	})
	hidden := r.send(box, teststack.Withdraw(sol/2))
	r.index(r.Deps, indexer.Config{})
	testenv.Eventually(t, "the lower balance to be noted", func() bool { return r.count("flight_balances") > 0 })
	_, err := r.Chain.Airdrop(box.Wallet, 2*sol-r.Chain.Balance(box.Wallet))
	require.NoError(t, err)
	require.NoError(t, r.Chain.AdvanceSlots(pastExpiry))
	r.Chain.ResetCalls()
	testenv.Eventually(t, "three more searches", func() bool {
		return r.Chain.Calls()["getFirstAvailableBlock"] >= 3 || r.count("in_flight") == 0
	})
	require.Equal(t, sandbox.StatusSent, r.record(hidden, func(*sandbox.Record) bool { return true }).Status)

	reveal()
	r.Chain.SetFaults(localnet.Faults{})
	r.requireJudged(hidden, "")
}

func TestIndexer_Expire_DespiteDepositsAndOtherActions(t *testing.T) {
	t.Parallel()
	r := &rig{Stack: teststack.Start(t, teststack.Options{}), t: t}
	box := r.NewSandbox(t, teststack.BaselineRules, 2*sol)
	first := make(chan solana.Signature, 1)
	remove := r.Chain.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
		select {
		case first <- call.Signature():
		default:
		}
		return localnet.Accept(localnet.Drop)
	})
	dropped, err := box.ActJSON(teststack.Context(t), []byte(teststack.Withdraw(sol/2)), client.ActOptions{Wait: 1})
	require.NoError(t, err)
	lost := <-first
	r.Chain.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
		if call.Signature() == lost {
			return localnet.Accept(localnet.Drop)
		}
		return nil
	})
	remove()
	for dust := range uint64(30) {
		_, err := r.Chain.Airdrop(box.Wallet, dust+1)
		require.NoError(t, err)
	}
	box.Land(t, teststack.Withdraw(sol/2))
	require.NoError(t, r.Chain.AdvanceSlots(pastExpiry))
	r.record(action{box, dropped.ID}, hasStatus(sandbox.StatusExpired))
}

func TestBackfill_FalseExpiry_IsCorrectedJudgedChargedAndAnnouncedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	watched, hostile := r.send(r.NewSandbox(t, teststack.BaselineRules, 2*sol), teststack.Withdraw(sol/2)), r.forward(stranger)
	r.Chain.SetFinality(0)
	require.NoError(t, r.Chain.Finalize())
	flights, err := r.Store.DueFlights(t.Context(), uuid.Nil, 10, 0)
	require.NoError(t, err)
	expired, err := r.Store.Expire(t.Context(), flights)
	require.NoError(t, err)
	require.Len(t, expired, 2)
	_, err = hostile.Owner.CreateWebhook(t.Context(), sandbox.WebhookSpec{URL: r.APIURL, Events: []string{"action.completed"}})
	require.NoError(t, err)
	r.exec(`UPDATE webhooks SET created_at = now() - interval '1 hour'`)

	job := &backfill.Backfill{Store: r.Store, Node: r.RPC, Registry: r.Registry, Cluster: r.Cluster, Scope: backfill.Scope{Sandbox: hostile.ID}}
	for range 2 {
		_, err = job.Import(t.Context())
		require.NoError(t, err)
	}
	r.requireJudged(hostile, sandbox.CodeDestinationNotAllowed)
	window := sandbox.Window{Meter: sandbox.MeterOutflow, Seconds: 86400}
	usage, err := r.Store.Usage(t.Context(), uuid.MustParse(hostile.ID), []sandbox.Window{window}, nil)
	require.NoError(t, err)
	require.EqualValues(t, 10*sol-r.Chain.Balance(hostile.Wallet), usage.Settled[window.Meter])
	require.Equal(t, 1, r.count(`webhook_deliveries WHERE action_id = '`+hostile.id+`'`))

	// The node hid the landing from an earlier scan, too.
	r.exec(`UPDATE watched_addresses SET scanned_slot = $1, scan_at = now()`, r.Chain.Slot())
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- backfill.NewWatcher(r.Deps, 100).Run(ctx) }()
	r.exec(`UPDATE watched_addresses SET changed = true`)
	require.True(t, r.record(watched, hasStatus(sandbox.StatusLanded)).Finalized)
	stop()
	require.NoError(t, <-stopped)

	r.index(r.Deps, indexer.Config{})
	testenv.Eventually(t, "the alert's counter", func() bool { return r.counter("false_expiries_total") == 2 })
}
