package store

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A plan made while there is one sandbox is kept as the fleet grows, and an index by age covers them all.
func TestStore_PlannedForOneSandbox_ReadsOnlyThatSandbox(t *testing.T) {
	t.Parallel()
	p := newPen(t, openStore(t))
	meter := "program:" + memoProgram
	p.exec(`
		INSERT INTO usage_buckets
		SELECT $1, $2, now() - n * interval '1 minute', 60, 1 FROM generate_series(1, 1500) n ORDER BY md5(n::text)`, p.SandboxID, meter)
	p.exec(`
		INSERT INTO balance_points (sandbox_id, at, slot, sol, tokens)
		SELECT $1, now() - n * interval '1 second', 1, 1, '[]' FROM generate_series(1, 5000) n`, p.SandboxID)
	p.exec(`ANALYZE usage_buckets, balance_points`)
	plan := func(sql string, args ...any) string {
		rows, _ := p.pool.Query(t.Context(), `EXPLAIN `+sql, args...)
		lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		return strings.Join(lines, "\n")
	}
	for table, plan := range map[string]string{
		"usage_buckets":  plan(windowSumsSQL, []uuid.UUID{p.SandboxID}, []string{meter}, []int64{3600}),
		"balance_points": plan(balancePointsSQL, p.SandboxID, time.Now().Add(-time.Hour), 100),
	} {
		assert.Contains(t, plan, table+"_pkey")
		assert.NotContains(t, plan, table+"_by_age")
	}
}
