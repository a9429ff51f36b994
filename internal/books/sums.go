package books

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/books/journal"
)

// endOfTime is later than any record, and the zero time earlier.
var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// grouping is what sums are told apart by: a column, the table that has it for whole days, and how it becomes a key.
type grouping struct{ column, days, key string }

var (
	bySandbox = grouping{"sandbox_id", "book_agent_days", "part::text"}
	byAgent   = grouping{"agent_id", "book_agent_days", "part::text"}
	byAsset   = grouping{"asset", "book_asset_days", "part"}
	byDay     = grouping{"date_bin('24 hours', at, '2000-01-01Z')", "book_agent_days", "to_char(part AT TIME ZONE 'UTC', 'YYYY-MM-DD')"}
	byHour    = grouping{"date_bin('1 hour', at, '2000-01-01Z')", "book_lines", `to_char(part AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:00:00"Z"')`}
	together  = grouping{"''::text", "book_agent_days", "part"}
)

func (g grouping) isTime() bool { return g == byDay || g == byHour }

// span is a period. Until is exclusive.
type span struct{ from, until time.Time }

var allTime = span{until: endOfTime}

// levels are the figures whose sum from the start says how things stand.
var levels = []journal.Figure{journal.Change, journal.Cost, journal.Gain, journal.UncostedValue, journal.Priced, journal.Unread}

// sum adds up some figures, or all if none is given. It takes whole days from their sums, and the rest from the lines.
func sum(ctx context.Context, db querier, sandboxIDs []uuid.UUID, by grouping, period span, figures ...journal.Figure) (map[string]*journal.Figures, error) {
	if len(figures) == 0 {
		for figure := range journal.Columns {
			figures = append(figures, journal.Figure(figure))
		}
	}
	firstDay, lastDay := period.from.Add(day-1).Truncate(day), period.until.Truncate(day)
	if firstDay.After(lastDay) {
		firstDay, lastDay = period.until, period.until
	}
	names := column(figures, func(figure journal.Figure) string { return journal.Columns[figure] })
	between := func(table, from, until string) string {
		return `SELECT ` + by.column + ` AS part, ` + strings.Join(names, ", ") + ` FROM ` + table + `
			WHERE ` + from + `::timestamptz < ` + until + `::timestamptz AND sandbox_id = ANY($1) AND at >= ` + from + ` AND at < ` + until
	}
	rows, _ := db.Query(ctx, `
		SELECT `+by.key+`, `+strings.Join(column(names, func(name string) string { return "coalesce(sum(" + name + "), 0)::bigint" }), ", ")+`
		FROM (`+between("book_lines", "$2", "$3")+` UNION ALL `+between(by.days, "$3", "$4")+` UNION ALL `+between("book_lines", "$4", "$5")+`) parts
		GROUP BY part`, sandboxIDs, period.from, firstDay, lastDay, period.until)
	var (
		sums = map[string]*journal.Figures{}
		key  string
		row  journal.Figures
	)
	targets := append([]any{&key}, column(figures, func(figure journal.Figure) any { return &row[figure] })...)
	if _, err := pgx.ForEachRow(rows, targets, func() error { sums[key] = new(row); return nil }); err != nil {
		return nil, fmt.Errorf("sum the books: %w", err)
	}
	return sums, nil
}

// consistently runs reads that all see the books as of one moment.
func (b *Books) consistently(ctx context.Context, read func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, b.db, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, read)
}
