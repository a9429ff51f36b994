package client

import (
	"context"
	"net/http"

	"paddock/sandbox"
)

// SetBudget creates or replaces a shared budget. It counts what its sandboxes have already spent in the window, and
// once it returns nothing is signed past it.
func (o *Owner) SetBudget(ctx context.Context, name string, terms sandbox.BudgetTerms) (*sandbox.Budget, error) {
	return call[sandbox.Budget](ctx, o.t, request{method: http.MethodPut, path: "/v1/owner/budgets" + segment(name), body: terms})
}

// Budgets lists the shared budgets in order of name, with what is left of each.
func (o *Owner) Budgets(ctx context.Context) ([]sandbox.Budget, error) {
	return items(call[sandbox.Page[sandbox.Budget]](ctx, o.t, get("/v1/owner/budgets", nil)))
}

// RemoveBudget deletes a shared budget.
func (o *Owner) RemoveBudget(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, o.t, request{method: http.MethodDelete, path: "/v1/owner/budgets" + segment(name)})
	return err
}
