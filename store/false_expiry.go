package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// ExpiredActions gives the id of each of the sandbox's expired actions that has one of the signatures.
func (s *Store) ExpiredActions(ctx context.Context, sandboxID uuid.UUID, signatures []string) (map[string]uuid.UUID, error) {
	var (
		expired   = map[string]uuid.UUID{}
		signature string
		id        uuid.UUID
	)
	rows, _ := s.pool.Query(ctx, `
		SELECT wanted.signature, s.action_id FROM unnest($2::text[]) wanted (signature),
			LATERAL (SELECT * FROM signatures WHERE digest = signature_digest($1, wanted.signature) OFFSET 0) s
		WHERE (SELECT status FROM history WHERE id = s.action_id AND created_at = s.created_at) = 'expired'`, sandboxID, signatures)
	if _, err := pgx.ForEachRow(rows, []any{&signature, &id}, func() error { expired[signature] = id; return nil }); err != nil {
		return nil, fmt.Errorf("look for expired actions: %w", err)
	}
	return expired, nil
}

// CorrectExpiry records the finalized landing of an action that was taken for expired, and counts it against limits
// as of its block's time. The landing has a Reading. It reports false if the record is no longer expired.
func (s *Store) CorrectExpiry(ctx context.Context, landing Landing, blockTime time.Time) (corrected bool, err error) {
	err = s.inPipelinedTx(ctx, func(reads *pgx.Batch) writeStep {
		reads.Queue(lockSandboxesSQL, []uuid.UUID{landing.SandboxID})
		var statuses []string
		reads.Queue(`SELECT array_agg(status) FROM history WHERE id = $1`, landing.ID).QueryRow(func(row pgx.Row) error { return row.Scan(&statuses) })
		changes := queueSettlementReads(reads, []Landing{landing})

		return func(writes *pgx.Batch) {
			if corrected = slices.Contains(statuses, "expired"); !corrected {
				return
			}
			changes.bucketEnd = blockTime.Truncate(time.Second).Add(time.Second)
			changes.settle(landing.SandboxID, landing.Reading, nil)
			queueRecords(writes, []landingRow{{Landing: landing}})
			changes.queue(writes)
			writes.Queue(`INSERT INTO uncounted_false_expiries VALUES ($1) ON CONFLICT DO NOTHING`, landing.ID)
		}
	})
	if err != nil {
		return false, fmt.Errorf("correct an expired action: %w", err)
	}
	return corrected, nil
}

// TakeFalseExpiries gives the actions that CorrectExpiry has corrected, each to one caller only.
func (s *Store) TakeFalseExpiries(ctx context.Context) ([]uuid.UUID, error) {
	rows, _ := s.pool.Query(ctx, `DELETE FROM uncounted_false_expiries RETURNING action_id`)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	if err != nil {
		return nil, fmt.Errorf("take the corrected expiries: %w", err)
	}
	return ids, nil
}
