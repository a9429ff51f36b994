package indexer_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/dev/localnet"
	"paddock/internal/indexer"
	"paddock/internal/indexer/backfill"
	"paddock/internal/testkit/testenv"
	"paddock/sandbox"
	"paddock/store"
)

func TestIndexer_Land_JudgesByTheWorkersProgramsOrElseByCost(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	honest, hostile, costly := r.forward(nil), r.forward(stranger), r.forward(owner)

	lostHonest, lostHostile, unloadable, older := r.forward(nil), r.forward(stranger), r.forward(nil), r.forward(nil)
	r.exec(`UPDATE actions SET program_set = 1 WHERE id IN ($1, $2)`, lostHonest.id, lostHostile.id)
	junk := []byte("no archive")
	r.exec(`INSERT INTO program_sets VALUES ($1, $2)`, store.ProgramSetID(junk), junk)
	r.exec(`UPDATE actions SET program_set = $2 WHERE id = $1`, unloadable.id, store.ProgramSetID(junk))
	r.exec(`UPDATE actions SET program_set = NULL, worst_case = NULL, rules_revision = NULL WHERE id = $1`, older.id)

	tampered, tamperedCostly := r.forward(nil), r.forward(owner)
	r.exec(`UPDATE rule_revisions SET signature = '' WHERE sandbox_id IN ($1, $2)`, tampered.ID, tamperedCostly.ID)

	withoutForwarder := r.Deps
	var err error
	withoutForwarder.Registry, err = chain.LoadRegistry("")
	require.NoError(t, err)
	r.index(withoutForwarder, indexer.Config{})

	for _, a := range []action{honest, lostHonest, unloadable, older} {
		r.requireJudged(a, "")
	}
	r.requireJudged(hostile, sandbox.CodeDestinationNotAllowed)
	for _, a := range []action{costly, lostHostile, tamperedCostly} {
		r.requireJudged(a, sandbox.CodeLimitPerAction)
	}
	r.requireJudged(tampered, sandbox.CodeRulesUnsigned)
	testenv.Eventually(t, "the violations to be counted", func() bool { return r.counter("landing_violations_total") == 5 })
	require.EqualValues(t, 4, r.counter("landings_partly_judged_total"))
}

func TestIndexer_Land_OneLeftUnreadIsJudgedByBackfill(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	honest, hostile, costly := r.forward(nil), r.forward(stranger), r.forward(owner)
	olderHonest, olderHostile := r.forward(nil), r.forward(stranger)
	imported, restored, importedHonest := r.forward(stranger), r.forward(stranger), r.forward(nil)
	r.exec(`UPDATE actions SET program_set = NULL, worst_case = NULL, rules_revision = NULL WHERE id IN ($1, $2)`, olderHonest.id, olderHostile.id)
	for _, a := range []action{honest, olderHonest} {
		_, err := a.Owned.SetRules(t.Context(), []byte(`{"version": 3, "programs": [], "transferAllowlist": []}`))
		require.NoError(t, err, "later rules forbid what has landed")
	}
	_, err := hostile.Owner.CreateWebhook(t.Context(), sandbox.WebhookSpec{URL: r.APIURL, Events: []string{"landing.violation"}})
	require.NoError(t, err)

	r.Chain.SetFaults(localnet.Faults{NullTransactions: true})
	require.NoError(t, r.Chain.Finalize())
	r.index(r.Deps, indexer.Config{ReadPatience: time.Millisecond})
	for _, a := range []action{honest, hostile, costly, olderHonest, olderHostile, imported, restored, importedHonest} {
		require.Nil(t, r.record(a, func(record *sandbox.Record) bool { return record.Finalized }).Violation)
	}
	r.Chain.SetFaults(localnet.Faults{})
	r.exec(`WITH lost AS (DELETE FROM history WHERE id IN ($1, $2, $3)) DELETE FROM signatures WHERE action_id IN ($1, $2, $3)`, imported.id, restored.id, importedHonest.id)
	job := func(sandboxID string) *backfill.Backfill {
		return &backfill.Backfill{Store: r.Store, Node: r.RPC, Registry: r.Registry, Cluster: r.Cluster, Metrics: r.Metrics, Scope: backfill.Scope{Sandbox: sandboxID}}
	}
	violations := func(summary *backfill.Summary, err error) int {
		require.NoError(t, err)
		require.Empty(t, summary.FailedList)
		return summary.Violations
	}

	require.Equal(t, 3, violations(job("").Fill(t.Context())))
	r.requireJudged(honest, "")
	r.requireJudged(olderHonest, "")
	r.requireJudged(hostile, sandbox.CodeDestinationNotAllowed)
	r.requireJudged(olderHostile, sandbox.CodeDestinationNotAllowed)
	r.requireJudged(costly, sandbox.CodeLimitPerAction)
	deliveries, err := r.Store.ClaimDeliveries(t.Context(), 10, time.Minute)
	require.NoError(t, err)
	require.Len(t, deliveries, 1)

	r.exec(`UPDATE sandboxes SET paused = false WHERE id = $1`, hostile.ID)
	r.exec(`UPDATE history SET network_fee = NULL WHERE id = $1`, hostile.id)
	require.Zero(t, violations(job("").Fill(t.Context())))
	require.False(t, r.paused(hostile), "reading it again does not undo a resume")

	require.Zero(t, violations(job(importedHonest.ID).Import(t.Context())))
	require.Equal(t, 1, violations(job(imported.ID).Import(t.Context())))
	require.True(t, r.paused(imported))

	restoring := make(chan error)
	go func() {
		_, err := job(restored.ID).Restore(t.Context())
		restoring <- err
	}()
	testenv.Eventually(t, "the restore to outlive every signature", func() bool {
		require.NoError(t, r.Chain.AdvanceSlots(50))
		select {
		case err := <-restoring:
			require.NoError(t, err)
			return true
		default:
			return false
		}
	})
	r.requireJudged(restored, sandbox.CodeDestinationNotAllowed)
	require.EqualValues(t, 5, r.counter("landing_violations_total"))
}

func (r *rig) paused(a action) bool {
	terms, err := r.Store.Terms(r.t.Context(), []store.Access{{SandboxID: uuid.MustParse(a.ID)}})
	require.NoError(r.t, err)
	return terms[0].Paused
}
