package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

// NoteIndexerPass records that an indexer has just looked at every flight that was due.
func (s *Store) NoteIndexerPass(ctx context.Context) error {
	if err := s.lease(ctx, `UPDATE indexer_heartbeat SET passed_at = now()`, nil, func(pgx.Rows) error { return nil }); err != nil {
		return fmt.Errorf("note the indexer's pass: %w", err)
	}
	return nil
}

// FlightsHoldingUpOwners gives nothing while indexers work. Once none has finished a pass for the length of patience,
// it gives the unsettled flights, signed at least that long ago, of each sandbox whose owner has a withdrawal or a sale under way.
func (s *Store) FlightsHoldingUpOwners(ctx context.Context, patience time.Duration, limit int) ([]Flight, error) {
	rows, _ := s.pool.Query(ctx, `
		WITH unread AS MATERIALIZED (
			SELECT sandbox_id, bool_or(rules_revision = 0) by_owner FROM in_flight
			WHERE released_slot = 9223372036854775807 AND (SELECT passed_at < now() - $1::interval FROM indexer_heartbeat)
			GROUP BY sandbox_id
		)
		SELECT `+flightColumns+` FROM in_flight
		WHERE released_slot = 9223372036854775807 AND check_at <= now() AND signed_at < now() - $1::interval AND sandbox_id = ANY(ARRAY(
			SELECT sandbox_id FROM unread WHERE by_owner
				OR (SELECT true FROM actions WHERE sandbox_id = unread.sandbox_id AND agent_id IS NULL LIMIT 1)))
		ORDER BY check_at LIMIT $2`, patience, limit)
	flights, err := pgx.CollectRows(rows, scanFlight)
	if err != nil {
		return nil, fmt.Errorf("read the flights that owners wait for: %w", err)
	}
	return flights, nil
}
