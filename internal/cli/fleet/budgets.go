package fleet

import (
	"context"
	"fmt"
	"slices"

	"paddock/client"
	"paddock/sandbox"
)

// Budget is a shared budget that a file asks for.
type Budget struct {
	Name string `json:"name"`
	sandbox.BudgetTerms
}

// BudgetChange is a budget that is created or replaced.
type BudgetChange struct {
	Budget
	// Replaces holds the terms that it has now, if it exists.
	Replaces *sandbox.BudgetTerms `json:"replaces,omitempty"`
}

// budget returns errors that start with the key at fault.
func (p *parser) budget(b Budget) (err error) {
	if b.Name, err = sandbox.NormalizeName(b.Name); err != nil {
		return fmt.Errorf("name: %w", err)
	}
	if slices.ContainsFunc(p.fleet.Budgets, func(other Budget) bool { return other.Name == b.Name }) {
		return fmt.Errorf("name: %q is listed twice", b.Name)
	}
	if len(p.fleet.Budgets) == sandbox.MaxBudgets {
		return fmt.Errorf("name: an owner has at most %d budgets", sandbox.MaxBudgets)
	}
	if b.Labels, err = parseLabels(b.Labels); err != nil {
		return err
	}
	p.fleet.Budgets = append(p.fleet.Budgets, b)
	return b.Validate()
}

func planBudgets(ctx context.Context, owner *client.Owner, wanted []Budget) (changes []BudgetChange, err error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	existing, err := owner.Budgets(ctx)
	if err != nil {
		return nil, fmt.Errorf("budgets: %w", err)
	}
	for _, budget := range wanted {
		at := slices.IndexFunc(existing, func(b sandbox.Budget) bool { return b.Name == budget.Name })
		if at < 0 {
			changes = append(changes, BudgetChange{Budget: budget})
		} else if now := existing[at].BudgetTerms; !sameBudget(budget.BudgetTerms, now) {
			changes = append(changes, BudgetChange{Budget: budget, Replaces: &now})
		}
	}
	return changes, nil
}

func sameBudget(a, b sandbox.BudgetTerms) bool {
	same := func(a, b *sandbox.Amount) bool { return a == b || (a != nil && b != nil && *a == *b) }
	return sameSet(a.Labels, b.Labels) && same(a.Lamports, b.Lamports) && same(a.LossLamports, b.LossLamports) && a.WindowSeconds == b.WindowSeconds
}

// setBudgets comes before any grant, so that no agent acts outside a budget that was meant for it.
func (p *Plan) setBudgets(ctx context.Context, owner *client.Owner) error {
	for _, change := range p.Budgets {
		if _, err := owner.SetBudget(ctx, change.Name, change.BudgetTerms); err != nil {
			return fmt.Errorf("budget %s: %w", change.Name, err)
		}
	}
	return nil
}
