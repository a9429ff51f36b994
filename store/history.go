package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

const (
	// scanBudget is how many records a page looks at when no index holds just its matches.
	scanBudget = 500
	// maxSandboxWalks is how many sandboxes, picked by their labels, are each read by their own index.
	maxSandboxWalks = 8
	// maxPageBytes ends a page early, counting each record as the JSON that is stored for it.
	maxPageBytes = 2 << 20
)

// HistoryScope is one sandbox or, when SandboxID is zero, all of an owner's.
type HistoryScope struct {
	Owner     string
	SandboxID uuid.UUID
}

// scopeSQL is how a query keeps to a scope, whose value it takes as text.
type scopeSQL struct {
	// column is of actions and history, cast gives its type, and keyColumn is of history_index.
	column, cast, keyColumn string
}

var (
	ownerScope   = scopeSQL{"owner_address", "::text", "owner_key"}
	sandboxScope = scopeSQL{"sandbox_id", "::uuid", "sandbox_key"}
)

func (s HistoryScope) sql() (scope scopeSQL, value string) {
	if s.SandboxID == uuid.Nil {
		return ownerScope, s.Owner
	}
	return sandboxScope, s.SandboxID.String()
}

// HistoryPosition is a record's place in history's order.
type HistoryPosition struct {
	CreatedAt time.Time
	ID        uuid.UUID
}

func (p HistoryPosition) isOlderThan(other HistoryPosition) bool {
	return cmp.Or(p.CreatedAt.Compare(other.CreatedAt), slices.Compare(p.ID[:], other.ID[:])) < 0
}

// HistoryQuery asks for one page, newest first. A zero filter matches everything.
type HistoryQuery struct {
	HistoryScope
	Status sandbox.Status
	// Program and Mint are addresses. A record has a mint if it moved it, or if its request or refusal names it.
	Program, Mint string
	// Since is inclusive, and Until is not.
	Since, Until time.Time
	AgentID      uuid.UUID
	// Actions keeps the records of any of these kinds of action.
	Actions []string
	// ByOwner keeps what the owner asked for, which leaves out agents' actions and external records.
	ByOwner bool
	// Labels keeps, of an owner's sandboxes, those that have all of them.
	Labels []string
	// Before is the position that the previous page gave.
	Before     *HistoryPosition
	Limit      int
	IncludeRaw bool
}

// History returns a page, and the position to carry on from if there may be more.
//
// The work for a page is bounded, so a page before the last can be short or even empty. That happens when its records
// are very large, or when few records match two of Mint, Program, AgentID and Labels together.
func (s *Store) History(ctx context.Context, query HistoryQuery) ([]sandbox.Record, *HistoryPosition, error) {
	search, err := s.planSearch(ctx, query)
	if err != nil {
		return nil, nil, fmt.Errorf("read history: %w", err)
	}
	candidates, err := s.findCandidates(ctx, search)
	if err != nil {
		return nil, nil, fmt.Errorf("read history: %w", err)
	}
	records, next, err := s.readPage(ctx, search, candidates)
	if err != nil {
		return nil, nil, fmt.Errorf("read history: %w", err)
	}
	return records, next, nil
}

// search is how a query will be answered.
type search struct {
	HistoryQuery
	scope  scopeSQL
	scopes []string
	// tags are those that a record must have. walks are those of them that history_index holds.
	tags, walks []tag
	// budget is how many entries each walk reads.
	budget int
}

func (s *Store) planSearch(ctx context.Context, query HistoryQuery) (*search, error) {
	scope, value := query.sql()
	plan := &search{HistoryQuery: query, scope: scope, scopes: []string{value}, tags: []tag{}}
	if query.Mint != "" {
		plan.tags = append(plan.tags, mintTag(query.Mint))
	}
	if query.Program != "" {
		plan.tags = append(plan.tags, programTag(query.Program))
	}
	if query.AgentID != uuid.Nil {
		plan.tags = append(plan.tags, agentTag(query.AgentID))
	}
	plan.walks = slices.DeleteFunc(slices.Clone(plan.tags), func(t tag) bool { return t < 0 })
	indexed := len(plan.tags) <= 1 && len(plan.walks) == len(plan.tags)
	if len(plan.walks) == 0 {
		plan.walks = []tag{everyRecord}
	}

	if query.SandboxID != uuid.Nil {
		plan.Labels = nil
	} else if len(query.Labels) > 0 {
		rows, _ := s.pool.Query(ctx, `SELECT id::text FROM sandboxes WHERE owner_address = $1 AND labels @> $2 LIMIT $3`,
			query.Owner, query.Labels, maxSandboxWalks+1)
		labelled, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return nil, err
		}
		if len(labelled) <= maxSandboxWalks {
			plan.scope, plan.scopes = sandboxScope, labelled
		} else {
			indexed = false
		}
	}
	if plan.budget = query.Limit + 1; !indexed {
		plan.budget = max(plan.budget, scanBudget)
	}
	return plan, nil
}

// matchesSQL checks a record, named a, against every filter but those of time.
const matchesSQL = `a.tags @> @tags AND @status IN ('', a.status) AND (cardinality(@actions::text[]) = 0 OR a.action = ANY(@actions))
	AND (NOT @by_owner OR a.agent_id IS NULL AND a.action <> 'external')
	AND (cardinality(@labels::text[]) = 0 OR (SELECT labels @> @labels FROM sandboxes WHERE id = a.sandbox_id))`

