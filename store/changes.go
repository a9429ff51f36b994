package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// Changes are numbered under this lock, so a change never becomes visible behind one with a higher position.
const lockChangesSQL = `SELECT pg_advisory_xact_lock('changes'::regclass::oid::bigint)`

const pruneChunk = 5000

// Change is one entry of the journal from which streams are served. With no Record, it is the sandbox that changed.
type Change struct {
	Position int64
	Sandbox  Sandbox
	Record   *sandbox.Record
	// Finalized means that the change is the finalization of the record's landing.
	Finalized bool
}

// ChangePage is a stretch of the journal.
type ChangePage struct {
	// Changes leaves out those that a later change has overtaken.
	Changes []Change
	// End is the position to read on from, and More says that there is something to read there already.
	End  int64
	More bool
	// Gap means that changes after the position asked for are no longer kept.
	Gap bool
}

// OrderChanges gives a position to each change that is committed and has none, and returns the journal's last position.
func (s *Store) OrderChanges(ctx context.Context) (head int64, err error) {
	if err := s.pool.SendBatch(ctx, orderChanges(&head)).Close(); err != nil {
		return 0, fmt.Errorf("order changes: %w", err)
	}
	return head, nil
}

func orderChanges(head *int64) *pgx.Batch {
	batch := &pgx.Batch{}
	batch.Queue(lockChangesSQL)
	// Positions keep up with the clock, in microseconds, so that a restored database gives none out a second time.
	batch.Queue(`
		WITH taken AS (DELETE FROM new_changes RETURNING *),
		base AS (SELECT greatest(position + 1, (extract(epoch FROM now()) * 1e6)::bigint) AS position FROM changes_head),
		kept AS (
			INSERT INTO changes (position, owner_address, sandbox_id, action_id, stage)
			SELECT (SELECT position FROM base) + row_number() OVER (ORDER BY taken.id, c.n), s.owner_address, c.sandbox_id, c.action_id, c.stage
			FROM taken, unnest(sandbox_ids, action_ids, stages) WITH ORDINALITY c (sandbox_id, action_id, stage, n),
			LATERAL (SELECT owner_address FROM sandboxes WHERE id = c.sandbox_id OFFSET 0) s
			WHERE EXISTS (SELECT FROM followed_owners) AND (SELECT true FROM followed_owners WHERE owner_address = s.owner_address)
			RETURNING position)
		UPDATE changes_head SET position = (SELECT position FROM base) + (SELECT count(*) FROM kept) WHERE EXISTS (SELECT FROM taken)`)
	batch.Queue(`SELECT position FROM changes_head`).QueryRow(func(row pgx.Row) error { return row.Scan(head) })
	return batch
}

// FollowChanges has the journal keep the changes of the scope's owner from now on. It returns the first and the last
// position from which they can be read, and counts up to most of the scope's changes after a position.
func (s *Store) FollowChanges(ctx context.Context, scope HistoryScope, after int64, most int) (first, head int64, count int, err error) {
	scopeColumn, value := scope.journalKey()
	batch := orderChanges(&head)
	batch.Queue(`
		INSERT INTO followed_owners (owner_address, kept_after) SELECT $1, position FROM changes_head
		ON CONFLICT (owner_address) DO UPDATE SET followed_at = now() RETURNING kept_after`, scope.Owner).
		QueryRow(func(row pgx.Row) error { return row.Scan(&first) })
	if err = s.pool.SendBatch(ctx, batch).Close(); err == nil && after >= first && after < head {
		err = s.pool.QueryRow(ctx, `SELECT count(*) FROM (SELECT FROM changes WHERE `+scopeColumn+` = $1 AND position > $2 ORDER BY position LIMIT $3) missed`,
			value, after, most).Scan(&count)
	}
	if err != nil {
		return 0, 0, 0, fmt.Errorf("follow changes: %w", err)
	}
	return first, head, count, nil
}

