package store

import (
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// lockedBudgets holds the budgets that a batch of signings has locked. The batch adds each signing to them, so that the
// next one sees it.
type lockedBudgets map[uuid.UUID]*lockedBudget

type lockedBudget struct {
	sandbox.Budget
	grown bool
}

// queueBudgetLocks should be the last of a batch's reads: all the workers that sign under a budget take turns from here
// to the commit.
func queueBudgetLocks(batch *pgx.Batch, candidates []Candidate) lockedBudgets {
	ids := slices.Concat(column(candidates, func(c Candidate) []uuid.UUID { return c.Budgets })...)
	if len(ids) == 0 {
		return nil
	}
	locked := lockedBudgets{}
	batch.Queue(`SELECT id, name, lamports, window_seconds, used, reserved FROM lock_budgets($1) WHERE lamports IS NOT NULL`, ids).
		Query(func(rows pgx.Rows) error {
			for rows.Next() {
				var id uuid.UUID
				b := &lockedBudget{}
				b.Lamports = new(sandbox.Amount)
				if err := rows.Scan(&id, &b.Name, (*uint64)(b.Lamports), &b.WindowSeconds, (*uint64)(&b.Used), (*uint64)(&b.Reserved)); err != nil {
					return err
				}
				locked[id] = b
			}
			return rows.Err()
		})
	return locked
}

// among leaves out the budgets that are not locked.
func (l lockedBudgets) among(ids []uuid.UUID) (budgets []sandbox.Budget) {
	for _, id := range ids {
		if b := l[id]; b != nil {
			budgets = append(budgets, b.Budget)
		}
	}
	return budgets
}

func (l lockedBudgets) reserve(ids []uuid.UUID, outflow sandbox.Amount) {
	for _, id := range ids {
		if b := l[id]; b != nil {
			b.Reserved, b.grown = b.Reserved.Plus(outflow), true
		}
	}
}

func (l lockedBudgets) queueWrites(batch *pgx.Batch) {
	for id, b := range l {
		if b.grown {
			batch.Queue(`UPDATE budgets SET reserved = $2 WHERE id = $1`, id, uint64(b.Reserved))
		}
	}
}
