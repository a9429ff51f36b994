package wording

import (
	"strings"

	"paddock/sandbox"
)

// Budget says what a shared budget caps, such as "5 SOL of outflow in 24h, over the sandboxes labelled desk".
func Budget(terms sandbox.BudgetTerms) string {
	var caps []string
	if terms.Lamports != nil {
		caps = append(caps, SOL(*terms.Lamports)+" of outflow")
	}
	if terms.LossLamports != nil {
		caps = append(caps, SOL(*terms.LossLamports)+" of loss")
	}
	reach := "all sandboxes"
	if len(terms.Labels) > 0 {
		reach = "the sandboxes labelled " + strings.Join(terms.Labels, " and ")
	}
	return strings.Join(caps, " and ") + " in " + Span(terms.WindowSeconds) + ", over " + reach
}