// ChangedSandboxes lists those sandboxes of the owners that have a change after a position.
func (s *Store) ChangedSandboxes(ctx context.Context, owners []string, after int64) ([]HistoryScope, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT DISTINCT owner_address, sandbox_id FROM changes WHERE owner_address = ANY($1) AND position > $2`, owners, after)
	scopes, err := pgx.CollectRows(rows, pgx.RowToStructByPos[HistoryScope])
	if err != nil {
		return nil, fmt.Errorf("list changed sandboxes: %w", err)
	}
	return scopes, nil
}

// journalEntry is a change, with the stage that its action or sandbox reached by it.
type journalEntry struct {
	Change
	actionID            uuid.NullUUID
	stage, sandboxStage string
}

// Changes reads up to limit of a scope's changes after a position. The scope must name its owner.
func (s *Store) Changes(ctx context.Context, scope HistoryScope, after int64, limit int) (ChangePage, error) {
	page, entries, err := s.readJournal(ctx, scope, after, limit)
	if err != nil || len(entries) == 0 {
		return page, err
	}
	page.More = len(entries) == limit
	if last := entries[len(entries)-1].Position; page.More || last > page.End {
		page.End = last
	}
	records, err := s.Records(ctx, column(entries, func(e journalEntry) uuid.UUID { return e.actionID.UUID }), false)
	for _, entry := range entries {
		current := entry.sandboxStage
		if record, found := records[entry.actionID.UUID]; found {
			entry.Record, entry.Finalized = &record, entry.stage == "finalized"
			current = fmt.Sprintf("%s %t", record.Status, record.Done())
		}
		if entry.Finalized || entry.stage == current {
			page.Changes = append(page.Changes, entry.Change)
		}
	}
	return page, err
}

// readJournal reads the head before the entries and the start after them, so that it misses nothing that is
// numbered or pruned in between.
func (s *Store) readJournal(ctx context.Context, scope HistoryScope, after int64, limit int) (page ChangePage, entries []journalEntry, err error) {
	scopeColumn, value := scope.journalKey()
	batch := &pgx.Batch{}
	batch.Queue(`SELECT position, set_config('enable_bitmapscan', 'off', true) FROM changes_head`).
		QueryRow(func(row pgx.Row) error { return row.Scan(&page.End, nil) })
	batch.Queue(`
		SELECT `+sandboxColumns+`, c.position, c.action_id, c.stage, s.stage
		FROM (SELECT * FROM changes WHERE `+scopeColumn+` = $1 AND position > $2 ORDER BY position LIMIT $3) c,
		LATERAL (SELECT *, sandbox_stage(wallet_address, paused, paused_reason, labels, rules_revision) AS stage FROM sandboxes WHERE id = c.sandbox_id OFFSET 0) s
		ORDER BY c.position`, value, after, limit).
		Query(func(rows pgx.Rows) (err error) {
			entries, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (journalEntry, error) {
				var e journalEntry
				err := row.Scan(append(e.Sandbox.fields(), &e.Position, &e.actionID, &e.stage, &e.sandboxStage)...)
				return e, err
			})
			return err
		})
	batch.Queue(`SELECT NOT EXISTS (SELECT FROM followed_owners WHERE owner_address = $1 AND kept_after <= $2)`, scope.Owner, after).
		QueryRow(func(row pgx.Row) error { return row.Scan(&page.Gap) })
	if err := s.pool.SendBatch(ctx, batch).Close(); err != nil {
		return page, nil, fmt.Errorf("read changes: %w", err)
	}
	return page, entries, nil
}

// PruneChanges notes that the owners are still followed. It deletes changes older than keep, and stops keeping those
// of an owner whom nobody has followed for as long.
func (s *Store) PruneChanges(ctx context.Context, followed []string, keep time.Duration) error {
	batch := &pgx.Batch{}
	batch.Queue(lockChangesSQL)
	batch.Queue(`UPDATE followed_owners SET followed_at = now() WHERE owner_address = ANY($1)`, followed)
	batch.Queue(`DELETE FROM followed_owners WHERE followed_at < now() - $1::interval`, keep)
	err := s.pool.SendBatch(ctx, batch).Close()
	// The changes go in small commits, because streams wait for the lock.
	for pruned := pruneChunk; err == nil && pruned == pruneChunk; {
		batch = &pgx.Batch{}
		batch.Queue(lockChangesSQL)
		batch.Queue(`
			WITH pruned AS (
				DELETE FROM changes WHERE position = ANY(ARRAY(
					SELECT position FROM changes WHERE position < (extract(epoch FROM now() - $1::interval) * 1e6)::bigint ORDER BY position LIMIT $2))
				RETURNING owner_address, position
			), noted AS (
				UPDATE followed_owners f SET kept_after = greatest(kept_after, p.last)
				FROM (SELECT owner_address, max(position) AS last FROM pruned GROUP BY 1) p WHERE f.owner_address = p.owner_address)
			SELECT count(*) FROM pruned`, keep, pruneChunk).QueryRow(func(row pgx.Row) error { return row.Scan(&pruned) })
		err = s.pool.SendBatch(ctx, batch).Close()
	}
	if err != nil {
		return fmt.Errorf("prune changes: %w", err)
	}
	return nil
}

// journalKey gives the column by which the journal is searched for a scope, and its value.
func (s HistoryScope) journalKey() (column string, value any) {
	if s.SandboxID == uuid.Nil {
		return "owner_address", s.Owner
	}
	return "sandbox_id", s.SandboxID
}
