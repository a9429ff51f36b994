package e2e

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

// indexerJob runs a subcommand of the indexer on a stack, while its chain runs fast, and gives the summary.
func indexerJob(t *testing.T, stack *dev.Stack, args ...string) (summary backfill.Summary) {
	t.Helper()
	command := exec.CommandContext(teststack.Context(t), filepath.Join(teststack.Binaries(t), "indexer"), append(args, "--json", "--rps", "0")...)
	command.Env = append(os.Environ(), "A4_DATABASE_URL="+stack.DatabaseURL, "A4_REDIS_URL="+stack.RedisURL, "A4_RPC_URL="+stack.RPCURL, "A4_SANDBOX=ignored")
	defer stack.Chain.After("getEpochInfo", func(*localnet.Call) *localnet.Reply {
		_ = stack.Chain.AdvanceSlots(80)
		return nil
	})()
	command.Stderr = t.Output()
	output, err := command.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(output, &summary))
	return summary
}

// The steps are those of docs/recovery.md.
func TestRestore_FromABackupThatIsBehindTheChain(t *testing.T) {
	t.Parallel()
	stack := teststack.Processes(t, dev.Config{NoDemo: true})
	ctx, owner := teststack.Context(t), teststack.NewOwnerOn(t, stack)
	const rules = `{"version":3,"programs":[],"transferAllowlist":[],"limits":{"window":{"lamports":"3500000000","windowSeconds":86400}}}`
	box, pay := owner.NewSandbox(t, rules, 10*teststack.SOL), teststack.Transfer(owner.Address, teststack.SOL)
	postgres := func(tool string, args ...string) {
		output, err := exec.CommandContext(ctx, stack.Postgres.Tool(tool), append(args, "--dbname", stack.DatabaseURL)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	queue := func(action string) string {
		record, err := box.ActJSON(ctx, []byte(action), client.ActOptions{Wait: client.NoWait})
		require.NoError(t, err)
		return record.ID
	}

	box.Land(t, pay)
	require.NoError(t, stack.Workers[0].Stop())
	landsLater, neverRuns := queue(pay), queue(teststack.Transfer(owner.Address, 4*teststack.SOL))
	backup := filepath.Join(t.TempDir(), "paddock.dump")
	postgres("pg_dump", "--format=custom", "--file", backup)

	require.NoError(t, stack.Workers[0].Start(ctx))
	_, err := box.Action(ctx, landsLater, testenv.Patience, false)
	require.NoError(t, err)
	unknownToBackup := box.Land(t, pay)
	newer := owner.NewSandbox(t, rules, 2*teststack.SOL)
	newer.Land(t, pay)
	balance := stack.Chain.Balance(box.Wallet)
	before, err := owner.Verify(ctx, owner.Address.String(), sandbox.AuditPin{})
	require.NoError(t, err)
	require.Empty(t, before.Findings)

	forEachService(t, stack, (*dev.Service).Stop)
	postgres("pg_restore", backup, "--clean", "--single-transaction")
	require.NoError(t, stack.Chain.Finalize())
	indexerJob(t, stack, "backfill", "--import")
	require.Equal(t, 2, indexerJob(t, stack, "restore").Changed)
	require.Zero(t, indexerJob(t, stack, "restore").Changed)
	forEachService(t, stack, func(s *dev.Service) error { return s.Start(context.WithoutCancel(ctx)) })

	box.Refused(t, pay, sandbox.CodePaused)
	for id, want := range map[string]sandbox.Status{landsLater: sandbox.StatusLanded, unknownToBackup.ID: sandbox.StatusLanded, neverRuns: sandbox.StatusRejected} {
		record, err := box.Action(ctx, id, 0, false)
		require.NoError(t, err)
		require.Equal(t, want, record.Status)
		require.Equal(t, sandbox.ActionInvoke, record.Action)
	}
	_, err = owner.Resume(ctx, sandbox.Selection{All: true})
	require.NoError(t, err)
	require.EqualValues(t, 500_000_000-3*5000, *box.Refused(t, pay, sandbox.CodeLimitWindow).Remaining)
	require.Equal(t, balance, stack.Chain.Balance(box.Wallet))

	_, err = owner.CreateSandbox(ctx, sandbox.Spec{Name: newer.Name})
	require.NoError(t, err)
	again, err := owner.Sandbox(newer.Name).WaitProvisioned(ctx)
	require.NoError(t, err)
	require.Equal(t, newer.Wallet.String(), again.WalletAddress)
	require.Equal(t, 1, indexerJob(t, stack, "restore", "--sandbox", again.ID).Changed)
	box.Land(t, teststack.Transfer(owner.Address, 1))

	after, err := owner.Verify(ctx, owner.Address.String(), before.Pin)
	require.NoError(t, err)
	require.Len(t, after.Findings, 1, "only the part of the log that the backup lacks")
	require.Contains(t, after.Findings[0].Detail, "a backup was restored")
}

func forEachService(t *testing.T, stack *dev.Stack, do func(*dev.Service) error) {
	t.Helper()
	for _, service := range stack.Services() {
		require.NoError(t, do(service))
	}
}
