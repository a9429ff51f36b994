package audit

import (
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/database"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestMain(m *testing.M) { testenv.Main(m) }

var sharedStack = teststack.Shared(teststack.Options{})

// rig is an owner's one sandbox, with a deposit of SOL and of a token, two payments and a refusal on record.
type rig struct {
	*teststack.Sandbox
	t        *testing.T
	stack    *teststack.Stack
	backfill *backfill.Backfill

	mint          solana.PublicKey
	first, second *sandbox.Record
	refusalID     string
}

func newRig(t *testing.T, stack *teststack.Stack) *rig {
	t.Helper()
	r := &rig{t: t, stack: stack, Sandbox: stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)}
	r.backfill = &backfill.Backfill{
		Store: stack.Store, Node: stack.RPC, Registry: stack.Registry, Cluster: stack.Cluster, Scope: backfill.Scope{Sandbox: r.ID, Key: r.ID},
	}
	r.mint = must(stack.Chain.CreateMint(localnet.MintOptions{Decimals: 6}))(t)
	must(stack.Chain.MintTo(r.mint, r.Wallet, 700))(t)
	r.first, r.second = r.Land(t, teststack.Transfer(r.Owner.Address, 1000)), r.Land(t, teststack.Withdraw(2000))
	r.refusalID = r.Refused(t, teststack.Transfer(solana.NewWallet().PublicKey(), teststack.SOL/2), sandbox.CodeDestinationNotAllowed).ActionID
	r.settle()
	return r
}

// settle waits until every landing is final, and records the deposits.
func (r *rig) settle() {
	r.t.Helper()
	require.NoError(r.t, r.stack.Chain.Finalize())
	r.await("the landings to be final", `NOT EXISTS (SELECT FROM in_flight WHERE sandbox_id = $1)`, r.ID)
	must(r.backfill.Import(r.t.Context()))(r.t)
}

func (r *rig) await(what, condition string, args ...any) {
	r.t.Helper()
	testenv.Eventually(r.t, what, func() (holds bool) {
		require.NoError(r.t, database.Of(r.stack.Store).QueryRow(r.t.Context(), "SELECT "+condition, args...).Scan(&holds))
		return holds
	})
}

// tamper writes as someone with the database's password would.
func (r *rig) tamper(sql string, args ...any) {
	r.t.Helper()
	conn := must(pgx.Connect(r.t.Context(), r.stack.DatabaseURL))(r.t)
	defer conn.Close(r.t.Context())
	changed := must(conn.Exec(r.t.Context(), sql, append([]any{pgx.QueryExecModeSimpleProtocol}, args...)...))(r.t)
	require.NotZero(r.t, changed.RowsAffected(), sql)
}

// swapAmounts gives the first payment the amounts of the second.
func (r *rig) swapAmounts() {
	r.tamper(`UPDATE history SET effects = (SELECT effects FROM history WHERE id = $2) WHERE id = $1`, r.first.ID, r.second.ID)
}

// named gives each finding as its kind and what it is about.
func named(findings []sandbox.Finding) (names []string) {
	for _, found := range findings {
		name := found.Kind
		if id := found.RecordID + found.OperationID; id != "" {
			name += " " + id
		} else if found.Signature != "" {
			name += " " + found.Signature
		}
		names = append(names, name)
	}
	return names
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}
