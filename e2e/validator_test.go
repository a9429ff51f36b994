//go:build validator

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/client"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/internal/testkit/validator"
	"paddock/sandbox"
)

// TestFetch fills the caches that the other tests need, before they lose the network.
func TestFetch(t *testing.T) {
	require.True(t, localnettest.Start(t, localnet.Config{Pump: true}).HasPump())
}

// onAgave starts services of the test's own on the validator.
func onAgave(t *testing.T, options teststack.Options) (*teststack.Stack, *teststack.Chain) {
	t.Helper()
	validator.Shared(t)
	stack := teststack.Start(t, options)
	return stack, stack.ChainFor(t)
}

func startAction(t *testing.T, box *teststack.Sandbox, action string) string {
	t.Helper()
	record, err := box.ActJSON(teststack.Context(t), []byte(action), client.ActOptions{Wait: client.NoWait})
	require.NoError(t, err)
	return record.ID
}

func awaitRecord(t *testing.T, box *teststack.Sandbox, id, what string, holds func(*sandbox.Record) bool) (record *sandbox.Record) {
	t.Helper()
	testenv.Eventually(t, "the action to be "+what, func() bool {
		var err error
		record, err = box.Action(t.Context(), id, 0, false)
		return err == nil && holds(record)
	})
	return record
}

func isSent(record *sandbox.Record) bool      { return record.Status == sandbox.StatusSent }
func isFinalized(record *sandbox.Record) bool { return record.Finalized }

func awaitFinalizedHeight(t *testing.T, more uint64) {
	t.Helper()
	height := func(commitment string) (height uint64) {
		witness{t, validator.URL}.ask(&height, "getBlockHeight", map[string]string{"commitment": commitment})
		return height
	}
	// Each step has its own patience, since a debug build on a busy machine is slow.
	for reached, want := height("finalized"), height("processed")+more; reached < want; reached = height("finalized") {
		testenv.Eventually(t, "the validator to finalize a block", func() bool { return height("finalized") > reached })
	}
}

func TestValidator_Story_EveryAmountMatchesTheChain(t *testing.T) {
	t.Parallel()
	mint, err := wayOutStack(t).ChainFor(t).CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	run := newTerminal(t).startDev("--rpc-url", validator.URL)
	run.DemoMint = mint.String()
	run.tellStory()
}

func TestValidator_LostSends_ExpireAndFreeTheBalance(t *testing.T) {
	t.Parallel()
	stack, chain := onAgave(t, teststack.Options{})
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	const most = teststack.SOL * 9 / 10
	stop := stack.Validator.LoseSends(box.Wallet)
	id := startAction(t, box, teststack.Withdraw(most))
	awaitRecord(t, box, id, "sent", isSent)
	_, err := chain.Airdrop(box.Wallet, 1)
	require.NoError(t, err, "dust must not prevent an expiry")

	awaitFinalizedHeight(t, 150)
	require.Equal(t, sandbox.StatusExpired, awaitRecord(t, box, id, "done", (*sandbox.Record).Done).Status)
	require.Equal(t, teststack.SOL+1, chain.Balance(box.Wallet))
	stop()
	box.Land(t, teststack.Withdraw(most))
	require.Equal(t, teststack.SOL+most, chain.Balance(box.Owner.Address))
}

// This test runs on its own, so that no other has to do without the validator.
func TestValidator_Restart_EachActionEndsTrulyAndOnce(t *testing.T) {
	stack, chain := onAgave(t, teststack.Options{})
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	const payment = teststack.SOL / 10
	before := awaitRecord(t, box, box.Land(t, teststack.Withdraw(payment)).ID, "finalized", isFinalized)
	// The validator starts again from its newest snapshot, and takes the first after 100 blocks.
	for validator.Ask(t.Context(), validator.URL, nil, "getHighestSnapshotSlot") != nil {
		awaitFinalizedHeight(t, 5)
	}
	deliver := stack.Validator.LoseSends(box.Wallet)
	inFlight := startAction(t, box, teststack.Withdraw(payment))
	awaitRecord(t, box, inFlight, "sent", isSent)

	stack.Validator.Kill()
	deliver()
	whileDown := startAction(t, box, teststack.Withdraw(payment))
	require.NoError(t, stack.Validator.Start(t.Context()))
	awaitFinalizedHeight(t, 1)

	// Either may run out of time, and the first may have the blockhash of a block that the restart lost.
	landed := []string{before.Signature}
	for _, id := range []string{inFlight, whileDown} {
		record, err := box.Action(t.Context(), id, 0, false)
		require.NoError(t, err)
		for steps := 0; !record.Done(); steps++ {
			require.Less(t, steps, 20, "the action is still %s", record.Status)
			awaitFinalizedHeight(t, 10)
			record, err = box.Action(t.Context(), id, 0, false)
			require.NoError(t, err)
		}
		t.Log(record.Status, record.Error)
		if record.Status == sandbox.StatusLanded {
			landed = append(landed, record.Signature)
		}
	}
	landed = append(landed, box.Land(t, teststack.Withdraw(payment)).Signature)
	onChain := witness{t, validator.URL}.signatures(box.Wallet.String())
	require.ElementsMatch(t, landed, onChain[:len(onChain)-1], "all but the funding")
	require.Equal(t, teststack.SOL+uint64(len(landed))*payment, chain.Balance(box.Owner.Address))
}

func TestValidator_Backfill_ImportsWhatNoIndexerSaw(t *testing.T) {
	t.Parallel()
	stack, chain := onAgave(t, teststack.Options{Indexers: teststack.None})
	box := stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)
	mint, err := chain.CreateMint(localnet.MintOptions{Token2022: true})
	require.NoError(t, err)
	_, err = chain.MintTo(mint, box.Wallet, 70)
	require.NoError(t, err)
	awaitFinalizedHeight(t, 0)

	term := newTerminal(t).with("A4_DATABASE_URL="+stack.DatabaseURL, "A4_REDIS_URL="+stack.RedisServer.URL(), "A4_RPC_URL="+validator.URL)
	job := func(name string) [3]int {
		result := term.finish(term.command(filepath.Join(term.bin, "indexer"), "backfill", name, "--json"))
		require.Zero(t, result.code, result)
		summary := decodeJSON[backfill.Summary](t, result.stdout)
		return [3]int{summary.Changed, summary.Missing, summary.Failed}
	}
	require.Equal(t, [3]int{2, 0, 0}, job("--import"))
	require.Zero(t, job("--import"))
	require.Zero(t, job("--redecode"))

	var history []sandbox.Record
	for record, err := range box.Owned.History(teststack.Context(t), sandbox.HistoryQuery{}) {
		require.NoError(t, err)
		history = append(history, record)
	}
	require.Len(t, history, 2)
	if len(history[0].TokenDeltas) == 0 {
		history[0], history[1] = history[1], history[0] // Blocks of the same second have the same time.
	}
	require.Equal(t, []sandbox.TokenDelta{{Mint: mint.String(), Delta: sandbox.Delta{Magnitude: 70}}}, history[0].TokenDeltas)
	require.Equal(t, &sandbox.Delta{Magnitude: sandbox.Amount(teststack.SOL)}, history[1].SolDelta)
}
