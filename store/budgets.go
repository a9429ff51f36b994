package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// ErrTooMany means that a count is at its limit.
var ErrTooMany = errors.New("too many")

// lockFleetSQL takes the signing lock of every sandbox of the owner $1.
const lockFleetSQL = `SELECT FROM sandboxes WHERE owner_address = $1 ORDER BY id FOR NO KEY UPDATE`

// SetBudget creates or replaces a budget, which counts what its sandboxes have spent already. It waits for the signing
// lock of each of the owner's sandboxes, so nothing is signed past the budget after it returns. detail is for the log.
func (s *Store) SetBudget(ctx context.Context, owner, name string, terms sandbox.BudgetTerms, detail string) error {
	var exists bool
	usageID := uuid.New()
	batch := &pgx.Batch{}
	batch.Queue(lockFleetSQL, owner)
	// Other labels mean other sandboxes, whose spend is summed afresh under a new usage id. The old sum ages out.
	batch.Queue(`
		WITH changed AS (
			INSERT INTO budgets AS b (id, owner_address, name, labels, lamports, loss_lamports, window_seconds, usage_id)
			SELECT gen_random_uuid(), $1, $2, $3, $4, $5, $6, $7
			WHERE (SELECT count(*) FROM budgets WHERE owner_address = $1 AND name <> $2) < $8
			ON CONFLICT (owner_address, name) DO UPDATE SET labels = $3, lamports = $4, loss_lamports = $5, window_seconds = $6,
				usage_id = CASE WHEN b.labels = $3 THEN b.usage_id ELSE $7 END, updated_at = now(), counted_at = DEFAULT
			WHERE (b.labels, b.lamports, b.loss_lamports, b.window_seconds) IS DISTINCT FROM ($3, $4, $5, $6)
			RETURNING usage_id
		), logged AS (
			INSERT INTO owner_log (owner_address, actor, operation, detail) SELECT $1, $1, 'budget.set', $9 FROM changed
		)
		INSERT INTO usage_buckets (sandbox_id, meter, ends_at, span_seconds, amount)
		SELECT $7, 'outflow', ends_at, span_seconds, sum(amount)
		FROM sandboxes s, LATERAL (SELECT * FROM usage_buckets WHERE sandbox_id = s.id AND meter = 'outflow' OFFSET 0) spent
		WHERE s.owner_address = $1 AND s.labels @> $3 AND (SELECT usage_id FROM changed) = $7 GROUP BY ends_at, span_seconds`,
		owner, name, neverNil(terms.Labels), (*uint64)(terms.Lamports), (*uint64)(terms.LossLamports), terms.WindowSeconds, usageID,
		sandbox.MaxBudgets, detail)
	batch.Queue(`SELECT EXISTS (SELECT FROM budgets WHERE owner_address = $1 AND name = $2)`, owner, name).
		QueryRow(func(row pgx.Row) error { return row.Scan(&exists) })
	if err := s.commitBatch(ctx, batch); err != nil {
		return fmt.Errorf("set a budget: %w", err)
	}
	if !exists {
		return ErrTooMany
	}
	return nil
}

// RemoveBudget deletes one of an owner's budgets, or gives ErrNotFound.
func (s *Store) RemoveBudget(ctx context.Context, owner, name string) error {
	tag, err := s.pool.Exec(ctx, `
		WITH removed AS (DELETE FROM budgets WHERE owner_address = $1 AND name = $2 RETURNING name)
		INSERT INTO owner_log (owner_address, actor, operation, detail) SELECT $1, $1, 'budget.remove', name FROM removed`, owner, name)
	if err != nil {
		return fmt.Errorf("remove a budget: %w", err)
	}
	if tag.RowsAffected() == 0 {
		return ErrNotFound
	}
	return nil
}

// Budgets lists an owner's budgets in order of name, or with a name only that one. It counts them afresh, without a lock.
func (s *Store) Budgets(ctx context.Context, owner, name string) ([]sandbox.Budget, error) {
	return s.readBudgets(ctx, `b.owner_address = $1 AND $2 IN ('', b.name)`, owner, name)
}

// BudgetsIn is [Store.Budgets] for those that cap the outflow of the sandbox whose terms these are.
func (s *Store) BudgetsIn(ctx context.Context, terms Terms) ([]sandbox.Budget, error) {
	if len(terms.Budgets) == 0 {
		return nil, nil
	}
	return s.readBudgets(ctx, `b.id = ANY($1)`, terms.Budgets)
}

func (s *Store) readBudgets(ctx context.Context, condition string, args ...any) ([]sandbox.Budget, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT b.name, b.labels, b.lamports, b.loss_lamports, b.window_seconds, b.updated_at, counted.used, counted.reserved,
			(SELECT count(*) FROM sandboxes WHERE owner_address = b.owner_address AND labels @> b.labels)
		FROM budgets b, count_budget(b) counted WHERE `+condition+` ORDER BY b.name`, args...)
	budgets, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (b sandbox.Budget, err error) {
		var most, loss *uint64
		err = row.Scan(&b.Name, &b.Labels, &most, &loss, &b.WindowSeconds, &b.UpdatedAt, (*uint64)(&b.Used), (*uint64)(&b.Reserved), &b.Sandboxes)
		inUTC(&b.UpdatedAt)
		if b.Lamports, b.LossLamports = (*sandbox.Amount)(most), (*sandbox.Amount)(loss); most != nil {
			b.Remaining = new(b.Lamports.Minus(b.Used).Minus(b.Reserved))
		}
		return b, err
	})
	if err != nil {
		return nil, fmt.Errorf("read budgets: %w", err)
	}
	return budgets, nil
}
