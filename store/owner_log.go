package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/acting"
	"paddock/sandbox"
)

// OwnerLog returns up to limit entries with ids below before, newest first.
// Each operation writes its own entry, in the same commit.
// A token with labels gets the entries of its sandboxes, and its own that are about no sandbox.
func (s *Store) OwnerLog(ctx context.Context, scope HistoryScope, before int64, limit int) ([]sandbox.OwnerEvent, error) {
	in, value := scope.sql()
	rows, _ := s.pool.Query(ctx, `
		SELECT l.id::text, l.created_at, l.actor, l.operation, coalesce(l.sandbox_id::text, ''),
		       coalesce((SELECT name FROM sandboxes WHERE id = l.sandbox_id), ''),
		       coalesce((SELECT name FROM agents WHERE id = l.agent_id), ''), l.detail
		FROM owner_log l WHERE `+in.column+` = $1::text`+in.cast+` AND l.id < $2
		  AND (cardinality($4::text[]) = 0 OR (SELECT labels @> $4 FROM sandboxes WHERE id = l.sandbox_id) OR l.actor = $5 AND l.sandbox_id IS NULL)
		ORDER BY l.id DESC LIMIT $3`, value, before, limit, acting.Labels(ctx), acting.Name(ctx))
	events, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (sandbox.OwnerEvent, error) {
		var e sandbox.OwnerEvent
		err := row.Scan(&e.ID, &e.CreatedAt, &e.Actor, &e.Operation, &e.SandboxID, &e.SandboxName, &e.AgentName, &e.Detail)
		inUTC(&e.CreatedAt)
		return e, err
	})
	if err != nil {
		return nil, fmt.Errorf("read the owner's log: %w", err)
	}
	return events, nil
}

// actorSQL is a log entry's actor, from the name of the token in use, which is empty for the owner.
func actorSQL(tokenName string) string {
	return `coalesce(nullif(` + tokenName + `::text, ''), owner_address)`
}

// SweepKeyPrefix starts the idempotency key of each withdrawal that a sweep makes. The log has the sweep in their place.
const SweepKeyPrefix = "sweep:"

// LogSweep enters a sweep in the owner's log, unless the sweep with this name is there already.
func (s *Store) LogSweep(ctx context.Context, box Sandbox, name string) error {
	batch := &pgx.Batch{}
	batch.Queue(lockSandboxesSQL, []uuid.UUID{box.ID})
	batch.Queue(`
		INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail) SELECT $1, $2, $4, 'sandbox.sweep', $3
		WHERE NOT EXISTS (SELECT FROM owner_log WHERE sandbox_id = $2 AND operation = 'sandbox.sweep' AND detail = $3)`,
		box.Owner, box.ID, name, acting.Actor(ctx, box.Owner))
	if err := s.commitBatch(ctx, batch); err != nil {
		return fmt.Errorf("log a sweep: %w", err)
	}
	return nil
}
