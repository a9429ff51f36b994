package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/audit/reconcile"
	"paddock/internal/dev/localnet"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
)

func (r *rig) reconcile() *sandbox.Reconciliation {
	r.t.Helper()
	return must(r.Owned.Reconcile(teststack.Context(r.t)))(r.t)
}

// forget deletes every trace of a transaction, where the deposit watcher has been already.
func (r *rig) forget(signature string) {
	r.tamper(`DELETE FROM history WHERE signature = $2 AND sandbox_id = $1;
		DELETE FROM signatures WHERE digest = signature_digest($1, $2);
		UPDATE watched_addresses SET scanned_slot = 1e9 WHERE sandbox_id = $1`, r.ID, signature)
}

func (r *rig) tokenDeposit() sandbox.Record {
	return must(r.Owned.HistoryPage(r.t.Context(), sandbox.HistoryQuery{Mint: r.mint.String()}))(r.t).Items[0]
}

func TestReconcile_NamesEachRecordThatDiffersOrIsMissing(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t))
	require.Equal(t, &sandbox.Reconciliation{Records: 4, Findings: []sandbox.Finding{}, Notes: []string{}}, r.reconcile())

	deposit := r.tokenDeposit()
	r.swapAmounts()
	r.tamper(`DELETE FROM history WHERE id = $1`, r.second.ID)
	r.forget(deposit.Signature)
	findings := r.reconcile().Findings
	require.ElementsMatch(t, []string{"differs " + r.first.ID, "missing " + r.second.ID, "missing " + deposit.Signature}, named(findings))
	assert.Contains(t, findings[2].Detail, "solDelta: recorded -7000, on chain -6000")
}

func TestReconcile_ATransferIntoATokenAccount_IsMissedUntilImported(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t))
	account, _, err := solana.FindAssociatedTokenAddress(r.Wallet, r.mint)
	require.NoError(t, err)
	// This mints 9 more, and does not name the wallet.
	signature := must(r.stack.Chain.Send([]solana.Instruction{solana.NewInstruction(solana.TokenProgramID, solana.AccountMetaSlice{
		solana.Meta(r.mint).WRITE(), solana.Meta(account).WRITE(), solana.Meta(r.stack.Chain.Faucet()).SIGNER(),
	}, []byte{7, 9, 0, 0, 0, 0, 0, 0, 0})}))(t).String()
	r.settle()
	require.Empty(t, r.reconcile().Findings)

	r.forget(signature)
	require.Equal(t, []string{"missing " + signature}, named(r.reconcile().Findings))
	r.settle()
	require.Empty(t, r.reconcile().Findings)
}

func TestReconcile_ABalanceThatNoTransactionExplains_IsFound(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t))
	require.NoError(t, r.stack.Chain.SetAccount(r.Wallet, &localnet.Account{Lamports: r.stack.Chain.Balance(r.Wallet) - 33}))
	findings := r.reconcile().Findings
	require.Equal(t, []string{"balance"}, named(findings))
	assert.Contains(t, findings[0].Detail, "33 lamports less")
}

func TestReconcile_ARecordFromAFileThatTheChainLacks_IsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t))
	forged := *r.first
	forged.ID, forged.Signature = uuid.NewString(), must(r.Owner.Key.Sign([]byte("never sent")))(t).String()
	file := must(json.Marshal([]sandbox.Record{forged}))(t)
	require.Equal(t, 1, must(r.backfill.ImportFile(t.Context(), bytes.NewReader(file)))(t).Changed)

	findings := r.reconcile().Findings
	require.Len(t, findings, 1)
	assert.Equal(t, []string{"not-on-chain", forged.Signature}, []string{findings[0].Kind, findings[0].Signature})
	assert.Contains(t, findings[0].Detail, "imported from a file")
}

func TestReconcile_ALandingThatIsNotFinal_IsComparedButMayHaveMoved(t *testing.T) {
	t.Parallel()
	r := newRig(t, teststack.Start(t, teststack.Options{}))
	r.stack.Chain.SetFinality(localnet.MaxFinality)
	record := r.Land(t, teststack.Withdraw(5))
	r.stack.Chain.PauseSlots()
	busy := r.reconcile()
	require.Empty(t, busy.Findings)
	require.Contains(t, busy.Notes[0], "the wallet was changing")

	r.tamper(`UPDATE history SET network_fee = 1 WHERE id = $1`, record.ID)
	require.Equal(t, []string{"differs " + record.ID}, named(r.reconcile().Findings))
	r.tamper(`UPDATE history SET slot = slot - 1 WHERE id = $1`, record.ID)
	require.Empty(t, r.reconcile().Findings)
}

func TestBackground_CountsTheWalletsThatDiffer_AndLeavesArchivedOnesOut(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{})
	r, archived := newRig(t, stack), stack.NewSandbox(t, "", 0)
	r.tamper(`UPDATE sandboxes SET archived_at = now(), paused = true WHERE id = $1`, archived.ID)
	r.swapAmounts()
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- reconcile.NewBackground(stack.Deps, 1e6).Run(ctx) }()
	defer func() { stop(); require.NoError(t, <-done) }()
	awaitDiffering := func(want float64) {
		testenv.Eventually(t, "the metric", func() bool {
			for _, family := range must(stack.Metrics.Gatherer().Gather())(t) {
				if family.GetName() == "paddock_unreconciled_wallets" {
					return family.GetMetric()[0].GetGauge().GetValue() == want
				}
			}
			return false
		})
	}
	awaitDiffering(1)
	r.await("one wallet to be taken in", `count(*) = 1 FROM reconciliations`)

	must(r.backfill.Redecode(ctx))(t)
	require.Empty(t, r.reconcile().Findings)
	awaitDiffering(0)
}
