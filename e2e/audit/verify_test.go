package audit

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/database"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/teststack"
	"paddock/sandbox"
	"paddock/store"
)

func (r *rig) verify(pin sandbox.AuditPin) *sandbox.Verification {
	r.t.Helper()
	return must(r.Owner.Verify(teststack.Context(r.t), r.Owner.Address.String(), pin))(r.t)
}

// pin requires that all is sealed and in order.
func (r *rig) pin(earlier sandbox.AuditPin) sandbox.AuditPin {
	r.t.Helper()
	result := r.verify(earlier)
	require.Empty(r.t, result.Findings)
	require.NotEmpty(r.t, result.Pin.Checkpoint)
	return result.Pin
}

func TestVerify_NamesWhatWasEditedRemovedOrInserted(t *testing.T) {
	t.Parallel()
	r, bystander := newRig(t, sharedStack(t)), newRig(t, sharedStack(t))
	pin, forged := r.pin(sandbox.AuditPin{}), uuid.NewString()
	log := must(r.Owner.Log(t.Context(), sandbox.LogQuery{}))(t).Items
	whole := r.verify(pin)
	require.Equal(t, []int{5, len(log)}, []int{whole.Records, whole.Operations})

	r.swapAmounts()
	r.tamper(`UPDATE history SET agent_id = NULL WHERE id = $1`, r.second.ID)
	r.tamper(`DELETE FROM history WHERE id = $1`, r.refusalID)
	r.tamper(`INSERT INTO history (id, sandbox_id, owner_address, created_at, action, status) VALUES ($1, $2, $3, now(), 'invoke', 'rejected')`,
		forged, r.ID, r.Owner.Address.String())
	r.tamper(`UPDATE owner_log SET actor = 'someone' WHERE id = $1`, log[0].ID)
	r.tamper(`DELETE FROM owner_log WHERE id = $1`, log[1].ID)

	result := r.verify(pin)
	require.ElementsMatch(t, []string{
		"edited " + r.first.ID, "edited " + r.second.ID, "removed " + r.refusalID, "inserted " + forged, "edited " + log[0].ID, "removed " + log[1].ID,
	}, named(result.Findings))
	bystander.pin(sandbox.AuditPin{})

	accepted := r.pin(*result.AcceptingPin)
	r.tamper(`UPDATE history SET network_fee = 1 WHERE id = $1`, r.first.ID)
	require.Equal(t, []string{"edited " + r.first.ID}, named(r.verify(accepted).Findings), "an accepted record that is edited again shows again")
}

func TestVerify_ARecordTakenOutOfTheIndex_IsRemoved(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t))
	pin := r.pin(sandbox.AuditPin{})
	r.tamper(`DELETE FROM history_index WHERE action_id = $1`, r.refusalID)
	require.Equal(t, []string{"removed " + r.refusalID}, named(r.verify(pin).Findings))
}

func TestVerify_ALogMadeAfresh_ShowsOnlyAgainstThePin(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t))
	pin := r.pin(sandbox.AuditPin{})
	r.tamper(`DELETE FROM history WHERE id = $1`, r.refusalID)
	r.tamper(`SELECT seal_afresh($1)`, r.Owner.Address.String())

	r.pin(sandbox.AuditPin{})
	result := r.verify(pin)
	require.Len(t, result.Findings, 1)
	assert.Contains(t, []string{"cut-short", "rewritten"}, result.Findings[0].Kind)
	assert.Equal(t, pin, result.Pin, "the pin stays until the owner accepts")
	r.pin(*result.AcceptingPin)
}

const ownLeaves = `log_id = (SELECT id FROM audit_logs WHERE owner_address = $1)`

