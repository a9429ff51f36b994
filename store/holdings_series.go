package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

const balancePointsSQL = `
	WITH changes AS (SELECT at FROM balance_points WHERE sandbox_id = $1 AND at > $2),
	extent AS (SELECT min(at) AS first, extract(epoch FROM max(at) - min(at)) + 0.000001 AS seconds, count(*) AS points FROM changes),
	kept AS (
		SELECT max(at) AS at FROM changes, extent
		GROUP BY CASE WHEN points <= $3::int THEN extract(epoch FROM at) ELSE floor(extract(epoch FROM at - first) * $3::int / seconds) END
		UNION SELECT max(at) FROM balance_points WHERE sandbox_id = $1 AND at <= $2
	)
	SELECT greatest(at, $2), slot, sol, tokens FROM balance_points
	WHERE sandbox_id = $1 AND at = ANY(ARRAY(SELECT at FROM kept)) ORDER BY at`

// BalancePoints gives a sandbox's balances, oldest first: those in force at since, then the last change in each of up
// to spans equal spans of time.
func (s *Store) BalancePoints(ctx context.Context, id uuid.UUID, since time.Time, spans int) ([]sandbox.BalancePoint, error) {
	rows, _ := s.pool.Query(ctx, balancePointsSQL, id, since, spans)
	points, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (sandbox.BalancePoint, error) {
		var point sandbox.BalancePoint
		err := row.Scan(&point.At, &point.Slot, (*uint64)(&point.Sol), &point.Tokens)
		point.At = point.At.UTC()
		return point, err
	})
	if err != nil {
		return nil, fmt.Errorf("read balance points: %w", err)
	}
	return points, nil
}

// DropBalancePoints deletes up to limit points older than age, and says how many.
// It spares each sandbox's newest such point, which holds the balances in force when the kept time begins.
// Its condition on slot always holds; the index by age is used only when it is stated.
func (s *Store) DropBalancePoints(ctx context.Context, age time.Duration, limit int) (int, error) {
	done, err := s.pool.Exec(ctx, `
		DELETE FROM balance_points WHERE ctid = ANY(ARRAY(
			SELECT ctid FROM balance_points old
			WHERE slot >= 0 AND at < now() - $1::interval AND EXISTS (
				SELECT FROM balance_points WHERE sandbox_id = old.sandbox_id AND at > old.at AND at < now() - $1::interval OFFSET 0)
			LIMIT $2 FOR UPDATE SKIP LOCKED))`, age, limit)
	if err != nil {
		return 0, fmt.Errorf("drop old balance points: %w", err)
	}
	return int(done.RowsAffected()), nil
}

// SumHoldings adds up the stored snapshots of sandboxes. The mints that most of them hold come first.
func (s *Store) SumHoldings(ctx context.Context, ids []uuid.UUID) (*sandbox.FleetHoldings, error) {
	sum := &sandbox.FleetHoldings{}
	err := s.pool.QueryRow(ctx, `
		SELECT count(*), count(*) FILTER (WHERE h.read_at IS NULL), coalesce(min(h.slot) FILTER (WHERE h.read_at IS NOT NULL), 0),
			least(coalesce(sum(h.sol), 0), 18446744073709551615), coalesce(sum(json_array_length(h.positions)), 0),
			(SELECT coalesce(json_agg(total ORDER BY sandboxes DESC, mint COLLATE "C"), '[]') FROM (
				SELECT mint, least(sum(amount), 18446744073709551615)::text AS amount, max(decimals) AS decimals, count(*) AS sandboxes
				FROM holdings, json_to_recordset(tokens) token (mint text, amount numeric, decimals int)
				WHERE sandbox_id = ANY($1) GROUP BY mint) total)
		`+snapshotStateTables+`WHERE s.id = ANY($1)`, ids,
	).Scan(&sum.Sandboxes, &sum.Unread, &sum.OldestSlot, (*uint64)(&sum.Sol), &sum.Positions, &sum.Tokens)
	if err != nil {
		return nil, fmt.Errorf("add up holdings: %w", err)
	}
	return sum, nil
}
