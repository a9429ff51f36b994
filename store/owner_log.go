package store

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// OwnerLog returns up to limit entries with ids below before, newest first.
// Each operation writes its own entry, in the same commit.
func (s *Store) OwnerLog(ctx context.Context, scope HistoryScope, before int64, limit int) ([]sandbox.OwnerEvent, error) {
	in, value := scope.sql()
	rows, _ := s.pool.Query(ctx, `
		SELECT l.id::text, l.created_at, l.actor, l.operation, coalesce(l.sandbox_id::text, ''),
		       coalesce((SELECT name FROM sandboxes WHERE id = l.sandbox_id), ''),
		       coalesce((SELECT name FROM agents WHERE id = l.agent_id), ''), l.detail
		FROM owner_log l WHERE `+in.column+` = $1::text`+in.cast+` AND l.id < $2 ORDER BY l.id DESC LIMIT $3`, value, before, limit)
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
