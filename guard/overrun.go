package guard

import (
	"maps"
	"slices"

	"paddock/sandbox"
)

// Overrun holds the verdict on a landing to the Worst of its trial, and gives the violation if it cost more.
// It needs no program's policy. A nil worst, as for an action that an older release signed, bounds nothing.
func (v Verdict) Overrun(worst sandbox.Debits) *sandbox.Refusal {
	if worst == nil {
		return nil
	}
	for _, asset := range slices.Sorted(maps.Keys(v.cost)) {
		cost, most := v.cost[asset], worst[asset]
		if cost <= most {
			continue
		}
		code, mint := sandbox.CodeLimitToken, asset
		if asset == sandbox.SOL {
			code, mint = sandbox.CodeLimitPerAction, ""
		}
		refusal := sandbox.Refuse(code, "The action cost %s, and the guard had found that it could cost at most %d.", quantity(cost, asset), most)
		refusal.Mint, refusal.Attempted, refusal.Cap = mint, &cost, &most
		return refusal.WithHint("A program did more than its policy says. Find out why before you resume the sandbox.")
	}
	return nil
}