func TestVerify_ALogPutBackToAnEarlierCheckpoint_IsCutShort(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t))
	earlier, owner := r.pin(sandbox.AuditPin{}), r.Owner.Address.String()
	var size int
	require.NoError(t, database.Of(r.stack.Store).QueryRow(t.Context(), `SELECT count(*) FROM audit_leaves WHERE `+ownLeaves, owner).Scan(&size))
	hidden := r.Refused(t, "{}", sandbox.CodeRequestInvalid).ActionID
	pin := r.pin(earlier)

	r.tamper(`DELETE FROM history WHERE id = $1`, hidden)
	r.tamper(`DELETE FROM audit_leaves WHERE position >= $2 AND `+ownLeaves, owner, size)
	require.Equal(t, []string{"cut-short", "damaged"}, named(r.verify(pin).Findings))
	r.tamper(`UPDATE audit_logs SET checkpoint = $2 WHERE owner_address = $1`, owner, earlier.Checkpoint)
	require.Equal(t, []string{"cut-short"}, named(r.verify(pin).Findings))
}

func TestVerify_AChangedLeafOrKey_IsFound(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t))
	pin, owner := r.pin(sandbox.AuditPin{}), r.Owner.Address.String()
	require.Equal(t, []string{"key-changed"}, named(r.verify(sandbox.AuditPin{Key: "another"}).Findings))
	_, err := r.Owner.Verify(t.Context(), solana.NewWallet().PublicKey().String(), pin)
	require.ErrorContains(t, err, "not of this owner's log")

	r.tamper(`UPDATE audit_leaves SET leaf = set_byte(leaf, 8, get_byte(leaf, 8) # 1) WHERE position = 0 AND `+ownLeaves, owner)
	result := r.verify(pin)
	require.Equal(t, []string{"rewritten", "damaged"}, named(result.Findings))
	require.Nil(t, result.AcceptingPin)
}

func TestSealer_ALogWhoseEdgeWasChanged_IsNotSignedAgain(t *testing.T) {
	t.Parallel()
	r, bystander := newRig(t, sharedStack(t)), newRig(t, sharedStack(t))
	pin, owner := r.pin(sandbox.AuditPin{}), r.Owner.Address.String()
	r.tamper(`UPDATE audit_logs SET edge = set_byte(edge, 0, get_byte(edge, 0) # 1) WHERE owner_address = $1`, owner)
	r.Refused(t, "{}", sandbox.CodeRequestInvalid)
	bystander.Refused(t, "{}", sandbox.CodeRequestInvalid)

	bystander.pin(sandbox.AuditPin{})
	r.await("the checkpoint to stand", `(SELECT checkpoint = $2 FROM audit_logs WHERE owner_address = $1) AND EXISTS (SELECT FROM unsealed WHERE owner_address = $1)`,
		owner, pin.Checkpoint)
}

func TestVerify_AfterBackfill_Passes(t *testing.T) {
	t.Parallel()
	r := newRig(t, sharedStack(t))
	// Paddock's own connection leaves the landing as an indexer does that could not read it.
	must(database.Of(r.stack.Store).Exec(t.Context(), `UPDATE history SET network_fee = NULL, raw = NULL, decoded = false WHERE id = $1`, r.first.ID))(t)
	pin := r.pin(sandbox.AuditPin{})

	require.Equal(t, 1, must(r.backfill.Fill(t.Context()))(t).Changed)
	must(r.backfill.Redecode(t.Context()))(t)
	result := r.verify(pin)
	require.Empty(t, result.Findings)
	require.Equal(t, []string{r.first.ID}, result.Corrected)
}

func TestVerify_AfterRetention_SaysWhereTheMonthWentAndChecksItWhenBack(t *testing.T) {
	t.Parallel()
	r, ctx, dir := newRig(t, sharedStack(t)), t.Context(), t.TempDir()
	r.tamper(`SELECT make_history_partitions('{2021-06-15}')`)
	r.tamper(`UPDATE history SET created_at = '2021-06-15' WHERE sandbox_id = $1`, r.ID)
	r.tamper(`SELECT seal_afresh($1)`, r.Owner.Address.String())
	pin := r.pin(sandbox.AuditPin{})

	r.await("the books, for which retention waits", `NOT EXISTS (SELECT FROM book_queue WHERE sandbox_id = $1)`, r.ID)
	require.NoError(t, r.stack.Store.RetireHistory(ctx, time.Since(time.Date(2021, 8, 1, 0, 0, 0, 0, time.UTC)), dir))
	path := must(filepath.Glob(filepath.Join(dir, "*.gz")))(t)[0]
	retired := r.verify(pin)
	require.Empty(t, retired.Findings)
	require.Zero(t, retired.Records)
	require.Contains(t, retired.Notes[0], "2021-06 to "+filepath.Base(path))

	file := must(os.Open(path))(t)
	defer file.Close()
	require.Equal(t, 5, must(r.backfill.ImportExport(ctx, file))(t).Changed)
	back := r.verify(pin)
	require.Empty(t, back.Findings)
	require.Equal(t, 5, back.Records)
	r.swapAmounts()
	require.Equal(t, []string{"edited " + r.first.ID}, named(r.verify(pin).Findings))
}

