package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// Deposit is what a transaction that Paddock did not send did to a sandbox's balances.
type Deposit struct {
	BlockTime time.Time
	Slot      uint64
	// Balances holds the amount before and after: under each mint, and under the empty string for the wallet's SOL.
	Balances map[string][2]sandbox.Amount
}

// AddDepositPoints gives each deposit a balance point at its block's time, with at most maxTokens tokens.
// Adding one again changes nothing.
func (s *Store) AddDepositPoints(ctx context.Context, sandboxID uuid.UUID, deposits []Deposit, maxTokens int) error {
	if len(deposits) == 0 {
		return nil
	}
	deposits = slices.SortedStableFunc(slices.Values(deposits), func(a, b Deposit) int { return cmp.Compare(a.Slot, b.Slot) })
	err := s.inPipelinedTx(ctx, func(reads *pgx.Batch) writeStep {
		c := &chart{maxTokens: maxTokens}
		// This locks the row, as a snapshot does before it adds a point.
		reads.Queue(`
			INSERT INTO holdings AS h (sandbox_id) VALUES ($1) ON CONFLICT (sandbox_id) DO UPDATE SET slot = h.slot RETURNING slot, sol_slot, charted`, sandboxID,
		).QueryRow(func(row pgx.Row) error { return row.Scan(&c.searchedSlot, &c.solSlot, &c.charted) })
		// The margin allows for the chain's clock.
		reads.Queue(`
			WITH near (first, last) AS (SELECT $2::timestamptz - interval '5 minutes', $3::timestamptz + interval '5 minutes')
			(SELECT at, slot, sol, tokens FROM balance_points WHERE sandbox_id = $1 AND at <= (SELECT first FROM near) ORDER BY at DESC LIMIT 1)
			UNION ALL
			SELECT at, slot, sol, tokens FROM balance_points WHERE sandbox_id = $1 AND at > (SELECT first FROM near) AND at <= (SELECT last FROM near)
			UNION ALL
			(SELECT at, slot, sol, tokens FROM balance_points WHERE sandbox_id = $1 AND at > (SELECT last FROM near) ORDER BY at LIMIT 200)
			ORDER BY at`, sandboxID, deposits[0].BlockTime, deposits[len(deposits)-1].BlockTime,
		).Query(func(rows pgx.Rows) (err error) {
			c.points, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (point chartPoint, err error) {
				err = row.Scan(&point.At, &point.Slot, (*uint64)(&point.Sol), &point.Tokens)
				return point, err
			})
			return err
		})
		return func(writes *pgx.Batch) {
			for _, deposit := range deposits {
				c.add(deposit)
			}
			c.queue(writes, sandboxID)
		}
	})
	if err != nil {
		return fmt.Errorf("add the balance points of deposits: %w", err)
	}
	return nil
}

// chart is a stretch of a sandbox's balance points, oldest first.
type chart struct {
	points    []chartPoint
	maxTokens int
	// charted is the tokens that the next point will carry if its snapshot reads only SOL. They were read at searchedSlot.
	charted      map[string]sandbox.Amount
	searchedSlot uint64
	// solSlot is where a snapshot last read the SOL.
	solSlot uint64
}

type chartPoint struct {
	sandbox.BalancePoint
	changed bool
}

