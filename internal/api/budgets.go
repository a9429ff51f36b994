package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"paddock/internal/wording"
	"paddock/sandbox"
	"paddock/store"
)

func (s *Server) budgetRoutes() {
	handle(s, forOwner("GET /v1/owner/budgets", "list-budgets", "List shared budgets, with what is left of each").by(sandbox.RoleViewer).keepingToLabels(), s.listBudgets)
	handle(s, forOwner("PUT /v1/owner/budgets/{name}", "set-budget", "Create or replace a shared budget").by(sandbox.RoleOwner), s.setBudget)
	register(s, forOwner("DELETE /v1/owner/budgets/{name}", "remove-budget", "Remove a shared budget").by(sandbox.RoleOwner), s.removeBudget)
}

// listBudgets shows a token with labels only the budgets whose sandboxes are all within its reach.
func (s *Server) listBudgets(ctx context.Context, req *request, _ *none) (sandbox.Page[sandbox.Budget], error) {
	budgets, err := s.store.Budgets(ctx, req.Owner, "")
	return wholeList(slices.DeleteFunc(budgets, func(b sandbox.Budget) bool {
		return slices.ContainsFunc(req.scope(), func(label string) bool { return !slices.Contains(b.Labels, label) })
	})), err
}

type budgetInput struct {
	Name string `path:"name"`
}

type setBudgetInput struct {
	Name string `path:"name"`
	Body sandbox.BudgetTerms
}

func parseBudget(terms sandbox.BudgetTerms) (_ sandbox.BudgetTerms, err error) {
	if err := terms.Validate(); err != nil {
		return terms, invalid("%v.", err).WithHint(`Send JSON such as {"labels":["desk-a"],"lamports":"5000000000","windowSeconds":86400}.`)
	}
	terms.Labels, err = parseLabels(terms.Labels)
	return terms, err
}

func (s *Server) setBudget(ctx context.Context, req *request, in *setBudgetInput) (budget sandbox.Budget, err error) {
	name, nameErr := parseName("name", in.Name)
	terms, termsErr := parseBudget(in.Body)
	if err := cmp.Or(nameErr, termsErr); err != nil {
		return budget, err
	}
	// An owner who may no longer create anything keeps control of the sandboxes that exist.
	if refusal := s.mayCreate(req, "budgets"); refusal != nil {
		if owned, err := s.store.ListSandboxes(ctx, store.SandboxQuery{Owner: req.Owner, Limit: 1}); len(owned) == 0 {
			return budget, cmp.Or(err, refusal)
		}
	}
	err = s.store.SetBudget(ctx, req.Owner, name, terms, name+": "+wording.Budget(terms))
	if errors.Is(err, store.ErrTooMany) {
		return budget, withStatus(http.StatusConflict, invalid("You have %d budgets, which is the most.", sandbox.MaxBudgets).WithHint("Remove one first."))
	}
	if err != nil {
		return budget, err
	}
	stored, err := s.store.Budgets(ctx, req.Owner, name)
	if len(stored) == 0 {
		return budget, cmp.Or(err, noSuchBudget(name))
	}
	return stored[0], nil
}

func (s *Server) removeBudget(ctx context.Context, req *request, in *budgetInput) (*none, error) {
	err := s.store.RemoveBudget(ctx, req.Owner, parseRef(in.Name).Name)
	if errors.Is(err, store.ErrNotFound) {
		err = noSuchBudget(in.Name)
	}
	return &none{}, err
}

func noSuchBudget(name string) error {
	return notFound("You have no budget %.80q.", name).WithHint("List your budgets, and give one's name.")
}
