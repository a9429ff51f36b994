package jobs

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"paddock/guard"
	"paddock/internal/base/names"
	"paddock/sandbox"
)

// Anyone can add dust to what a sandbox bought, and a token's spendLimit, its minSellPrice or the bound on price impact
// may then forbid selling the whole balance. So that this shuts no way out, a sale of "all" sells what they allow, and says what it left.

var sparesWhatWasBought = []sandbox.Code{sandbox.CodeLimitToken, sandbox.CodeTradePriceFloor, sandbox.CodeTradePriceImpact}

// sellablePart splits a refused sale of "all" into what may be sold and the rest. Both are zero for any other refusal,
// and when the sandbox bought none of the balance.
func sellablePart(action *sandbox.Action, verdict *guard.Verdict, refusal *sandbox.Refusal) (sellable, unsold sandbox.Amount) {
	if verdict == nil || !verdict.Exit || !slices.Contains(sparesWhatWasBought, refusal.Code) || refusal.Remaining == nil || !sellsAll(action) {
		return 0, 0
	}
	balance, notBought := verdict.Disposed[refusal.Mint], *refusal.Attempted
	if notBought >= balance {
		return 0, 0
	}
	unsold = notBought.Minus(*refusal.Remaining)
	return balance - unsold, unsold
}

func sellsAll(action *sandbox.Action) bool {
	if action.Action == sandbox.ActionSwap {
		return action.Args.Amount.All
	}
	return keyOfAll(action) != ""
}

// keyOfAll gives the key of a call's amount, as the request spells it, if that is "all".
func keyOfAll(action *sandbox.Action) string {
	for key, value := range action.Args.Input {
		var amount sandbox.Quantity
		if names.Fold(key) == "amount" && amount.UnmarshalJSON(value) == nil && amount.All {
			return key
		}
	}
	return ""
}

// sellingAtMost gives a copy of the action with an amount in place of "all", or the action itself for an amount of zero.
func sellingAtMost(action *sandbox.Action, amount sandbox.Amount) *sandbox.Action {
	if amount == 0 {
		return action
	}
	capped := *action
	if action.Action == sandbox.ActionSwap {
		capped.Args.Amount = &sandbox.Quantity{Amount: amount}
		return &capped
	}
	capped.Args.Input = maps.Clone(action.Args.Input)
	capped.Args.Input[keyOfAll(action)] = json.RawMessage(amount.String())
	return &capped
}

// warnings adds the plan's own to those of the guard.
func (p *plan) warnings(admission guard.Admission) []string {
	if p.builtWith.unsold == 0 {
		return admission.Warnings
	}
	return append(admission.Warnings, fmt.Sprintf("%d units stay unsold: the sandbox did not buy them, and the rules do not let them be sold now.", p.builtWith.unsold))
}
