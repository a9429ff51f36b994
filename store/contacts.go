package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// contact is a program that a sandbox has called, or a mint that it has moved.
type contact struct {
	sandboxID uuid.UUID
	isMint    bool
	address   string
}

// contactSet gathers rows of sandbox_contacts.
type contactSet map[contact]bool

func (s contactSet) add(sandboxID uuid.UUID, effects *sandbox.Effects) {
	for _, program := range effects.Programs {
		if !isRoutine(program.ProgramID) {
			s[contact{sandboxID, false, storableText(program.ProgramID)}] = true
		}
	}
	for _, change := range effects.TokenDeltas {
		s[contact{sandboxID, true, storableText(change.Mint)}] = true
	}
}

// Rows go in by key, so that two writers of the same ones wait for each other in one order.
func (s contactSet) queue(batch *pgx.Batch) {
	if len(s) == 0 {
		return
	}
	contacts := slices.Collect(maps.Keys(s))
	batch.Queue(`
		INSERT INTO sandbox_contacts SELECT * FROM unnest($1::uuid[], $2::boolean[], $3::text[]) ORDER BY 1, 2, 3 ON CONFLICT DO NOTHING`,
		column(contacts, func(c contact) uuid.UUID { return c.sandboxID }),
		column(contacts, func(c contact) bool { return c.isMint }),
		column(contacts, func(c contact) string { return c.address }))
}

// RecordedMints lists the mints that the sandbox's records have moved.
func (s *Store) RecordedMints(ctx context.Context, sandboxID uuid.UUID) ([]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT address FROM sandbox_contacts WHERE sandbox_id = $1 AND is_mint ORDER BY address`, sandboxID)
	mints, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, fmt.Errorf("read recorded mints: %w", err)
	}
	return mints, nil
}
