package indexer_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/base/baseline"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer"
	"paddock/internal/testkit/forwarder"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/jobs"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const (
	sol            = teststack.SOL
	forwarderRules = `{"version": 3, "programs": [{"name": "Forwarder"}], "transferAllowlist": []}`
)

// rig is a stack whose worker knows the Forwarder program, and which has no indexer until a test starts one.
type rig struct {
	*teststack.Stack
	t *testing.T
}

func newRig(t *testing.T) *rig {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, forwarder.Register(dir))
	r := &rig{Stack: teststack.Start(t, teststack.Options{ProgramsDir: dir, Indexers: teststack.None}), t: t}
	require.NoError(t, r.Chain.AddProgram(forwarder.ID, forwarder.Build(t)))
	return r
}

func (r *rig) index(deps jobs.Deps, config indexer.Config) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- indexer.New(deps, config).Run(ctx) }()
	r.t.Cleanup(func() {
		cancel()
		assert.NoError(r.t, <-stopped)
	})
}

func (r *rig) exec(sql string, args ...any) {
	r.t.Helper()
	conn, err := pgx.Connect(r.t.Context(), r.DatabaseURL)
	require.NoError(r.t, err)
	defer conn.Close(r.t.Context())
	_, err = conn.Exec(r.t.Context(), sql, args...)
	require.NoError(r.t, err)
}

func (r *rig) counter(name string) float64 {
	families, err := r.Metrics.Gatherer().Gather()
	require.NoError(r.t, err)
	for _, family := range families {
		if family.GetName() == "paddock_"+name {
			return family.GetMetric()[0].GetCounter().GetValue()
		}
	}
	r.t.Fatalf("no metric %s", name)
	return 0
}

// action is one that is on chain, with its sandbox.
type action struct {
	*teststack.Sandbox
	id string
}

// send has the agent run an action, and returns once it is on chain.
func (r *rig) send(box *teststack.Sandbox, request string) action {
	r.t.Helper()
	before := r.Chain.Balance(box.Wallet)
	record, err := box.ActJSON(teststack.Context(r.t), []byte(request), client.ActOptions{Wait: 1})
	require.NoError(r.t, err)
	testenv.Eventually(r.t, "the action to land", func() bool { return r.Chain.Balance(box.Wallet) != before })
	return action{box, record.ID}
}

// forward lands a call of the Forwarder in a new sandbox. Unless payee is nil, the program pays it 1 SOL on chain,
// which it did not do in the trial.
func (r *rig) forward(payee func(*teststack.Sandbox) solana.PublicKey) action {
	r.t.Helper()
	box := r.NewSandbox(r.t, forwarderRules, 10*sol)
	run := forwarder.Run{User: box.Wallet, Vault: solana.NewWallet().PublicKey()}
	if payee != nil {
		run.OnlyIf = solana.NewWallet().PublicKey()
		run.Calls = append(run.Calls, forwarder.Baseline(baseline.System, "transfer", []solana.PublicKey{box.Wallet, payee(box)}, sol))
		defer r.Chain.Before("sendTransaction", func(call *localnet.Call) *localnet.Reply {
			// An earlier action may be sent again before this one's trial.
			if call.Names(box.Wallet) {
				assert.NoError(r.t, r.Chain.SetAccount(run.OnlyIf, &localnet.Account{Lamports: sol}))
			}
			return nil
		})()
	}
	request, err := json.Marshal(map[string]any{"action": "invoke", "args": map[string]any{"instructions": []any{run.Request()}}})
	require.NoError(r.t, err)
	return r.send(box, string(request))
}

func stranger(*teststack.Sandbox) solana.PublicKey  { return solana.NewWallet().PublicKey() }
func owner(box *teststack.Sandbox) solana.PublicKey { return box.Owner.Address }

func (r *rig) record(a action, ready func(*sandbox.Record) bool) (record *sandbox.Record) {
	r.t.Helper()
	testenv.Eventually(r.t, "the record", func() bool {
		var err error
		record, err = a.Owned.Action(r.t.Context(), a.id, 0, false)
		require.NoError(r.t, err)
		return ready(record)
	})
	return record
}

// requireJudged waits for a landing to be read. An empty code means no violation and no pause.
func (r *rig) requireJudged(a action, code sandbox.Code) {
	r.t.Helper()
	record := r.record(a, func(record *sandbox.Record) bool { return record.Done() })
	require.Equal(r.t, sandbox.StatusLanded, record.Status, record.Error)
	if code == "" {
		require.Nil(r.t, record.Violation)
	} else {
		require.NotNil(r.t, record.Violation)
		require.Equal(r.t, code, record.Violation.Code, record.Violation.Message)
	}
	detail, err := a.Status(r.t.Context())
	require.NoError(r.t, err)
	require.Equal(r.t, code != "", detail.Status == sandbox.StatePaused)
}
