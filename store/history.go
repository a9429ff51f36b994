package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/names"
	"paddock/sandbox"
)

var everyStatus = names.Of(sandbox.Statuses())

// HistoryScope is one sandbox or, when SandboxID is zero, all of an owner's.
type HistoryScope struct {
	Owner     string
	SandboxID uuid.UUID
}

func (s HistoryScope) condition() (column string, value any) {
	if s.SandboxID == uuid.Nil {
		return "owner_address", s.Owner
	}
	return "sandbox_id", s.SandboxID
}

// HistoryPosition is a record's place in history's order.
type HistoryPosition struct {
	CreatedAt time.Time
	ID        uuid.UUID
}

// HistoryQuery asks for one page, newest first. A zero filter matches everything.
type HistoryQuery struct {
	HistoryScope
	Status sandbox.Status
	// Program and Mint are addresses.
	Program, Mint string
	Since         time.Time
	AgentID       uuid.UUID
	// Labels keeps, of an owner's sandboxes, those that have all of them.
	Labels []string
	// Before is the last record of the previous page.
	Before     *HistoryPosition
	Limit      int
	IncludeRaw bool
}

// History returns a page, and the position to carry on from if there is more.
func (s *Store) History(ctx context.Context, query HistoryQuery) ([]sandbox.Record, *HistoryPosition, error) {
	sql, args := query.statement()
	records, err := walkIndex(ctx, s, scanRecord, sql, args)
	if err != nil {
		return nil, nil, fmt.Errorf("read history: %w", err)
	}
	if len(records) <= query.Limit {
		return records, nil, nil
	}
	last := records[query.Limit-1]
	return records[:query.Limit], &HistoryPosition{CreatedAt: last.CreatedAt, ID: uuid.MustParse(last.ID)}, nil
}

// walkIndex runs a query that must read an index in order and stop at its limit. Going by the average sandbox,
// the planner would often rather read all of a sandbox's rows and sort them, which is ruinous for a busy one.
func walkIndex[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], sql string, args ...any) (found []T, err error) {
	batch := &pgx.Batch{}
	batch.Queue(`SELECT set_config('enable_sort', 'off', true), set_config('enable_bitmapscan', 'off', true)`)
	batch.Queue(sql, args...).Query(func(rows pgx.Rows) (err error) {
		found, err = pgx.CollectRows(rows, scan)
		return err
	})
	err = s.pool.SendBatch(ctx, batch).Close()
	return found, err
}

// statement walks indexes in history's order and stops at a full page, so the table's size does not matter.
// Of several filters, the one likely to be rarest picks the index and the others are probed row by row.
func (q HistoryQuery) statement() (string, pgx.NamedArgs) {
	var tags []string
	if q.Mint != "" {
		tags = append(tags, "@mint")
	}
	byRow := byAgent
	if isRoutine(q.Program) {
		byRow += ` AND (effects->'programs')::jsonb @> jsonb_build_array(jsonb_build_object('programId', substr(@program, 2)))`
	} else if q.Program != "" {
		tags = append(tags, "@program")
	}
	scopes, inScope := q.scopes()
	var walks string
	if q.Mint != "" || len(tags) > 0 && (q.Status == "" || q.Status == sandbox.StatusLanded) {
		walks = `LATERAL (
			SELECT action_id AS id, created_at FROM action_tags x
			WHERE ` + inScope + ` AND tag = ` + tags[0] + `
			  AND created_at >= @since AND (created_at, action_id) < (@before_time, @before_id)
			  AND (SELECT status = ANY(@statuses) AND ` + byRow + ` FROM actions WHERE id = x.action_id)` + probeTags("action_id", tags[1:]) + `
			ORDER BY created_at DESC, action_id DESC LIMIT @rows) newest`
	} else {
		walks = `unnest(@statuses::text[]) wanted (status), LATERAL (
			SELECT id, created_at FROM actions x
			WHERE ` + inScope + ` AND status = wanted.status AND ` + byRow + `
			  AND created_at >= @since AND (created_at, id) < (@before_time, @before_id)` + probeTags("id", tags) + `
			ORDER BY created_at DESC, id DESC LIMIT @rows) newest`
	}
	return `
		SELECT r.* FROM (SELECT newest.* FROM ` + scopes + walks + ` ORDER BY created_at DESC, id DESC LIMIT @rows) page,
		LATERAL (` + selectRecord("@raw") + ` WHERE a.id = page.id OFFSET 0) r
		ORDER BY page.created_at DESC, page.id DESC`, q.arguments()
}

