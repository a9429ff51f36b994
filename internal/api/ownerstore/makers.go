package ownerstore

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// AgentKeptTo gives the labels of the token that made an agent, unless its key has been replaced since.
func (s *Store) AgentKeptTo(ctx context.Context, agentID uuid.UUID) (labels []string, err error) {
	if err := s.db.QueryRow(ctx, `SELECT kept_to FROM agents WHERE id = $1`, agentID).Scan(&labels); err != nil {
		return nil, fmt.Errorf("read an agent's labels: %w", err)
	}
	return labels, nil
}

// Makers names the token that created each of the sandboxes. It leaves out those that the owner created.
func (s *Store) Makers(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]string, error) {
	rows, _ := s.db.Query(ctx, `
		SELECT sandbox_id, actor FROM owner_log WHERE sandbox_id = ANY($1) AND operation = 'sandbox.create' AND actor <> owner_address`, ids)
	makers := map[uuid.UUID]string{}
	var id uuid.UUID
	var name string
	_, err := pgx.ForEachRow(rows, []any{&id, &name}, func() error {
		makers[id] = name
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read who created sandboxes: %w", err)
	}
	return makers, nil
}
