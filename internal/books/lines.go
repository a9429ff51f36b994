package books

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"paddock/internal/books/journal"
)

const day = 24 * time.Hour

// querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// eachFigure writes a piece of SQL for each figure, with the figure's column in place of #.
func eachFigure(piece string) string {
	return strings.Join(column(journal.Columns[:], func(name string) string { return strings.ReplaceAll(piece, "#", name) }), ", ")
}

// figureParameters stands for the arrays of figureArrays, from the parameter first on.
func figureParameters(first int) string {
	parameters := make([]string, len(journal.Columns))
	for i := range parameters {
		parameters[i] = fmt.Sprintf("$%d::bigint[]", first+i)
	}
	return strings.Join(parameters, ", ")
}

func figureArrays(rows []*journal.Figures) []any {
	arrays := make([]any, len(journal.Columns))
	for i := range arrays {
		arrays[i] = column(rows, func(f *journal.Figures) int64 { return f[i] })
	}
	return arrays
}

func figureTargets(f *journal.Figures) []any {
	targets := make([]any, len(f))
	for i := range f {
		targets[i] = &f[i]
	}
	return targets
}

var (
	figureColumns = eachFigure("#")
	storedFigures = eachFigure("nullif(#, 0)")
	addedFigures  = eachFigure("# = nullif(coalesce(old.#, 0) + coalesce(excluded.#, 0), 0)")
	selectLines   = `SELECT sandbox_id, at, action_id, agent_id, slot, number, kind, asset, units::text, bought::text, deposited::text, ` +
		eachFigure("coalesce(#, 0)") + ` FROM `
)

func numeric(n *big.Int) pgtype.Numeric { return pgtype.Numeric{Int: n, Valid: n != nil} }

// integer scans a numeric that was cast to text. A null leaves it as it is.
type integer struct{ *big.Int }

func (n integer) ScanText(text pgtype.Text) error {
	if !text.Valid {
		return nil
	}
	return n.UnmarshalText([]byte(text.String))
}

func readLines(ctx context.Context, db querier, from string, args ...any) ([]*journal.Line, error) {
	rows, _ := db.Query(ctx, selectLines+from, args...)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*journal.Line, error) {
		l := &journal.Line{Units: new(big.Int), Bought: new(big.Int), Deposited: new(big.Int)}
		return l, row.Scan(append([]any{
			&l.SandboxID, &l.At, &l.ActionID, &l.AgentID, &l.Slot, &l.Number, (*string)(&l.Kind), (*string)(&l.Asset),
			integer{l.Units}, integer{l.Bought}, integer{l.Deposited},
		}, figureTargets(&l.Figures)...)...)
	})
}

func originArrays(origins []journal.Origin) []any {
	return []any{
		column(origins, func(o journal.Origin) uuid.UUID { return o.SandboxID }),
		column(origins, func(o journal.Origin) time.Time { return o.At }),
		column(origins, func(o journal.Origin) uuid.UUID { return o.ActionID }),
	}
}

func linesOfRecords(ctx context.Context, db querier, records []journal.Origin) ([]*journal.Line, error) {
	return readLines(ctx, db, `
		unnest($1::uuid[], $2::timestamptz[], $3::uuid[]) r (box, dated, id),
		LATERAL (SELECT * FROM book_lines WHERE sandbox_id = r.box AND at = r.dated AND action_id = r.id OFFSET 0) l`, originArrays(records)...)
}

// costedLinesFrom reads each sandbox's lines that have an asset, from a slot on.
func costedLinesFrom(ctx context.Context, db querier, slots map[uuid.UUID]uint64) ([]*journal.Line, error) {
	ids := slices.Collect(maps.Keys(slots))
	return readLines(ctx, db, `
		unnest($1::uuid[], $2::bigint[]) s (id, first),
		LATERAL (SELECT * FROM book_lines WHERE sandbox_id = s.id AND slot >= s.first AND units IS NOT NULL ORDER BY slot OFFSET 0) l`,
		ids, column(ids, func(id uuid.UUID) uint64 { return slots[id] }))
}

