package bench

import (
	"context"
	"fmt"
	"math"
	"time"

	"paddock/sandbox"
)

const budgetName = "bench"

// BudgetCost compares the rate under one shared budget with the rate without it.
type BudgetCost struct {
	WithPerSecond float64 `json:"withPerSecond"`
	// WithoutPerSecond is the mean of a run before and a run after, since a growing database slows later runs.
	WithoutPerSecond float64 `json:"withoutPerSecond"`
	Ratio            float64 `json:"ratio"`
}

// measureBudget runs the load under a budget that covers every sandbox and has room, and then once more without.
func (r *run) measureBudget(ctx context.Context, agents []*agent, rateBefore float64) (*BudgetCost, error) {
	terms := sandbox.BudgetTerms{Lamports: new(sandbox.Amount(math.MaxInt64)), WindowSeconds: 86400}
	if _, err := r.stack.Owner.SetBudget(ctx, budgetName, terms); err != nil {
		return nil, err
	}
	with, err := r.rate(ctx, agents)
	if err == nil {
		err = r.auditBudget(ctx, agents)
	}
	if err == nil {
		err = r.stack.Owner.RemoveBudget(ctx, budgetName)
	}
	if err != nil {
		return nil, err
	}
	rateAfter, err := r.rate(ctx, agents)
	without := (rateBefore + rateAfter) / 2
	return &BudgetCost{WithPerSecond: with, WithoutPerSecond: without, Ratio: with / without}, err
}

func (r *run) rate(ctx context.Context, agents []*agent) (perSecond float64, err error) {
	started := time.Now()
	err = r.actInTurn(ctx, agents)
	return float64(r.Actions) / time.Since(started).Seconds(), err
}

// auditBudget holds the budget's count to the records, so that a budget that counted nothing cannot look fast.
func (r *run) auditBudget(ctx context.Context, agents []*agent) error {
	budgets, err := r.stack.Owner.Budgets(ctx)
	if err != nil {
		return err
	}
	var spent sandbox.Amount
	for _, a := range agents {
		spent += sandbox.Amount(a.spent.Load())
	}
	if len(budgets) != 1 || budgets[0].Used != spent {
		return fmt.Errorf("the records say that %d lamports were spent, and the budgets are %+v", spent, budgets)
	}
	return nil
}