func (s *search) arguments() pgx.NamedArgs {
	before := HistoryPosition{CreatedAt: endOfTime}
	if !s.Until.IsZero() {
		before.CreatedAt = s.Until
	}
	if s.Before != nil && s.Before.isOlderThan(before) {
		before = *s.Before
	}
	return pgx.NamedArgs{
		"scopes": s.scopes, "lanes": s.lanes(), "walks": s.walks, "budget": s.budget, "tags": s.tags, "status": string(s.Status),
		"actions": neverNil(s.Actions), "by_owner": s.ByOwner, "labels": neverNil(s.Labels),
		"since": s.Since, "before_time": before.CreatedAt, "before_id": before.ID, "rows": s.Limit + 1, "raw": s.IncludeRaw,
	}
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// candidatesSQL walks history_index under each tag, in history's order, and stops at the budget, so the size of history
// does not matter. The actions that are not yet in history are few, and it adds those that match. One statement reads
// both tables, so an action that moves from one to the other is seen once.
func (s *search) candidatesSQL() string {
	inRange := func(id string) string {
		return `created_at >= @since AND created_at <= @before_time AND (created_at < @before_time OR ` + id + ` < @before_id)`
	}
	return `
		WITH live AS MATERIALIZED (
			SELECT newest.* FROM unnest(@scopes::text[]) scope, unnest(ARRAY['queued', 'held', 'sent']) live_status, LATERAL (
				SELECT created_at, id FROM actions a
				WHERE @status IN ('', live_status) AND ` + s.scope.column + ` = scope` + s.scope.cast + ` AND status = live_status
					AND ` + inRange("id") + ` AND ` + matchesSQL + `
				ORDER BY created_at DESC FETCH FIRST (@budget::integer) ROWS WITH TIES) newest)
		SELECT walk, found.* FROM unnest(@walks::bigint[]) walk, LATERAL (
			SELECT newest.* FROM unnest(@scopes::text[]) scope, unnest(@lanes::text[]) lane,
				LATERAL ` + newestSQL(s.scope.keyColumn, "history_key(scope, lane, walk)", inRange("action_id"), "@budget::integer") + ` newest
			UNION ALL SELECT * FROM live
			ORDER BY created_at DESC, id DESC LIMIT @budget::integer) found`
}

// findCandidates gives, newest first, positions among which are all the matches down to the last of them.
// Of several walks it takes the one that reached furthest back, which is that of the rarest tag.
func (s *Store) findCandidates(ctx context.Context, search *search) ([]HistoryPosition, error) {
	type entry struct {
		Walk tag
		HistoryPosition
	}
	entries, err := walkIndex(ctx, s, func(row pgx.CollectableRow) (e entry, err error) {
		err = row.Scan(&e.Walk, &e.CreatedAt, &e.ID)
		return e, err
	}, search.candidatesSQL(), search.arguments())
	if err != nil {
		return nil, err
	}
	walks := map[tag][]HistoryPosition{}
	for _, e := range entries {
		walks[e.Walk] = append(walks[e.Walk], e.HistoryPosition)
	}
	var best []HistoryPosition
	for _, walk := range search.walks {
		found := walks[walk]
		if len(found) < search.budget {
			return found, nil
		}
		if best == nil || found[len(found)-1].isOlderThan(best[len(best)-1]) {
			best = found
		}
	}
	return best, nil
}

// pageSQL reads the candidates in order, and stops when the page is full.
func (s *search) pageSQL() string {
	return `
		SELECT r.* FROM unnest(@times::timestamptz[], @ids::uuid[]) WITH ORDINALITY candidate (created_at, id, position),
		LATERAL (` + selectRecord("@raw") + `
			WHERE a.id = candidate.id AND a.created_at = candidate.created_at AND a.` + s.scope.column + `::text = ANY(@scopes) AND ` + matchesSQL + `
			OFFSET 0) r
		ORDER BY position LIMIT @rows`
}

func (s *search) pageArguments(candidates []HistoryPosition) pgx.NamedArgs {
	arguments := s.arguments()
	arguments["times"] = column(candidates, func(p HistoryPosition) time.Time { return p.CreatedAt })
	arguments["ids"] = column(candidates, func(p HistoryPosition) uuid.UUID { return p.ID })
	return arguments
}

func (s *Store) readPage(ctx context.Context, search *search, candidates []HistoryPosition) (records []sandbox.Record, next *HistoryPosition, err error) {
	records = []sandbox.Record{}
	if len(candidates) == 0 {
		return records, nil, nil
	}
	rows, _ := s.pool.Query(ctx, search.pageSQL(), search.pageArguments(candidates))
	defer rows.Close()
	for pageBytes := 0; rows.Next(); {
		if len(records) > 0 && (len(records) >= search.Limit || pageBytes >= maxPageBytes) {
			last := records[len(records)-1]
			return records, &HistoryPosition{CreatedAt: last.CreatedAt, ID: uuid.MustParse(last.ID)}, nil
		}
		record, size, err := scanSizedRecord(rows)
		if err != nil {
			return nil, nil, err
		}
		records, pageBytes = append(records, record), pageBytes+size
	}
	if len(candidates) == search.budget {
		next = &candidates[len(candidates)-1]
		inUTC(&next.CreatedAt)
	}
	return records, next, rows.Err()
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
