package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3"
	"golang.org/x/sync/errgroup"

	"paddock/sandbox"
	"paddock/store/internal/pack"
)

const (
	// splitVersion is the migration that copies the actions which migration 7 set aside.
	splitVersion = 8
	splitJob     = "split actions"
	// A page ends at the first of these two limits, which bounds the migration's memory.
	splitPageRows  = 1000
	splitPageBytes = 8 << 20

	splitProgressInterval = 5 * time.Second
)

// splitMigration copies each action into actions or history, a page to a commit. Each commit notes how far the copy has
// come, so a run that is killed loses a page at most, and the next carries on. No service starts until it has finished.
//
// Attaching the old table as a first partition would be quicker. But its records would keep their size, retention could
// drop them only all at once, and every query would have to read two formats for ever.
func (s *Store) splitMigration() *goose.Migration {
	return goose.NewGoMigration(splitVersion, &goose.GoFunc{RunDB: func(ctx context.Context, _ *sql.DB) error { return s.splitActions(ctx) }}, nil)
}

func (s *Store) splitActions(ctx context.Context) error {
	var remains bool
	if err := s.pool.QueryRow(ctx, `SELECT to_regclass('unsplit_actions') IS NOT NULL`).Scan(&remains); err != nil || !remains {
		return err
	}
	after, err := s.Checkpoint(ctx, splitJob)
	if err != nil {
		return err
	}
	var total int
	if err := s.pool.QueryRow(ctx, `SELECT count(*) FROM unsplit_actions WHERE id > $1`, after).Scan(&total); err != nil {
		return err
	}

	// One page is read and packed while the page before it is written.
	pages := make(chan []unsplitAction)
	steps, stepCtx := errgroup.WithContext(ctx)
	steps.Go(func() error { return s.readUnsplit(stepCtx, after, pages) })
	steps.Go(func() error { return s.writeSplit(stepCtx, total, pages) })
	if err := steps.Wait(); err != nil {
		return fmt.Errorf("copy actions into history: %w", err)
	}
	batch := &pgx.Batch{}
	batch.Queue(`DELETE FROM backfill_checkpoints WHERE job = $1`, splitJob)
	batch.Queue(`DROP TABLE unsplit_actions, action_transactions`)
	return s.commitBatch(ctx, batch)
}

// unsplitAction is what the copy works out for one action. The database copies the other columns itself.
type unsplitAction struct {
	id, sandboxID uuid.UUID
	createdAt     time.Time
	effects, raw  []byte
	tags          tagSet
	decoded       bool
	// called has the programs and token changes of an action that was signed.
	called sandbox.Effects
}

