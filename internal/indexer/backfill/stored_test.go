package backfill_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/teststack"
)

func (r *rig) forgetReadings() {
	r.exec(`UPDATE history SET raw = NULL WHERE sandbox_id = $1`, r.box.ID)
	r.exec(`DELETE FROM acquired_tokens WHERE sandbox_id = $1`, r.box.ID)
	r.exec(`UPDATE history SET effects = '{}', decoded = false, network_fee = NULL, read_at = NULL WHERE sandbox_id = $1`, r.box.ID)
}

func TestBackfill_Fill_CompletesOldRecordsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t), teststack.PumpRules)
	mint, err := r.stack.Chain.CreateCoin(localnet.CoinOptions{})
	require.NoError(t, err)
	r.box.Land(t, teststack.Buy(mint, teststack.SOL/10))
	r.box.Land(t, teststack.Withdraw(teststack.SOL))
	whole, spent := r.history(), r.spent()
	r.forgetReadings()

	r.DryRun = true
	require.Equal(t, [3]int{2, 0, 0}, r.must(r.Fill(t.Context())))
	require.Nil(t, r.history()[0].NetworkFeeLamports)

	r.DryRun, r.Scope.Until = false, time.Now().Add(-time.Hour)
	require.Equal(t, [3]int{}, r.must(r.Fill(t.Context())))
	r.Scope.Until = time.Time{}
	require.Equal(t, [3]int{2, 0, 0}, r.must(r.Fill(t.Context())))
	require.Equal(t, effectsOf(whole), effectsOf(r.history()))
	require.Equal(t, spent, r.spent(), "a fill charges no limit")
	acquired, err := r.Store.AcquiredMints(t.Context(), uuid.MustParse(r.box.ID))
	require.NoError(t, err)
	require.Equal(t, []string{mint.String()}, acquired)

	require.Equal(t, [3]int{}, r.must(r.Fill(t.Context())))
}

func TestBackfill_Fill_ListsWhatTheNodeLacksAndDoesTheRest(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t), teststack.BaselineRules)
	pruned := r.box.Land(t, teststack.Withdraw(teststack.SOL))
	unreadable := r.box.Land(t, teststack.Withdraw(teststack.SOL))
	r.box.Land(t, teststack.Withdraw(teststack.SOL))
	r.history()
	r.forgetReadings()
	r.endpoint.SetFaults(localnet.Faults{PrunedBefore: unreadable.Slot, Unreadable: []solana.Signature{solana.MustSignatureFromBase58(unreadable.Signature)}})

	summary, err := r.Fill(t.Context())
	require.Equal(t, [3]int{1, 1, 1}, r.must(summary, err))
	require.Equal(t, pruned.Signature, summary.MissingList[0].Signature)
	require.Equal(t, unreadable.Signature, summary.FailedList[0].Signature)
}

func TestBackfill_Redecode_AsksTheNodeNothingAndResumes(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t), teststack.BaselineRules)
	first := r.box.Land(t, teststack.Withdraw(teststack.SOL))
	r.box.Land(t, teststack.Withdraw(teststack.SOL))
	whole := r.history()
	for _, record := range whole {
		effects, err := json.Marshal(&record.Effects)
		require.NoError(t, err)
		r.exec(`UPDATE history SET effects = $2 WHERE id = $1`, record.ID, bytes.ReplaceAll(effects, []byte(`"transfer"`), []byte(`"unknown"`)))
	}
	require.NoError(t, r.Checkpoint(t.Context(), "redecode", uuid.MustParse(first.ID)))

	require.Equal(t, [3]int{1, 0, 0}, r.must(r.Redecode(t.Context())), "it resumes after the first")
	require.Equal(t, [3]int{1, 0, 0}, r.must(r.Redecode(t.Context())), "a finished run leaves no checkpoint")
	require.Equal(t, [3]int{}, r.must(r.Redecode(t.Context())))
	require.Equal(t, whole, r.history())
	require.Empty(t, r.endpoint.Calls())
}
