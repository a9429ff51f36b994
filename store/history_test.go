package store

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

var historyEpoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

type pastAction struct {
	HistoryPosition
	pen           *pen
	status        sandbox.Status
	program, mint string
}

func (a pastAction) matches(q HistoryQuery) bool {
	return (q.SandboxID == uuid.Nil || q.SandboxID == a.pen.SandboxID) && (q.AgentID == uuid.Nil || q.AgentID == a.pen.AgentID) &&
		(q.Status == "" || q.Status == a.status) && (q.Program == "" || q.Program == a.program) && (q.Mint == "" || q.Mint == a.mint) &&
		!a.CreatedAt.Before(q.Since)
}

func (a pastAction) insert() {
	a.pen.exec(`
		WITH a AS (INSERT INTO actions (id, sandbox_id, owner_address, agent_id, created_at, action, status) VALUES ($1, $2, 'owner', $3, $4, 'invoke', $5))
		INSERT INTO action_tags SELECT $2, 'owner', unnest(ARRAY['p' || $6, 'm' || $7]), $4, $1`,
		a.ID, a.pen.SandboxID, a.pen.AgentID, a.CreatedAt, string(a.status), a.program, a.mint)
}

func TestHistory_PagesMatchAPlainFilterWhileActionsArrive(t *testing.T) {
	t.Parallel()
	s, random := openStore(t), rand.New(rand.NewPCG(7, 7))
	pens := []*pen{newPen(t, s), newPen(t, s)}
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	var past []pastAction
	add := func(second int) {
		action := pastAction{
			HistoryPosition{historyEpoch.Add(time.Duration(second) * time.Second), uuid.New()},
			pens[random.IntN(2)], sandbox.Status(pick(everyStatus...)), pick("A", "B"), pick("X", "Y"),
		}
		action.insert()
		past = append(past, action)
	}
	for range 120 {
		add(random.IntN(10)) // Many share a time, as the rows of one commit do.
	}

	for round := range 60 {
		query := HistoryQuery{
			HistoryScope: HistoryScope{Owner: "owner", SandboxID: []uuid.UUID{uuid.Nil, pens[0].SandboxID}[random.IntN(2)]},
			AgentID:      []uuid.UUID{uuid.Nil, uuid.Nil, pens[0].AgentID}[random.IntN(3)],
			Status:       sandbox.Status(pick("", "", "landed", "failed")), Program: pick("", "A"), Mint: pick("", "X"),
			Since: historyEpoch.Add(time.Duration(random.IntN(4)) * time.Second), Limit: 5 + random.IntN(20),
		}
		slices.SortFunc(past, func(a, b pastAction) int {
			if order := b.CreatedAt.Compare(a.CreatedAt); order != 0 {
				return order
			}
			return slices.Compare(b.ID[:], a.ID[:])
		})
		var want, got []string
		for _, action := range past {
			if action.matches(query) {
				want = append(want, action.ID.String())
			}
		}
		for {
			records, next, err := s.History(t.Context(), query)
			require.NoError(t, err)
			got = append(got, column(records, func(r sandbox.Record) string { return r.ID })...)
			if query.Before = next; next == nil {
				break
			}
			require.Len(t, records, query.Limit, "a page before the last is full")
			add(100 + round)
		}
		require.Equal(t, want, got, "%+v", query)
	}
}

// growHistory adds rows to one sandbox. Only the 30 oldest have the rare status, program and mint,
// which is the worst case for a filter that has no index.
func growHistory(p *pen, from, to int) {
	p.exec(`
		WITH a AS (
			INSERT INTO actions (id, sandbox_id, owner_address, created_at, action, status, effects, network_fee)
			SELECT gen_random_uuid(), $1, 'owner', $2::timestamptz + n * interval '1 second', 'invoke', CASE WHEN n <= 30 THEN 'failed' ELSE 'landed' END, '{}', 5000
			FROM generate_series($3::integer, $4) n RETURNING id, created_at, status)
		INSERT INTO action_tags
		SELECT $1, 'owner', kind || CASE status WHEN 'failed' THEN 'Rare' ELSE 'Usual' END, created_at, id FROM a, unnest(ARRAY['p', 'm']) kind`,
		p.SandboxID, historyEpoch, from+1, to)
}

func historyFilters(p *pen) map[string]HistoryQuery {
	queries := map[string]HistoryQuery{}
	for name, query := range map[string]HistoryQuery{
		"none": {}, "usual status": {Status: "landed"}, "rare status": {Status: "failed"}, "absent status": {Status: "expired"},
		"usual program": {Program: "Usual"}, "rare program": {Program: "Rare"}, "usual mint": {Mint: "Usual"}, "rare mint": {Mint: "Rare"},
		"since": {Since: historyEpoch.Add(time.Minute)}, "deep cursor": {Before: &HistoryPosition{CreatedAt: historyEpoch.Add(100 * time.Second)}},
	} {
		query.Owner, query.Limit = "owner", 20
		queries["owner, "+name] = query
		query.SandboxID = p.SandboxID
		queries["sandbox, "+name] = query
	}
	return queries
}

// pagesTouched counts the database pages that a query reads, which unlike its time does not depend on the machine.
func pagesTouched(t testing.TB, s *Store, query HistoryQuery) int {
	t.Helper()
	type explained []struct {
		Plan struct {
			Hit  int `json:"Shared Hit Blocks"`
			Read int `json:"Shared Read Blocks"`
		}
	}
	sql, args := query.statement()
	rows, err := walkIndex(t.Context(), s, pgx.RowTo[explained], `EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) `+sql, args)
	require.NoError(t, err)
	return rows[0][0].Plan.Hit + rows[0][0].Plan.Read
}

func TestHistory_APageCostsTheSameWhateverTheTablesSize(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	// Statistics from a time of many small sandboxes tempt the planner to read all of this one and sort it.
	p.exec(`
		WITH a AS (
			INSERT INTO actions (id, sandbox_id, owner_address, created_at, action, status)
			SELECT gen_random_uuid(), md5((n % 500)::text)::uuid, (n % 500)::text, $1::timestamptz + n * interval '1 second', 'invoke', 'landed'
			FROM generate_series(1, 2000) n RETURNING *)
		INSERT INTO action_tags SELECT sandbox_id, owner_address, 'pUsual', created_at, id FROM a`, historyEpoch)
	p.exec(`ANALYZE actions, action_tags`)
	growHistory(p, 0, 20_000)
	for _, statistics := range []string{"stale", "fresh"} {
		for name, query := range historyFilters(p) {
			// The table alone has over 400 pages; 21 records take a few index descents each.
			assert.Less(t, pagesTouched(t, p.Store, query), 300, "%s, with %s statistics", name, statistics)
		}
		p.exec(`ANALYZE actions, action_tags`)
	}
}

func TestHistory_FindsAProgramThatHasNoTags(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	withMemo, without := p.newAction("a"), p.newAction("b")
	withMemo.Outline.Programs = []sandbox.ProgramRef{{ProgramID: baseline.Memo.String(), Name: "Memo"}}
	_, err := p.Accept(t.Context(), []NewAction{withMemo, without})
	require.NoError(t, err)
	records, _, err := p.History(t.Context(), HistoryQuery{HistoryScope: HistoryScope{Owner: "owner"}, Program: baseline.Memo.String(), Limit: 5})
	require.NoError(t, err)
	require.Equal(t, []string{withMemo.ID.String()}, column(records, func(r sandbox.Record) string { return r.ID }))
}
