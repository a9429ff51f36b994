package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// External is a record of something that this database did not see being sent.
type External struct {
	ID        uuid.UUID
	SandboxID uuid.UUID
	Owner     string
	// Record's id, agent, action and idempotency key are not stored.
	Record sandbox.Record
	Raw    []byte
	// Violation pauses the sandbox. It is for a transaction that Paddock sent, and whose record was lost.
	Violation *sandbox.Refusal
}

// AddExternal stores each record unless its id, or its signature in that sandbox, is there, and returns the ids
// stored. It charges no limit.
func (s *Store) AddExternal(ctx context.Context, records []External) (added []uuid.UUID, err error) {
	if len(records) == 0 {
		return nil, nil
	}
	batch := &pgx.Batch{}
	violations := slices.DeleteFunc(slices.Clone(records), func(e External) bool { return e.Violation == nil })
	if len(violations) > 0 {
		batch.Queue(lockSandboxesSQL, column(violations, func(e External) uuid.UUID { return e.SandboxID }))
	}
	queueExternal(batch, records).QueryRow(func(row pgx.Row) error { return row.Scan(&added) })
	for _, record := range violations {
		queueViolation(batch, record.ID, record.Violation)
	}
	if err := s.commitBatch(ctx, batch); err != nil {
		return nil, fmt.Errorf("add external records: %w", err)
	}
	return added, nil
}

// Rows go in by signature, so that two importers of the same ones wait for each other in one order.
// IS TRUE and FULL JOIN make Postgres hash the arrays, which it takes to be short, rather than loop over them.
func queueExternal(batch *pgx.Batch, records []External) *pgx.QueuedQuery {
	var tags tagList
	for i := range records {
		tags.add(records[i].ID, &records[i].Record.Effects)
	}
	return batch.Queue(`
		WITH added AS (
			INSERT INTO actions (id, sandbox_id, owner_address, created_at, action, status, signature, slot, error, refusal, effects, network_fee, read_at)
			SELECT id, sandbox_id, owner, created_at, 'external', status, nullif(signature, ''), nullif(slot, 0), nullif(error, ''), refusal,
				effects, fee, CASE WHEN fee IS NOT NULL THEN now() END
			FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::timestamptz[], $5::text[], $6::text[], $7::bigint[], $8::text[], $9::json[],
				$10::json[], $11::bigint[]) new (id, sandbox_id, owner, created_at, status, signature, slot, error, refusal, effects, fee)
			ORDER BY signature COLLATE "C", id
			ON CONFLICT DO NOTHING
			RETURNING id, sandbox_id, owner_address, created_at
		), kept AS (
			INSERT INTO action_transactions (action_id, raw)
			SELECT id, raw FROM unnest($1::uuid[], $12::bytea[]) new (id, raw) WHERE raw IS NOT NULL AND (id IN (SELECT id FROM added)) IS TRUE
			ON CONFLICT DO NOTHING
		), tagged AS (
			INSERT INTO action_tags (sandbox_id, owner_address, tag, created_at, action_id)
			SELECT sandbox_id, owner_address, tag, created_at, id FROM added FULL JOIN unnest($13::uuid[], $14::text[]) tags (id, tag) USING (id)
			WHERE num_nulls(sandbox_id, tag) = 0
			ON CONFLICT DO NOTHING
		)
		SELECT array_agg(id) FROM added`,
		column(records, func(e External) uuid.UUID { return e.ID }),
		column(records, func(e External) uuid.UUID { return e.SandboxID }),
		column(records, func(e External) string { return e.Owner }),
		column(records, func(e External) time.Time { return e.Record.CreatedAt }),
		column(records, func(e External) string { return string(e.Record.Status) }),
		column(records, func(e External) string { return e.Record.Signature }),
		column(records, func(e External) uint64 { return e.Record.Slot }),
		column(records, func(e External) string { return storableText(e.Record.Error) }),
		column(records, func(e External) []byte { return jsonOrNull(e.Record.Refusal) }),
		column(records, func(e External) []byte { return jsonOrNull(&e.Record.Effects) }),
		column(records, func(e External) *uint64 { return (*uint64)(e.Record.NetworkFeeLamports) }),
		column(records, func(e External) []byte { return e.Raw }),
		tags.ids, tags.tags)
}

// RecordedActions gives the action of each signature that the sandbox has a record of.
func (s *Store) RecordedActions(ctx context.Context, sandboxID uuid.UUID, signatures []string) (map[string]string, error) {
	recorded := map[string]string{}
	var signature, action string
	rows, _ := s.pool.Query(ctx, `
		SELECT wanted.signature, a.action FROM unnest($2::text[]) wanted (signature),
			LATERAL (SELECT action, sandbox_id FROM actions WHERE signature = wanted.signature OFFSET 0) a
		WHERE a.sandbox_id = $1`, sandboxID, signatures)
	if _, err := pgx.ForEachRow(rows, []any{&signature, &action}, func() error { recorded[signature] = action; return nil }); err != nil {
		return nil, fmt.Errorf("look up signatures: %w", err)
	}
	return recorded, nil
}

// RecordedIDs gives those of the ids that name an action.
func (s *Store) RecordedIDs(ctx context.Context, ids []uuid.UUID) ([]uuid.UUID, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id FROM actions WHERE id = ANY($1)`, ids)
	recorded, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	if err != nil {
		return nil, fmt.Errorf("look up actions: %w", err)
	}
	return recorded, nil
}

// RecordedMints lists the mints that the sandbox's records have moved.
func (s *Store) RecordedMints(ctx context.Context, sandboxID uuid.UUID) ([]string, error) {
	// The recursion steps from one tag to the next without reading the records in between.
	rows, _ := s.pool.Query(ctx, `
		WITH RECURSIVE tags (tag) AS (
			SELECT 'm' COLLATE "C"
			UNION ALL
			SELECT (SELECT min(tag) FROM action_tags t WHERE sandbox_id = $1 AND t.tag > tags.tag AND t.tag < 'n') FROM tags WHERE tag IS NOT NULL
		)
		SELECT substr(tag, 2) FROM tags WHERE tag > 'm'`, sandboxID)
	mints, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, fmt.Errorf("read recorded mints: %w", err)
	}
	return mints, nil
}