func TestVerify_MoreRecordsThanAPage_AreEachCheckedOnceAndCostFewBytes(t *testing.T) {
	t.Parallel()
	const count = 2500
	stack := sharedStack(t)
	r := &rig{t: t, stack: stack, Sandbox: stack.NewSandbox(t, "", 0)}
	records, sharedTime := make([]store.External, count), time.Now()
	for i := range records {
		records[i] = store.External{
			ID: uuid.Must(uuid.NewV7()), SandboxID: uuid.MustParse(r.ID), Owner: r.Owner.Address.String(),
			Record: sandbox.Record{Status: sandbox.StatusRejected, CreatedAt: sharedTime},
		}
	}
	must(stack.Store.AddExternal(t.Context(), records))(t)

	result := r.verify(sandbox.AuditPin{})
	require.Empty(t, result.Findings)
	require.Equal(t, count, result.Records)
	var bytes int
	require.NoError(t, database.Of(stack.Store).QueryRow(t.Context(), `SELECT sum(pg_column_size(l.*)) FROM audit_leaves l WHERE `+ownLeaves,
		r.Owner.Address.String()).Scan(&bytes))
	t.Logf("%.1f bytes a record", float64(bytes)/count)
	require.Less(t, bytes, 40*count)
}

func TestVerify_AfterADroppedFork_Passes(t *testing.T) {
	t.Parallel()
	stack := teststack.Start(t, teststack.Options{})
	r := &rig{t: t, stack: stack, Sandbox: stack.NewSandbox(t, teststack.BaselineRules, teststack.SOL)}
	require.NoError(t, stack.Chain.Finalize())
	stack.Chain.SetFinality(localnet.MaxFinality)
	record, dropped := r.Land(t, teststack.Withdraw(1000)), r.confirmedDeposit()
	stack.Chain.PauseSlots()
	pin := r.pin(sandbox.AuditPin{})

	must(stack.Chain.DropFork())(t)
	stack.Chain.SetFinality(0)
	stack.Chain.ResumeSlots()
	r.await("the action to land again", `EXISTS (SELECT FROM history WHERE id = $1 AND slot > $2 AND network_fee > 0)`, record.ID, record.Slot)
	r.await("the deposit to go", `NOT EXISTS (SELECT FROM history WHERE id = $1)`, dropped)
	stands := r.confirmedDeposit()
	result := r.verify(pin)
	require.Empty(t, result.Findings)
	require.Equal(t, []string{record.ID}, result.Corrected)

	r.await("the second deposit to be final", `NOT EXISTS (SELECT FROM unfinalized_deposits)`)
	must(database.Of(stack.Store).Exec(t.Context(), `DELETE FROM history WHERE id = $1`, stands))(t)
	require.Equal(t, []string{"replaced " + stands}, named(r.verify(pin).Findings), "no fork takes away what is final")
}

// confirmedDeposit records a deposit as `a4 owner fund` has it done, and gives the record's id.
func (r *rig) confirmedDeposit() string {
	signature := must(r.stack.Chain.Airdrop(r.Wallet, teststack.SOL))(r.t)
	job := backfill.Backfill{Store: r.stack.Store, Node: r.stack.RPC, Registry: r.stack.Registry}
	box := store.Sandbox{ID: uuid.MustParse(r.ID), Owner: r.Owner.Address.String(), Wallet: r.Wallet.String()}
	_, added, err := job.RecordDeposit(r.t.Context(), []store.Sandbox{box}, signature)
	require.NoError(r.t, err)
	return added[0].ID.String()
}
