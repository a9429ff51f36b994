package backfill_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func TestBackfill_ImportFile_BringsBackASavedHistory(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t), teststack.BaselineRules)
	r.box.Land(t, teststack.Withdraw(teststack.SOL))
	r.box.Refused(t, teststack.Transfer(solana.NewWallet().PublicKey(), teststack.SOL), sandbox.CodeDestinationNotAllowed)
	saved := r.history()
	file, err := json.Marshal(sandbox.Page[sandbox.Record]{Items: saved})
	require.NoError(t, err)
	r.Scope.Sandbox = ""
	require.Equal(t, [3]int{}, r.must(r.ImportFile(t.Context(), strings.NewReader(string(file)))))

	r.exec(`WITH lost AS (DELETE FROM history WHERE sandbox_id = $1 RETURNING id) DELETE FROM signatures WHERE action_id IN (SELECT id FROM lost)`, r.box.ID)
	require.Equal(t, [3]int{2, 0, 0}, r.must(r.ImportFile(t.Context(), strings.NewReader(string(file)))))
	imported := r.history()
	require.Equal(t, effectsOf(saved), effectsOf(imported))
	for i, record := range imported {
		require.Equal(t, []any{saved[i].ID, saved[i].CreatedAt, saved[i].Status, saved[i].Code, sandbox.ActionExternal},
			[]any{record.ID, record.CreatedAt, record.Status, record.Code, record.Action})
	}
}

func TestBackfill_ImportFile_CompletesOlderRecordsFromTheChain(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t), teststack.BaselineRules)
	deposit, err := r.stack.Chain.Airdrop(r.box.Wallet, 77)
	require.NoError(t, err)
	elsewhere, err := r.stack.Chain.Airdrop(solana.NewWallet().PublicKey(), teststack.SOL)
	require.NoError(t, err)
	file := fmt.Sprintf(`[
		{"id": "a1", "status": "Landed", "signature": " %s ", "solDelta": -0.5},
		{"id": "a2", "createdAt": "2026-01-02T03:04:05Z", "status": "landed", "signature": "%s", "solDelta": "-9"},
		{"id": "a3", "createdAt": "2026-01-02T03:04:06Z", "status": "rejected", "code": "sandbox-paused", "error": "a\u0000b"},
		{"id": "a4", "createdAt": "2026-01-02T03:04:07Z", "status": "queued"},
		{"id": "a5", "signature": "%s"},
		{"id": "a6"}]`, deposit, solana.Signature{1}, elsewhere)

	require.Equal(t, [3]int{3, 1, 2}, r.must(r.ImportFile(t.Context(), strings.NewReader(file))))
	records := r.history()
	require.Equal(t, "77", records[0].SolDelta.String())
	require.EqualValues(t, 5000, *records[0].NetworkFeeLamports)
	require.Equal(t, []any{sandbox.CodePaused, "sandbox-state"}, []any{records[1].Code, records[1].Rule})
	require.Equal(t, "-9", records[2].SolDelta.String(), "what the node lacks is kept as saved")
	require.Equal(t, [3]int{0, 0, 2}, r.must(r.ImportFile(t.Context(), strings.NewReader(file))))
}

func TestBackfill_ImportFile_MarksWhatTheChainHasNotConfirmed(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t), teststack.BaselineRules)
	deposit, err := r.stack.Chain.Airdrop(r.box.Wallet, 77)
	require.NoError(t, err)
	file := fmt.Sprintf(`[{"createdAt": "2026-01-02T03:04:05Z", "status": "landed", "finalized": true, "signature": "%s",
		"solDelta": "9000", "networkFeeLamports": "5000", "tokenDeltas": [], "events": []}]`, solana.Signature{2})

	require.Equal(t, [3]int{1, 1, 0}, r.must(r.ImportFile(t.Context(), strings.NewReader(file))))
	record := r.history()[0]
	require.Equal(t, []any{sandbox.SourceFile, false, 1}, []any{record.Source, record.Finalized, len(record.Warnings)})

	// A node that has the transaction replaces the file's word with the chain's.
	r.exec(`UPDATE history SET signature = $2 WHERE sandbox_id = $1`, r.box.ID, deposit.String())
	require.Equal(t, [3]int{1, 0, 0}, r.must(r.Fill(t.Context())))
	record = r.history()[0]
	require.Equal(t, []any{"", true, "77"}, []any{record.Source, record.Finalized, record.SolDelta.String()})
}
