package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// Provision gives up to limit new sandboxes the wallet address that derive works out, and returns their ids.
func (s *Store) Provision(ctx context.Context, limit int, derive func(owner, name string) (string, error)) ([]uuid.UUID, error) {
	var (
		ids         []uuid.UUID
		wallets     []string
		id          uuid.UUID
		owner, name string
		underivable error
	)
	rows, _ := s.pool.Query(ctx, `SELECT id, owner_address, name FROM sandboxes WHERE wallet_address IS NULL ORDER BY id LIMIT $1`, limit)
	_, err := pgx.ForEachRow(rows, []any{&id, &owner, &name}, func() error {
		if wallet, err := derive(owner, name); err != nil {
			underivable = fmt.Errorf("derive the wallet of sandbox %s: %w", id, err)
		} else {
			ids, wallets = append(ids, id), append(wallets, wallet)
		}
		return nil
	})
	if err == nil && len(ids) > 0 {
		batch := &pgx.Batch{}
		batch.Queue(lockSandboxesSQL, ids)
		batch.Queue(`
			UPDATE sandboxes s SET wallet_address = new.wallet FROM unnest($1::uuid[], $2::text[]) new (id, wallet)
			WHERE s.id = new.id AND s.id = ANY($1) AND s.wallet_address IS NULL`, ids, wallets)
		err = s.commitBatch(ctx, batch)
	}
	if err != nil {
		return nil, fmt.Errorf("provision sandboxes: %w", err)
	}
	return ids, underivable
}