const byAgent = `(@agent::uuid IS NULL OR agent_id = @agent)`

// scopes walks each sandbox by itself when a filter picks only some of an owner's.
func (q HistoryQuery) scopes() (from, condition string) {
	if q.SandboxID != uuid.Nil || len(q.Labels) == 0 && q.AgentID == uuid.Nil {
		scopeColumn, _ := q.condition()
		return "", scopeColumn + " = @scope"
	}
	return `(SELECT id AS picked FROM sandboxes s WHERE owner_address = @scope AND labels @> @labels
		AND (@agent::uuid IS NULL OR (SELECT true FROM grants WHERE agent_id = @agent AND sandbox_id = s.id)) OFFSET 0) boxes, `, "sandbox_id = picked"
}

func (q HistoryQuery) arguments() pgx.NamedArgs {
	_, scope := q.condition()
	before := HistoryPosition{CreatedAt: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
	if q.Before != nil {
		before = *q.Before
	}
	statuses := everyStatus
	if q.Status != "" {
		statuses = []string{string(q.Status)}
	}
	return pgx.NamedArgs{
		"scope": scope, "labels": neverNil(q.Labels), "agent": uuid.NullUUID{UUID: q.AgentID, Valid: q.AgentID != uuid.Nil},
		"statuses": statuses, "mint": "m" + q.Mint, "program": "p" + q.Program, "since": q.Since,
		"before_time": before.CreatedAt, "before_id": before.ID, "rows": q.Limit + 1, "raw": q.IncludeRaw,
	}
}

// probeTags uses scalar subqueries, which the planner cannot turn into a join that reads every tag.
func probeTags(idColumn string, tags []string) string {
	var conditions strings.Builder
	for _, tag := range tags {
		conditions.WriteString(` AND (SELECT true FROM action_tags t WHERE t.sandbox_id = x.sandbox_id AND t.tag = ` + tag +
			` AND t.created_at = x.created_at AND t.action_id = x.` + idColumn + `)`)
	}
	return conditions.String()
}

// Progress is how far an action has come.
type Progress struct {
	ID     uuid.UUID
	Status sandbox.Status
	// Done means that the status is final and the landing, if there is one, has been read.
	Done bool
}

// ProgressOf is a cheap look at many actions. It leaves out ids that it does not know.
func (s *Store) ProgressOf(ctx context.Context, ids []uuid.UUID) ([]Progress, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id, status, action_is_done(status, network_fee) FROM actions WHERE id = ANY($1)`, ids)
	progress, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Progress])
	if err != nil {
		return nil, fmt.Errorf("read actions' progress: %w", err)
	}
	return progress, nil
}

// ProgressSince looks at the actions created since a time, and at older ones that are queued or sent, oldest first.
func (s *Store) ProgressSince(ctx context.Context, scope HistoryScope, since time.Time, limit int) ([]Progress, error) {
	scopeColumn, value := scope.condition()
	progress, err := walkIndex(ctx, s, pgx.RowToStructByPos[Progress], `
		SELECT id, status, done FROM unnest($2::text[]) wanted (name), LATERAL (
			SELECT id, status, action_is_done(status, network_fee) AS done, created_at FROM actions
			WHERE `+scopeColumn+` = $1 AND status = wanted.name
			  AND created_at >= CASE WHEN wanted.name IN ('queued', 'sent') THEN '-infinity' ELSE $3::timestamptz END
			ORDER BY created_at DESC, id DESC LIMIT $4) recent
		ORDER BY created_at, id`, value, everyStatus, since, limit)
	if err != nil {
		return nil, fmt.Errorf("read recent actions' progress: %w", err)
	}
	return progress, nil
}
