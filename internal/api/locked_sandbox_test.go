package api_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestActions_ALockedSandboxHoldsUpOnlyItself(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), teststack.Context(t)
	locked, other := stack.NewSandbox(t, baseline, sol), stack.NewSandbox(t, baseline, sol)
	session, err := pgx.Connect(ctx, stack.DatabaseURL)
	require.NoError(t, err)
	defer session.Close(ctx)
	lock, err := session.Begin(ctx)
	require.NoError(t, err)
	_, err = lock.Exec(ctx, `SELECT FROM sandboxes WHERE id = $1 FOR NO KEY UPDATE`, locked.ID)
	require.NoError(t, err)

	accepted := send(t, "POST", stack.APIURL+"/v1/sandboxes/"+locked.ID+"/actions?wait=0", locked.AgentKey, teststack.Transfer(locked.Owner.Address, 1000))
	id := decoded[sandbox.Record](t, accepted, 202).ID
	testenv.Eventually(t, "a second attempt", func() (again bool) {
		require.NoError(t, lock.QueryRow(ctx, `SELECT attempt > 0 FROM actions WHERE id = $1 AND status = 'queued'`, id).Scan(&again))
		return again
	})
	other.Land(t, teststack.Transfer(other.Owner.Address, 1000))

	require.NoError(t, lock.Rollback(ctx))
	testenv.Eventually(t, "the action to land once the lock is gone", func() bool {
		return must(locked.Owned.Action(ctx, id, 0, false))(t).Status == sandbox.StatusLanded
	})
}