func (s *Store) readUnsplit(ctx context.Context, after uuid.UUID, pages chan<- []unsplitAction) error {
	defer close(pages)
	for {
		page, err := s.unsplitPage(ctx, after)
		if err != nil || len(page) == 0 {
			return err
		}
		select {
		case pages <- page:
			after = page[len(page)-1].id
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Store) unsplitPage(ctx context.Context, after uuid.UUID) (page []unsplitAction, err error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT id, sandbox_id, created_at, agent_id, signature IS NOT NULL, request, refusal, effects,
			(SELECT raw FROM action_transactions WHERE action_id = a.id)
		FROM unsplit_actions a WHERE id > $1 ORDER BY id LIMIT $2`, after, splitPageRows)
	defer rows.Close()
	for size := 0; size < splitPageBytes && rows.Next(); {
		var (
			a                              unsplitAction
			agentID                        uuid.NullUUID
			signed                         bool
			request, refusal, effects, raw []byte
			refused                        *sandbox.Refusal
		)
		if err := rows.Scan(&a.id, &a.sandboxID, &a.createdAt, &agentID, &signed, &request, &refusal, &effects, &raw); err != nil {
			return nil, err
		}
		// JSON that does not read is copied all the same, with fewer tags.
		summary, _ := summarize(effects), readStored(refusal, &refused)
		a.effects, a.raw, a.decoded = pack.Pack(effects), pack.Pack(raw), summary.isDecoded()
		a.tags.addRequest(agentID.UUID, request)
		a.tags.addEffects(summary.effects())
		a.tags.addRefusal(refused)
		if signed {
			a.called = *summary.effects()
		}
		page, size = append(page, a), size+len(a.effects)+len(a.raw)
	}
	return page, rows.Err()
}

func (s *Store) writeSplit(ctx context.Context, total int, pages <-chan []unsplitAction) error {
	copied, started, reported := 0, time.Now(), time.Time{}
	for page := range pages {
		if err := s.makePartitionsFor(ctx, column(page, func(a unsplitAction) time.Time { return a.createdAt })); err != nil {
			return err
		}
		if err := s.commitBatch(ctx, splitBatch(page)); err != nil {
			return err
		}
		if copied += len(page); time.Since(reported) >= splitProgressInterval || copied == total {
			left := time.Duration(float64(time.Since(started)) * float64(total-copied) / float64(copied))
			s.logger.InfoContext(ctx, "migrating history", "copied", copied, "of", total, "left", left.Round(time.Second).String())
			reported = time.Now()
		}
	}
	return nil
}

// copyingSQL keeps the rest of a transaction from announcing its records to webhooks.
const copyingSQL = `SELECT set_config('paddock.copying', 'on', true)`

func splitBatch(page []unsplitAction) *pgx.Batch {
	batch := &pgx.Batch{}
	batch.Queue(copyingSQL)
	batch.Queue(`
		WITH a AS MATERIALIZED (
			SELECT old.*, old.guard_pipeline AS pipeline, new.packed_effects, new.raw, new.tags::bigint[], new.decoded
			FROM unnest($1::uuid[], $2::bytea[], $3::bytea[], $4::text[], $5::boolean[]) new (id, packed_effects, raw, tags, decoded),
				LATERAL (SELECT * FROM unsplit_actions WHERE id = new.id OFFSET 0) old
		), keyed AS (
			INSERT INTO idempotency_keys (sandbox_id, agent_id, key, action_id, created_at, request_hash)
			SELECT sandbox_id, coalesce(agent_id, `+noAgentSQL+`), idempotency_key, id, created_at, request_hash FROM a WHERE idempotency_key IS NOT NULL
		), signed AS (
			INSERT INTO signatures SELECT signature_digest(sandbox_id, signature), id, created_at FROM a WHERE signature IS NOT NULL
		), live AS (
			INSERT INTO actions (`+carriedColumns+`, status, effects, tags, key_hash, attempt, next_attempt_at, queue)
			SELECT `+carriedColumns+`, status, packed_effects, tags, key_hash, attempt, next_attempt_at, queue FROM a WHERE status IN ('queued', 'sent')
		)
		INSERT INTO history (`+carriedColumns+`, status, effects, tags, raw, decoded, slot, network_fee, error, refusal, violation, landed_at, read_at)
		SELECT `+carriedColumns+`, status, packed_effects, tags, raw, decoded, slot, network_fee, error, refusal, violation, landed_at, read_at
		FROM a WHERE status NOT IN ('queued', 'sent')`,
		column(page, func(a unsplitAction) uuid.UUID { return a.id }),
		column(page, func(a unsplitAction) []byte { return a.effects }),
		column(page, func(a unsplitAction) []byte { return a.raw }),
		column(page, func(a unsplitAction) string { return a.tags.literal() }),
		column(page, func(a unsplitAction) bool { return a.decoded }))
	contacts := contactSet{}
	for i := range page {
		contacts.add(page[i].sandboxID, &page[i].called)
	}
	contacts.queue(batch)
	batch.Queue(setCheckpointSQL, splitJob, page[len(page)-1].id)
	return batch
}

// effectsSummary is the part of stored effects that says how a record is found, and whether it is whole.
type effectsSummary struct {
	Programs    []sandbox.ProgramRef `json:"programs"`
	TokenDeltas []sandbox.TokenDelta `json:"tokenDeltas"`
	SolDelta    *sandbox.Delta       `json:"solDelta"`
	Events      []struct{}           `json:"events"`
}

// summarize gives as much as it can read.
func summarize(effects []byte) *effectsSummary {
	summary := &effectsSummary{}
	_ = readStored(effects, summary)
	return summary
}

func (e *effectsSummary) effects() *sandbox.Effects {
	return &sandbox.Effects{Programs: e.Programs, TokenDeltas: e.TokenDeltas}
}

func (e *effectsSummary) isDecoded() bool {
	return e.SolDelta != nil && e.TokenDeltas != nil && e.Events != nil
}
