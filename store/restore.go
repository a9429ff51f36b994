package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/approvals"
	"paddock/sandbox"
)

// Quarantine makes a restored database safe to serve: it pauses every sandbox, or the one named, and refuses what is
// queued or held, which may have run since the backup.
func (s *Store) Quarantine(ctx context.Context, sandboxID uuid.UUID, reason string, refusal *sandbox.Refusal) (paused, refused int, err error) {
	const chosen = `($1 = '00000000-0000-0000-0000-000000000000'::uuid OR $1 = `
	batch := &pgx.Batch{}
	batch.Queue(`SELECT FROM sandboxes WHERE `+chosen+`id) ORDER BY id FOR NO KEY UPDATE`, sandboxID)
	batch.Queue(`
		WITH paused AS (UPDATE sandboxes SET paused = true, exits_only = false, paused_reason = $2 WHERE (NOT paused OR exits_only) AND `+chosen+`id) RETURNING id, owner_address),
		logged AS (
			INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail) SELECT owner_address, id, 'restore', 'sandbox.pause', $2 FROM paused)
		SELECT count(*) FROM paused`, sandboxID, reason).QueryRow(func(row pgx.Row) error { return row.Scan(&paused) })
	batch.Queue(`
		WITH refused AS (`+deleteQueuedSQL(`next_attempt_at IS NOT NULL AND `+chosen+`sandbox_id)`, "$2")+`), rejected AS (`+rejectSQL+`)
		SELECT count(*) FROM refused`, sandboxID, jsonOrNull(refusal)).QueryRow(func(row pgx.Row) error { return row.Scan(&refused) })
	var held int
	batch.Queue(`SELECT count(*) FROM end_held_actions(ARRAY(SELECT id FROM actions WHERE status = 'held' AND `+chosen+`sandbox_id)), $2)`,
		sandboxID, jsonOrNull(refusal)).QueryRow(func(row pgx.Row) error { return row.Scan(&held) })
	if err := s.commitBatch(ctx, batch); err != nil {
		return 0, 0, fmt.Errorf("pause the restored sandboxes: %w", err)
	}
	return paused, refused + held, nil
}

// Recovered is an action that landed after the backup was taken. Its Landing has a Reading.
type Recovered struct {
	Landing
	Owner, Signature string
	// Action stands in when the backup has no row for it.
	Action    string
	BlockTime time.Time
}

// Recover records, in order, actions found on chain by their memo, and counts each against limits as of its block's
// time. It replaces an external record of the same transaction, and passes over an action that has its signature.
func (s *Store) Recover(ctx context.Context, found []Recovered) (recovered int, err error) {
	if len(found) == 0 {
		return 0, nil
	}
	if err := s.makePartitionsFor(ctx, column(found, func(r Recovered) time.Time { return r.BlockTime })); err != nil {
		return 0, err
	}
	err = s.inPipelinedTx(ctx, func(reads *pgx.Batch) writeStep {
		reads.Queue(lockSandboxesSQL, column(found, func(r Recovered) uuid.UUID { return r.SandboxID }))
		claimed := make([]uuid.UUID, len(found))
		for i, r := range found {
			queueClaim(reads, r, &claimed[i])
		}
		changes := queueSettlementReads(reads, column(found, func(r Recovered) Landing { return r.Landing }))

		return func(writes *pgx.Batch) {
			var rows []landingRow
			for i, r := range found {
				if r.ID = claimed[i]; r.ID != uuid.Nil {
					changes.bucketEnd = r.BlockTime.Truncate(time.Second).Add(time.Second)
					// Any approval was lost with the commits, so the spend counts as having had none.
					changes.settle(r.SandboxID, r.Reading, sandbox.Charges{approvals.MeterUnapproved: 0})
					rows = append(rows, landingRow{Landing: r.Landing})
				}
			}
			recovered = len(rows)
			queueRecords(writes, rows)
			changes.queue(writes)
		}
	})
	if err != nil {
		return 0, fmt.Errorf("recover actions: %w", err)
	}
	return recovered, nil
}

// queueClaim makes the action a sent one with its signature, for the landing to move to history. If the action ran
// twice, as it can when a database that lost commits is served, the second transaction gets a row of its own.
func queueClaim(batch *pgx.Batch, r Recovered, claimed *uuid.UUID) {
	batch.Queue(`
		WITH gone AS (
			DELETE FROM history
			WHERE (id, created_at) = (SELECT action_id, created_at FROM signatures WHERE digest = signature_digest($1, $2)) AND action = 'external'
			RETURNING id)
		DELETE FROM signatures WHERE digest = signature_digest($1, $2) AND EXISTS (SELECT FROM gone)`, r.SandboxID, r.Signature)
	// The backup may have the action as queued, which the quarantine has since rejected.
	batch.Queue(`
		WITH reopened AS (
			DELETE FROM history WHERE id = $1 AND sandbox_id = $2 AND signature IS NULL
				AND NOT EXISTS (SELECT FROM signatures WHERE digest = signature_digest($2, $3))
			RETURNING *)
		INSERT INTO actions (`+carriedColumns+`, status, effects, tags) SELECT `+carriedColumns+`, 'sent', effects, tags FROM reopened`,
		r.ID, r.SandboxID, r.Signature)
	batch.Queue(`
		WITH claimed AS (
			INSERT INTO actions (id, sandbox_id, owner_address, created_at, action, status, signature)
			SELECT CASE WHEN (SELECT signature IS NOT NULL OR sandbox_id <> $2 FROM records WHERE id = $1) THEN $7 ELSE $1 END, $2, $3, $4, $5, 'sent', $6
			WHERE NOT EXISTS (SELECT FROM signatures WHERE digest = signature_digest($2, $6::text))
			ON CONFLICT (id) DO UPDATE SET status = 'sent', signature = $6, next_attempt_at = NULL, queue = NULL
			RETURNING id, created_at)
		INSERT INTO signatures SELECT signature_digest($2, $6), id, created_at FROM claimed
		RETURNING action_id`, r.ID, r.SandboxID, r.Owner, r.BlockTime, r.Action, r.Signature, uuid.NewSHA1(r.ID, []byte(r.Signature)),
	).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, []any{claimed}, func() error { return nil })
		return err
	})
}

// Withdrawals gives those of the ids that are recorded as withdrawals.
func (s *Store) Withdrawals(ctx context.Context, ids []uuid.UUID) ([]uuid.UUID, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id FROM records WHERE id = ANY($1) AND action = 'withdraw'`, ids)
	withdrawals, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	if err != nil {
		return nil, fmt.Errorf("look up withdrawals: %w", err)
	}
	return withdrawals, nil
}
