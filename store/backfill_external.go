package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
	"paddock/store/internal/pack"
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
	if err := s.makePartitionsFor(ctx, column(records, func(e External) time.Time { return e.Record.CreatedAt })); err != nil {
		return nil, err
	}
	batch := &pgx.Batch{}
	violations := slices.DeleteFunc(slices.Clone(records), func(e External) bool { return e.Violation == nil })
	if len(violations) > 0 {
		batch.Queue(lockSandboxesSQL, column(violations, func(e External) uuid.UUID { return e.SandboxID }))
	}
	queueExternal(batch, records).QueryRow(func(row pgx.Row) error { return row.Scan(&added) })
	contacts := contactSet{}
	for i := range records {
		contacts.add(records[i].SandboxID, &records[i].Record.Effects)
	}
	contacts.queue(batch)
	for _, record := range violations {
		queueViolation(batch, record.ID, record.Violation)
	}
	if err := s.commitBatch(ctx, batch); err != nil {
		return nil, fmt.Errorf("add external records: %w", err)
	}
	return added, nil
}

func (e External) tags() string {
	var tags tagSet
	tags.addRequest(uuid.Nil, e.Record.Request)
	tags.addRefusal(e.Record.Refusal)
	tags.addEffects(&e.Record.Effects)
	return tags.literal()
}

// Rows go in by key, so that two importers of the same ones wait for each other in one order.
// An external record has no worker or indexer to move it on, so one without an outcome is refused.
func queueExternal(batch *pgx.Batch, records []External) *pgx.QueuedQuery {
	return batch.Queue(`
		WITH new AS (
			SELECT DISTINCT ON (id) * FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::timestamptz[], $5::text[], $6::text[], $7::bigint[],
				$8::text[], $9::json[], $10::bytea[], $11::bigint[], $12::bytea[], $13::text[], $14::boolean[])
				new (id, sandbox_id, owner, created_at, status, signature, slot, error, refusal, effects, fee, raw, tags, decoded)
			WHERE (SELECT true FROM records WHERE id = new.id LIMIT 1) IS NULL
		), claimed AS (
			INSERT INTO signatures SELECT signature_digest(sandbox_id, signature), id, created_at FROM new WHERE signature <> '' ORDER BY 1, 2
			ON CONFLICT DO NOTHING RETURNING action_id
		), added AS (
			INSERT INTO history (id, sandbox_id, owner_address, created_at, action, status, signature, slot, error, refusal, effects, network_fee,
				read_at, raw, tags, decoded)
			SELECT id, sandbox_id, owner, created_at, 'external', status, nullif(signature, ''), nullif(slot, 0), nullif(error, ''), refusal, effects, fee,
				CASE WHEN fee IS NOT NULL THEN now() END, raw, tags::bigint[], decoded
			FROM new WHERE signature = '' OR id IN (SELECT action_id FROM claimed) ORDER BY id
			ON CONFLICT DO NOTHING RETURNING id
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
		column(records, func(e External) []byte { return packEffects(&e.Record.Effects) }),
		column(records, func(e External) *uint64 { return (*uint64)(e.Record.NetworkFeeLamports) }),
		column(records, func(e External) []byte { return pack.Pack(e.Raw) }),
		column(records, External.tags),
		column(records, func(e External) bool { return isDecoded(&e.Record.Effects) }))
}

// RecordedActions gives the action of each signature that the sandbox has a record of.
// It gives "exported" for a record that retention has moved to a file.
func (s *Store) RecordedActions(ctx context.Context, sandboxID uuid.UUID, signatures []string) (map[string]string, error) {
	recorded := map[string]string{}
	var signature, action string
	rows, _ := s.pool.Query(ctx, `
		SELECT wanted.signature, coalesce(a.action, 'exported') FROM unnest($2::text[]) wanted (signature),
			LATERAL (SELECT * FROM signatures WHERE digest = signature_digest($1, wanted.signature) OFFSET 0) s
			LEFT JOIN LATERAL (SELECT action FROM records WHERE id = s.action_id AND created_at = s.created_at OFFSET 0) a ON true`, sandboxID, signatures)
	if _, err := pgx.ForEachRow(rows, []any{&signature, &action}, func() error { recorded[signature] = action; return nil }); err != nil {
		return nil, fmt.Errorf("look up signatures: %w", err)
	}
	return recorded, nil
}

// RecordedIDs gives those of the ids that name an action.
func (s *Store) RecordedIDs(ctx context.Context, ids []uuid.UUID) ([]uuid.UUID, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id FROM records WHERE id = ANY($1)`, ids)
	recorded, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	if err != nil {
		return nil, fmt.Errorf("look up actions: %w", err)
	}
	return recorded, nil
}
