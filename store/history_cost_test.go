package store

import (
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

var benchRecords = flag.Int("records", 200_000, "how many records BenchmarkHistoryPage and BenchmarkMigration start with")

// growHistory spreads records of one sandbox over a year. The program Odd never meets the mint Even, though each is in half
// of them. Only the 30 oldest have the rare status, action, sender, program and mint, which is the worst case for a scan.
func growHistory(p *pen, records int) {
	p.exec(`SELECT make_history_partitions(ARRAY(SELECT generate_series($1::timestamptz, $1::timestamptz + interval '1 year', '1 day')))`, historyEpoch)
	effects := packEffects(&sandbox.Effects{
		Programs:     []sandbox.ProgramRef{{ProgramID: memoProgram, Name: "Memo"}},
		Instructions: []sandbox.Instruction{{Program: memoProgram, Name: "memo", Args: map[string]any{"memo": "text"}}},
	})
	usual := func(program, mint string) []tag {
		return []tag{agentTag(p.AgentID), programTag(memoProgram), programTag(program), mintTag(mint)}
	}
	const rowsPerCommit = 50_000
	for first := 1; first <= records; first += rowsPerCommit {
		p.exec(`
			INSERT INTO history (id, sandbox_id, owner_address, agent_id, created_at, action, status, effects, network_fee, tags)
			SELECT lpad(to_hex(n::bigint << 16), 32, '0')::uuid, $1, 'owner', CASE WHEN n > 30 THEN $2::uuid END,
				$3::timestamptz + n * interval '364 days' / $4::integer,
				CASE WHEN n <= 30 THEN 'withdraw' ELSE 'call' END, CASE WHEN n <= 30 THEN 'failed' ELSE 'landed' END, $7, 5000,
				CASE WHEN n <= 30 THEN $8::bigint[] WHEN n % 2 = 0 THEN $9::bigint[] ELSE $10::bigint[] END
			FROM generate_series($5::integer, least($4, $6::integer)) n`,
			p.SandboxID, p.AgentID, historyEpoch, records, first, first+rowsPerCommit-1, effects,
			[]tag{programTag("Rare"), mintTag("Rare")}, usual("Even", "Even"), usual("Odd", "Odd"))
	}
}

// historyFilters gives every filter and pair of filters, with usual, rare and absent values, in both scopes.
func historyFilters(p *pen) map[string]HistoryQuery {
	// More idle sandboxes than are walked one by one have the label many, and one has the label few.
	p.exec(`
		INSERT INTO sandboxes (id, owner_address, name, labels)
		SELECT gen_random_uuid(), 'owner', n, CASE n WHEN 0 THEN '{few}' ELSE '{many}' END::text[] FROM generate_series(0, $1::integer) n`, maxSandboxWalks+1)
	type filter struct {
		kind, value string
		set         func(*HistoryQuery)
	}
	filters := []filter{
		{"no", "filter", func(*HistoryQuery) {}},
		{"owner's", "own", func(q *HistoryQuery) { q.ByOwner = true }},
		{"since", "june", func(q *HistoryQuery) { q.Since = historyEpoch.AddDate(0, 5, 0) }},
		{"until", "february", func(q *HistoryQuery) { q.Until = historyEpoch.AddDate(0, 1, 0) }},
		{"cursor", "march", func(q *HistoryQuery) { q.Before = &HistoryPosition{CreatedAt: historyEpoch.AddDate(0, 2, 0)} }},
		{"agent", "usual", func(q *HistoryQuery) { q.AgentID = p.AgentID }},
		{"agent", "absent", func(q *HistoryQuery) { q.AgentID = uuid.Max }},
	}
	add := func(kind string, set func(*HistoryQuery, string), values ...string) {
		for _, value := range values {
			filters = append(filters, filter{kind, value, func(q *HistoryQuery) { set(q, value) }})
		}
	}
	add("status", func(q *HistoryQuery, value string) { q.Status = sandbox.Status(value) }, "landed", "failed", "expired")
	add("action", func(q *HistoryQuery, value string) { q.Actions = []string{value} }, "call", "withdraw", "external")
	add("program", func(q *HistoryQuery, value string) { q.Program = value }, "Odd", "Rare", "Absent", memoProgram, computeBudgetProgram)
	add("mint", func(q *HistoryQuery, value string) { q.Mint = value }, "Even", "Rare", "Absent")
	add("label", func(q *HistoryQuery, value string) { q.Labels = []string{value} }, "few", "many")

	queries := map[string]HistoryQuery{}
	for i, first := range filters {
		for _, second := range filters[i:] {
			if first.kind == second.kind && first.kind != "no" {
				continue
			}
			query := HistoryQuery{HistoryScope: HistoryScope{Owner: "owner"}, Limit: sandbox.DefaultHistoryLimit}
			first.set(&query)
			second.set(&query)
			name := first.kind + " " + first.value + ", " + second.kind + " " + second.value
			queries["owner: "+name] = query
			query.SandboxID = p.SandboxID
			queries["sandbox: "+name] = query
		}
	}
	return queries
}

// rowsRead counts the rows that a page takes from tables, which unlike its time does not depend on the machine.
func rowsRead(t testing.TB, s *Store, query HistoryQuery) int {
	t.Helper()
	search, err := s.planSearch(t.Context(), query)
	require.NoError(t, err)
	candidates, err := s.findCandidates(t.Context(), search)
	require.NoError(t, err)
	rows := 0.0
	for _, sql := range []string{search.candidatesSQL(), search.pageSQL()} {
		plans, err := walkIndex(t.Context(), s, pgx.RowTo[[]struct{ Plan planNode }], `EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) `+sql, search.pageArguments(candidates))
		require.NoError(t, err)
		rows += plans[0][0].Plan.rowsRead()
	}
	return int(rows)
}

type planNode struct {
	Table   string  `json:"Relation Name"`
	Rows    float64 `json:"Actual Rows"`
	Removed float64 `json:"Rows Removed by Filter"`
	Loops   float64 `json:"Actual Loops"`
	Plans   []planNode
}

func (n planNode) rowsRead() (rows float64) {
	if n.Table != "" {
		rows = (n.Rows + n.Removed) * n.Loops
	}
	for _, child := range n.Plans {
		rows += child.rowsRead()
	}
	return rows
}

func TestHistory_APageReadsBoundedRowsWhateverItsFilters(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	growHistory(p, 40*scanBudget)
	queries := historyFilters(p)
	// Explaining is slow, so each round takes every ninth query, and the worst pair.
	for round, statistics := range []string{"no", "fresh"} {
		for i, name := range slices.Sorted(maps.Keys(queries)) {
			if i%9 == round || name == "sandbox: program Odd, mint Even" {
				assert.Less(t, rowsRead(t, p.Store, queries[name]), 5*scanBudget, "%s, with %s statistics", name, statistics)
			}
		}
		p.exec(`ANALYZE`)
	}
}

// BenchmarkHistoryPage times a page under every filter and pair of filters, and compares the slowest with one that has none.
func BenchmarkHistoryPage(b *testing.B) {
	p := newPen(b, openStore(b))
	growHistory(p, *benchRecords)
	queries := historyFilters(p)
	p.exec(`VACUUM ANALYZE`)
	took := map[string][]time.Duration{}
	for b.Loop() {
		for name, query := range queries {
			started := time.Now()
			_, _, err := p.History(b.Context(), query)
			require.NoError(b, err)
			took[name] = append(took[name], time.Since(started))
		}
	}
	median := func(name string) time.Duration { return slices.Sorted(slices.Values(took[name]))[len(took[name])/2] }
	slowest := slices.SortedFunc(maps.Keys(took), func(a, b string) int { return int(median(b) - median(a)) })
	for _, name := range slowest[:5] {
		b.Logf("%s: %v", name, median(name))
	}
	plain := median("sandbox: no filter, no filter")
	b.ReportMetric(float64(len(queries)), "queries")
	b.ReportMetric(1000*plain.Seconds(), "ms-unfiltered")
	b.ReportMetric(float64(median(slowest[0]))/float64(plain), "slowest/unfiltered")
}
