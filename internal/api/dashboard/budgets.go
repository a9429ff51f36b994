package dashboard

import (
	"strings"
	"time"

	"paddock/internal/wording"
	"paddock/sandbox"
)

func (v *visit) showBudgets() error {
	budgets, err := v.owner.Budgets(v.ctx())
	if err != nil {
		return err
	}
	// A budget's Change link names it, and the form then starts from its terms.
	for _, budget := range budgets {
		if budget.Name == v.field("name") && !v.isWrite() {
			v.Form.Set("labels", strings.Join(budget.Labels, ", "))
			v.Form.Set("window", wording.Span(budget.WindowSeconds))
			for field, amount := range map[string]*sandbox.Amount{"sol": budget.Lamports, "lossSol": budget.LossLamports} {
				if amount != nil {
					v.Form.Set(field, wording.Decimal(*amount, wording.SOLDecimals))
				}
			}
		}
	}
	return v.render("budgets", budgets)
}

func (v *visit) setBudget() error {
	terms, err := v.readBudget()
	if err == nil {
		_, err = v.owner.SetBudget(v.ctx(), v.field("name"), terms)
	}
	if err != nil {
		return v.again(err, (*visit).showBudgets)
	}
	return v.done("/budgets", "The budget is set: "+wording.Budget(terms)+".")
}

func (v *visit) readBudget() (terms sandbox.BudgetTerms, err error) {
	if _, err := sandbox.NormalizeName(v.field("name")); err != nil {
		return terms, invalid("Name: %v.", err)
	}
	window, err := sandbox.ParseAge(v.field("window"))
	if err != nil {
		return terms, invalid("Window: %v.", err)
	}
	terms = sandbox.BudgetTerms{Labels: commaList(v.field("labels")), WindowSeconds: int64(window / time.Second)}
	if terms.Lamports, err = v.optionalSOL("sol"); err != nil {
		return terms, invalid("Outflow: %v.", err)
	}
	if terms.LossLamports, err = v.optionalSOL("lossSol"); err != nil {
		return terms, invalid("Loss: %v.", err)
	}
	if terms.Lamports == nil && terms.LossLamports == nil {
		return terms, invalid("Give the most outflow, the most loss, or both.")
	}
	return terms, nil
}

func (v *visit) optionalSOL(field string) (amount *sandbox.Amount, err error) {
	if text := v.field(field); text != "" {
		amount = new(sandbox.Amount)
		*amount, err = wording.ParseSOL(text)
	}
	return amount, err
}

func (v *visit) removeBudget() error {
	if err := v.owner.RemoveBudget(v.ctx(), v.field("budget")); err != nil {
		return v.again(err, (*visit).showBudgets)
	}
	return v.done("/budgets", "The budget is removed.")
}
