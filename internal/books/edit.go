package books

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/books/journal"
)

// edit is one transaction's change to the books of some sandboxes, whose locks it holds.
type edit struct {
	tx             pgx.Tx
	now            time.Time
	removed, added []*journal.Line
	// positions has only those that the edit touches.
	positions map[uuid.UUID]journal.Positions
}

func (b *Books) edit(ctx context.Context, sandboxIDs []uuid.UUID, change func(*edit) error) error {
	return pgx.BeginFunc(ctx, b.db, func(tx pgx.Tx) error {
		e := &edit{tx: tx}
		locks := &pgx.Batch{}
		// A commit that is lost takes its part of the queue back with it, so it need not wait for the disk.
		locks.Queue(`SELECT now(), set_config('synchronous_commit', 'off', true)`).QueryRow(func(row pgx.Row) error { return row.Scan(&e.now, nil) })
		// A conflict locks the row even though nothing is updated.
		locks.Queue(`
			INSERT INTO book_locks SELECT DISTINCT unnest($1::uuid[]) ORDER BY 1
			ON CONFLICT (sandbox_id) DO UPDATE SET sandbox_id = excluded.sandbox_id WHERE false`, sandboxIDs)
		if err := tx.SendBatch(ctx, locks).Close(); err != nil {
			return err
		}
		if err := change(e); err != nil {
			return err
		}
		return e.save(ctx)
	})
}

// replace gives some records new lines, or none. Average cost depends on order, so every line from the earliest
// slot that this touches is costed again.
func (e *edit) replace(ctx context.Context, records []journal.Origin, lines []*journal.Line) (err error) {
	if e.removed, err = linesOfRecords(ctx, e.tx, records); err != nil {
		return err
	}
	e.added = lines
	earliest := map[uuid.UUID]uint64{}
	for _, line := range withAssets(e.removed, e.added) {
		if slot, seen := earliest[line.SandboxID]; !seen || line.Slot < slot {
			earliest[line.SandboxID] = line.Slot
		}
	}
	if len(earliest) == 0 {
		return nil
	}
	later, err := costedLinesFrom(ctx, e.tx, earliest)
	if err != nil {
		return err
	}
	replaced := map[uuid.UUID]bool{}
	for _, origin := range records {
		replaced[origin.ActionID] = true
	}
	later = slices.DeleteFunc(later, func(line *journal.Line) bool { return replaced[line.ActionID] })
	if err := e.loadPositions(ctx, column(withAssets(e.removed, e.added, later), holdingOf)); err != nil {
		return err
	}
	for _, line := range withAssets(e.removed, later) {
		e.positions[line.SandboxID].Undo(line)
	}
	again := column(later, func(line *journal.Line) *journal.Line { return new(*line) })
	e.cost(withAssets(e.added, again))
	for i, was := range later {
		if now := again[i]; now.Figures != was.Figures || now.Bought.Cmp(was.Bought) != 0 || now.Deposited.Cmp(was.Deposited) != 0 {
			e.removed, e.added = append(e.removed, was), append(e.added, now)
		}
	}
	return nil
}

func (e *edit) cost(lines []*journal.Line) {
	bySandbox := map[uuid.UUID][]*journal.Line{}
	for _, line := range lines {
		bySandbox[line.SandboxID] = append(bySandbox[line.SandboxID], line)
	}
	for id, lines := range bySandbox {
		journal.Sort(lines)
		e.positions[id].Apply(lines)
	}
}

func withAssets(lists ...[]*journal.Line) []*journal.Line {
	return slices.DeleteFunc(slices.Concat(lists...), func(line *journal.Line) bool { return line.Asset == "" })
}

// holding names one position.
type holding struct {
	sandboxID uuid.UUID
	asset     journal.Asset
}

func holdingOf(line *journal.Line) holding { return holding{line.SandboxID, line.Asset} }

func (e *edit) loadPositions(ctx context.Context, holdings []holding) (err error) {
	distinct := map[holding]bool{}
	for _, h := range holdings {
		distinct[h] = true
	}
	holdings = slices.Collect(maps.Keys(distinct))
	e.positions, err = readPositions(ctx, e.tx, `
		unnest($1::uuid[], $2::text[]) h (id, name), LATERAL (SELECT * FROM book_positions WHERE sandbox_id = h.id AND asset = h.name OFFSET 0) p`,
		holdingArrays(holdings)...)
	for _, h := range holdings {
		if err == nil && e.positions[h.sandboxID] == nil {
			e.positions[h.sandboxID] = journal.Positions{}
		}
	}
	return err
}

func holdingArrays(holdings []holding) []any {
	return []any{column(holdings, func(h holding) uuid.UUID { return h.sandboxID }), column(holdings, func(h holding) string { return string(h.asset) })}
}

func (e *edit) save(ctx context.Context) error {
	for id, positions := range e.positions {
		for asset, position := range positions {
			if line := position.Revalue(id, asset, e.now); line != nil {
				e.added = append(e.added, line)
			}
		}
	}
	writes := &pgx.Batch{}
	queueLines(writes, e.removed, e.added)
	queueDays(writes, "book_agent_days", "agent_id", "uuid", e.removed, e.added, func(line *journal.Line) uuid.UUID { return line.AgentID })
	queueDays(writes, "book_asset_days", "asset", "text", e.removed, e.added, func(line *journal.Line) string { return string(line.Asset) })
	queuePositions(writes, e.positions, e.now)
	return e.tx.SendBatch(ctx, writes).Close()
}