// Only revaluations meet a row that is there already.
var insertLines = `
	INSERT INTO book_lines AS old (sandbox_id, at, action_id, number, agent_id, slot, kind, asset, units, bought, deposited, ` + figureColumns + `)
	SELECT sandbox_id, at, action_id, number, agent_id, slot, kind, asset, units, bought, deposited, ` + storedFigures + `
	FROM unnest($1::uuid[], $2::timestamptz[], $3::uuid[], $4::smallint[], $5::uuid[], $6::bigint[], $7::text[], $8::text[],
		$9::numeric[], $10::numeric[], $11::numeric[], ` + figureParameters(12) + `)
		l (sandbox_id, at, action_id, number, agent_id, slot, kind, asset, units, bought, deposited, ` + figureColumns + `)
	ON CONFLICT (sandbox_id, at, action_id, number) DO UPDATE SET ` + addedFigures

func lineKeyArrays(lines []*journal.Line) []any {
	return append(originArrays(column(lines, func(l *journal.Line) journal.Origin { return l.Origin })),
		column(lines, func(l *journal.Line) int16 { return int16(l.Number) }))
}

func queueLines(batch *pgx.Batch, removed, added []*journal.Line) {
	if len(removed) > 0 {
		batch.Queue(`
			DELETE FROM book_lines WHERE ctid = ANY(ARRAY(
				SELECT (SELECT ctid FROM book_lines WHERE sandbox_id = r.box AND at = r.dated AND action_id = r.id AND number = r.place)
				FROM unnest($1::uuid[], $2::timestamptz[], $3::uuid[], $4::smallint[]) r (box, dated, id, place)))`, lineKeyArrays(removed)...)
	}
	if len(added) == 0 {
		return
	}
	batch.Queue(insertLines, slices.Concat(lineKeyArrays(added), []any{
		column(added, func(l *journal.Line) uuid.UUID { return l.AgentID }),
		column(added, func(l *journal.Line) uint64 { return l.Slot }),
		column(added, func(l *journal.Line) string { return string(l.Kind) }),
		column(added, func(l *journal.Line) string { return string(l.Asset) }),
		column(added, func(l *journal.Line) pgtype.Numeric { return numeric(l.Units) }),
		column(added, func(l *journal.Line) pgtype.Numeric { return numeric(l.Bought) }),
		column(added, func(l *journal.Line) pgtype.Numeric { return numeric(l.Deposited) }),
	}, figureArrays(column(added, func(l *journal.Line) *journal.Figures { return &l.Figures })))...)
}

// queueDays moves one table of sums by day along with the lines. The table's rows are told apart by one more column.
func queueDays[Key comparable](batch *pgx.Batch, table, keyColumn, keyType string, removed, added []*journal.Line, keyOf func(*journal.Line) Key) {
	type row struct {
		sandboxID uuid.UUID
		day       time.Time
		key       Key
	}
	changes := map[row]*journal.Figures{}
	for sign, lines := range map[int64][]*journal.Line{-1: removed, 1: added} {
		for _, line := range lines {
			sumAt(changes, row{line.SandboxID, line.At.UTC().Truncate(day), keyOf(line)}).Add(&line.Figures, sign)
		}
	}
	maps.DeleteFunc(changes, func(_ row, change *journal.Figures) bool { return *change == journal.Figures{} })
	if len(changes) == 0 {
		return
	}
	rows, keys := slices.Collect(maps.Keys(changes)), `sandbox_id, at, `+keyColumn
	batch.Queue(`
		INSERT INTO `+table+` AS old (`+keys+`, `+figureColumns+`) SELECT `+keys+`, `+storedFigures+`
		FROM unnest($1::uuid[], $2::timestamptz[], $3::`+keyType+`[], `+figureParameters(4)+`) d (`+keys+`, `+figureColumns+`)
		ON CONFLICT (`+keys+`) DO UPDATE SET `+addedFigures,
		append([]any{
			column(rows, func(r row) uuid.UUID { return r.sandboxID }), column(rows, func(r row) time.Time { return r.day }),
			column(rows, func(r row) Key { return r.key }),
		}, figureArrays(column(rows, func(r row) *journal.Figures { return changes[r] }))...)...)
}

// sumAt gives a key's sum, which is zero at first.
func sumAt[Key comparable](sums map[Key]*journal.Figures, key Key) *journal.Figures {
	if sums[key] == nil {
		sums[key] = &journal.Figures{}
	}
	return sums[key]
}
