package cli_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestOwner_VerifyAndReconcile_ExitOneAndNameAnEditedRecord(t *testing.T) {
	t.Parallel()
	stack, ctx := sharedStack(t), t.Context()
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	sh, id := ownerShell(t, stack, box.Owner).with("HOME", t.TempDir()), box.Land(t, teststack.Withdraw(1000)).ID
	require.NoError(t, stack.Chain.Finalize())
	testenv.Eventually(t, "the landing to be final", func() bool { return asJSON[sandbox.Record](sh, 0, "sandbox action "+id+" --sandbox "+box.ID).Finalized })
	_, err := (&backfill.Backfill{Store: stack.Store, Node: stack.RPC, Registry: stack.Registry, Scope: backfill.Scope{Sandbox: box.ID, Key: box.ID}}).Import(ctx)
	require.NoError(t, err)

	assert.Contains(t, sh.ok("owner verify"), "No checkpoint was pinned")
	assert.NotContains(t, sh.ok("owner verify"), "No checkpoint was pinned")
	assert.Contains(t, sh.ok("owner reconcile"), "Compared 2 records of 1 sandbox with the chain: all agree.")
	assert.Contains(t, sh.fails(2, "owner verify --key another"), "is not the key")
	assert.Contains(t, sh.fails(1, "owner verify --pin owner.json"), "is not a pin")

	conn, err := pgx.Connect(ctx, stack.DatabaseURL)
	require.NoError(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, `UPDATE history SET network_fee = 1 WHERE id = $1`, id)
	require.NoError(t, err)
	_, err = conn.Exec(ctx, `UPDATE sandboxes SET archived_at = now(), paused = true WHERE id = $1`, box.ID)
	require.NoError(t, err)
	verified, _ := sh.exits(1, "owner verify")
	assert.Contains(t, verified, "edited  record "+id)
	reconciled, _ := sh.exits(1, "owner reconcile")
	assert.Contains(t, reconciled, "differs  record "+id)
	assert.Contains(t, reconciled, "networkFeeLamports: recorded 1, on chain 5000")

	sh.ok("owner verify --accept")
	assert.Empty(t, asJSON[sandbox.Verification](sh, 0, "owner verify").Findings)
}
