package books

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"paddock/internal/books/journal"
)

const ofSandboxes = `book_positions WHERE sandbox_id = ANY($1)`

func readPositions(ctx context.Context, db querier, from string, args ...any) (map[uuid.UUID]journal.Positions, error) {
	rows, _ := db.Query(ctx, `
		SELECT sandbox_id, asset, agent_id, bought::text, deposited::text, cost, opened_at, changed_at,
			offer_units::text, offer_lamports, offered_at, offer_stands, asked_at, ask_at, gain, uncosted_value, priced FROM `+from, args...)
	defer rows.Close()
	all := map[uuid.UUID]journal.Positions{}
	for rows.Next() {
		var (
			h holding
			p journal.Position
		)
		err := rows.Scan(&h.sandboxID, (*string)(&h.asset), &p.AgentID, integer{&p.Bought}, integer{&p.Deposited}, &p.Cost, &p.OpenedAt, &p.ChangedAt,
			integer{&p.Price.Units}, &p.Price.Lamports, &p.Price.At, &p.Price.Standing, &p.Price.AskedAt, &p.Price.DueAt,
			&p.Marked[journal.Gain], &p.Marked[journal.UncostedValue], &p.Marked[journal.Priced])
		if err != nil {
			return nil, err
		}
		if all[h.sandboxID] == nil {
			all[h.sandboxID] = journal.Positions{}
		}
		all[h.sandboxID][h.asset] = &p
	}
	return all, rows.Err()
}

type positionRow struct {
	holding
	*journal.Position
}

func queuePositions(batch *pgx.Batch, all map[uuid.UUID]journal.Positions, now time.Time) {
	var (
		touched []holding
		kept    []positionRow
	)
	for id, positions := range all {
		for asset, position := range positions {
			if touched = append(touched, holding{id, asset}); !position.IsEmpty() {
				kept = append(kept, positionRow{holding{id, asset}, position})
			}
		}
	}
	if len(touched) == 0 {
		return
	}
	batch.Queue(`
		DELETE FROM book_positions WHERE ctid = ANY(ARRAY(
			SELECT (SELECT ctid FROM book_positions WHERE sandbox_id = h.id AND asset = h.name) FROM unnest($1::uuid[], $2::text[]) h (id, name)))`,
		holdingArrays(touched)...)
	batch.Queue(`
		INSERT INTO book_positions SELECT * FROM unnest($1::uuid[], $2::text[], $3::uuid[], $4::numeric[], $5::numeric[], $6::bigint[],
			$7::timestamptz[], $8::timestamptz[], $9::numeric[], $10::bigint[], $11::timestamptz[], $12::boolean[], $13::timestamptz[],
			$14::bigint[], $15::bigint[], $16::bigint[], $17::timestamptz[])`,
		append(holdingArrays(column(kept, func(p positionRow) holding { return p.holding })),
			column(kept, func(p positionRow) uuid.UUID { return p.AgentID }),
			column(kept, func(p positionRow) pgtype.Numeric { return numeric(&p.Bought) }),
			column(kept, func(p positionRow) pgtype.Numeric { return numeric(&p.Deposited) }),
			column(kept, func(p positionRow) int64 { return p.Cost }),
			column(kept, func(p positionRow) time.Time { return p.OpenedAt }),
			column(kept, func(p positionRow) time.Time { return p.ChangedAt }),
			column(kept, func(p positionRow) pgtype.Numeric { return numeric(&p.Price.Units) }),
			column(kept, func(p positionRow) int64 { return p.Price.Lamports }),
			column(kept, func(p positionRow) time.Time { return p.Price.At }),
			column(kept, func(p positionRow) bool { return p.Price.Standing }),
			column(kept, func(p positionRow) time.Time { return p.Price.AskedAt }),
			column(kept, func(p positionRow) int64 { return p.Marked[journal.Gain] }),
			column(kept, func(p positionRow) int64 { return p.Marked[journal.UncostedValue] }),
			column(kept, func(p positionRow) int64 { return p.Marked[journal.Priced] }),
			column(kept, func(p positionRow) time.Time { return nextAsk(p.Position, now) }))...)
}
