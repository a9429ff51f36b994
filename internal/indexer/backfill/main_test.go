package backfill_test

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/gagliardetto/solana-go/programs/system"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/chain/rpc"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var sharedStack = teststack.Shared(teststack.Options{Pump: true})

// rig is one sandbox on the shared stack, and a backfill of it alone through an endpoint of its own.
type rig struct {
	*backfill.Backfill
	t        testing.TB
	stack    *teststack.Stack
	box      *teststack.Sandbox
	endpoint *localnet.Endpoint
}

func newRig(t testing.TB, stack *teststack.Stack, rules string) *rig {
	t.Helper()
	r := &rig{t: t, stack: stack, box: stack.NewSandbox(t, rules, 10*teststack.SOL)}
	var err error
	r.endpoint, err = stack.Chain.NewEndpoint()
	require.NoError(t, err)
	node, err := rpc.New(rpc.Config{URLs: []string{r.endpoint.URL()}})
	require.NoError(t, err)
	t.Cleanup(node.Close)
	r.Backfill = &backfill.Backfill{Store: stack.Store, Node: node, Registry: stack.Registry, Cluster: stack.Cluster, Scope: backfill.Scope{Sandbox: r.box.ID, Key: r.box.ID}}
	return r
}

func (r *rig) exec(sql string, args ...any) {
	r.t.Helper()
	conn, err := pgx.Connect(r.t.Context(), r.stack.DatabaseURL)
	require.NoError(r.t, err)
	defer conn.Close(r.t.Context())
	_, err = conn.Exec(r.t.Context(), sql, args...)
	require.NoError(r.t, err)
}

// history is the sandbox's records, newest first, once all its landings are final.
func (r *rig) history() (records []sandbox.Record) {
	r.t.Helper()
	require.NoError(r.t, r.stack.Chain.Finalize())
	testenv.Eventually(r.t, "every landing to be finalized", func() bool {
		records = nil
		for record, err := range r.box.Owned.History(r.t.Context(), sandbox.HistoryQuery{Limit: 100}) {
			require.NoError(r.t, err)
			if record.Status == sandbox.StatusLanded && !record.Finalized && record.Source == "" {
				return false
			}
			records = append(records, record)
		}
		return true
	})
	return records
}

func (r *rig) spent() sandbox.Amount {
	r.t.Helper()
	window := sandbox.Window{Meter: sandbox.MeterOutflow, Seconds: 86400}
	usage, err := r.Store.Usage(r.t.Context(), uuid.MustParse(r.box.ID), []sandbox.Window{window}, nil)
	require.NoError(r.t, err)
	return usage.Settled[window.Meter]
}

// deposit pays the wallet from the faucet count times, each a different amount.
func (r *rig) deposit(count int) {
	r.t.Helper()
	for i := range count {
		_, err := r.stack.Chain.Send([]solana.Instruction{system.NewTransferInstruction(uint64(i+1), r.stack.Chain.Faucet(), r.box.Wallet).Build()})
		require.NoError(r.t, err)
	}
	require.NoError(r.t, r.stack.Chain.Finalize())
}

// must gives a job's counts of changed, missing and failed.
func (r *rig) must(summary *backfill.Summary, err error) [3]int {
	r.t.Helper()
	require.NoError(r.t, err)
	return [3]int{summary.Changed, summary.Missing, summary.Failed}
}

func effectsOf(records []sandbox.Record) map[string]sandbox.Effects {
	effects := map[string]sandbox.Effects{}
	for _, record := range records {
		if record.Signature != "" {
			effects[record.Signature] = record.Effects
		}
	}
	return effects
}