// add places a deposit by its slot, since a block's time is cut to the second and comes from another clock.
func (c *chart) add(deposit Deposit) {
	position := slices.IndexFunc(c.points, func(p chartPoint) bool { return p.Slot > deposit.Slot })
	if position < 0 {
		position = len(c.points)
	}
	previous := sandbox.BalancePoint{Tokens: map[string]sandbox.Amount{}}
	if position > 0 {
		previous = c.points[position-1].BalancePoint
	} else if _, showsSol := deposit.Balances[""]; !showsSol {
		return
	}
	point := sandbox.BalancePoint{At: deposit.BlockTime, Slot: deposit.Slot, Sol: previous.Sol, Tokens: maps.Clone(previous.Tokens)}
	for mint, amounts := range deposit.Balances {
		switch before, after := amounts[0], amounts[1]; {
		case previous.Slot == deposit.Slot && amountOf(previous, mint) != before:
			// The point of this same slot has the deposit in it already.
		case mint == "":
			point.Sol = after
			c.carrySol(position, previous.Sol, after)
		default:
			// The wallet may hold more of the mint in accounts that the transaction did not touch.
			total := previous.Tokens[mint].Minus(before).Plus(after)
			c.setToken(point.Tokens, mint, total)
			c.carryToken(position, deposit.Slot, mint, previous.Tokens[mint], total)
		}
	}
	if point.Sol == previous.Sol && maps.Equal(point.Tokens, previous.Tokens) {
		return
	}
	if position < len(c.points) && !point.At.Before(c.points[position].At) {
		point.At = c.points[position].At.Add(-time.Millisecond)
	}
	if !point.At.After(previous.At) {
		point.At = previous.At.Add(time.Microsecond)
	}
	c.points = slices.Insert(c.points, position, chartPoint{point, true})
}

func amountOf(point sandbox.BalancePoint, mint string) sandbox.Amount {
	if mint == "" {
		return point.Sol
	}
	return point.Tokens[mint]
}

func (c *chart) setToken(tokens map[string]sandbox.Amount, mint string, amount sandbox.Amount) {
	switch {
	case amount == 0:
		delete(tokens, mint)
	case tokens[mint] > 0 || len(tokens) < c.maxTokens:
		tokens[mint] = amount
	}
}

// carrySol corrects the points of later token deposits, which were recorded first and copied the older SOL.
// Zero is the one balance that a wallet comes back to, so a snapshot may have found it again.
func (c *chart) carrySol(from int, stale, amount sandbox.Amount) {
	for i := from; i < len(c.points) && c.points[i].Sol == stale && (stale > 0 || c.points[i].Slot > c.solSlot); i++ {
		c.points[i].Sol, c.points[i].changed = amount, true
	}
}

// carryToken corrects the later points that copied a token's older amount, because no snapshot had read it again.
func (c *chart) carryToken(from int, slot uint64, mint string, stale, amount sandbox.Amount) {
	count := slices.IndexFunc(c.points[from:], func(p chartPoint) bool { return p.Tokens[mint] != stale })
	switch {
	case count >= 0:
	case c.searchedSlot < slot:
		count = len(c.points) - from
		c.setToken(c.charted, mint, amount)
	default:
		// A later snapshot found the older amount, so the tokens have left again.
		return
	}
	for i := from; i < from+count; i++ {
		c.setToken(c.points[i].Tokens, mint, amount)
		c.points[i].changed = true
	}
}

func (c *chart) queue(writes *pgx.Batch, sandboxID uuid.UUID) {
	writes.Queue(`UPDATE holdings SET charted = $2 WHERE sandbox_id = $1`, sandboxID, c.charted)
	changed := slices.DeleteFunc(c.points, func(p chartPoint) bool { return !p.changed })
	writes.Queue(`
		INSERT INTO balance_points (sandbox_id, at, slot, sol, tokens)
		SELECT DISTINCT ON (at) $1::uuid, * FROM unnest($2::timestamptz[], $3::bigint[], $4::numeric[], $5::jsonb[]) p (at, slot, sol, tokens) ORDER BY at, slot DESC
		ON CONFLICT (sandbox_id, at) DO UPDATE SET sol = excluded.sol, tokens = excluded.tokens`, sandboxID,
		column(changed, func(p chartPoint) time.Time { return p.At }), column(changed, func(p chartPoint) uint64 { return p.Slot }),
		column(changed, func(p chartPoint) uint64 { return uint64(p.Sol) }), column(changed, func(p chartPoint) []byte { return jsonOrNull(&p.Tokens) }))
}
