package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Replays looks each action's idempotency key up, and records nothing. Replayed is false for a key that is not taken.
func (s *Store) Replays(ctx context.Context, actions []NewAction) ([]Accepted, error) {
	firstUses := make([]Accepted, len(actions))
	batch := &pgx.Batch{}
	for i, action := range actions {
		queueReplay(batch, action, &firstUses[i])
		read := batch.QueuedQueries[i].Fn
		batch.QueuedQueries[i].Fn = func(results pgx.BatchResults) error {
			if err := read(results); !errors.Is(err, pgx.ErrNoRows) {
				return err
			}
			firstUses[i] = Accepted{}
			return nil
		}
	}
	if err := s.pool.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("look idempotency keys up: %w", err)
	}
	return firstUses, nil
}
