package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"paddock/internal/base/names"
	"paddock/sandbox"
)

// withLargestAmount gives a limit's refusal a hint in the request's own terms: the largest amount that would pass.
// Any other error is left as it is, and so is the guard's hint where the request has no one amount to lower.
func (s *stages) withLargestAmount(ctx context.Context, o *order, r round, cause error) error {
	refusal, refused := errors.AsType[*sandbox.Refusal](cause)
	if !refused || r.verdict == nil || !isOverLimit(refusal) {
		return cause
	}
	place, asked, found := amountOf(o.action)
	if !found {
		return cause
	}
	windows, mints := o.guard.Needs(*r.verdict)
	usage, err := s.Store.Usage(ctx, o.sandboxID, windows, mints)
	if err != nil {
		return cause
	}
	largest, known := o.guard.Fit(*r.verdict, usage, asked.Amount)
	if !known {
		return cause
	}
	// With nothing spent in any window, the same sum says whether waiting can help.
	ever, stillOver := o.guard.Fit(*r.verdict, sandbox.Usage{Acquired: usage.Acquired, HoldsBought: usage.HoldsBought}, asked.Amount)
	otherwise := "ask the owner for a higher limit"
	if !stillOver || ever > largest {
		otherwise = "wait for earlier spending to leave the window, or " + otherwise
	}
	if largest == 0 {
		refusal.Hint = "No amount fits now, once the fee and any rent are counted. To go on, " + otherwise + "."
	} else {
		refusal.Hint = fmt.Sprintf("Set %s to at most %d, which fits every limit now with the fee, any rent and any slippage. For more, %s.", place, largest, otherwise)
	}
	return cause
}

// isOverLimit tells an amount that is too large from the other refusals with these codes, which no amount mends.
func isOverLimit(refusal *sandbox.Refusal) bool {
	return refusal.Cap != nil && slices.Contains([]sandbox.Code{sandbox.CodeLimitWindow, sandbox.CodeLimitPerAction, sandbox.CodeLimitToken}, refusal.Code)
}

// amountOf finds the amount of a swap, a call, or of a lone instruction that takes nothing else.
func amountOf(action *sandbox.Action) (place string, amount sandbox.Quantity, found bool) {
	if action.Action == sandbox.ActionSwap {
		return "args.amount", *action.Args.Amount, true
	}
	values, prefix := action.Args.Input, "input."
	isAmount := func(key string) bool {
		return slices.Contains([]string{"lamports", "amount", names.Fold("quoteAmount")}, key)
	}
	if instructions := action.Args.Instructions; len(instructions) == 1 {
		values, prefix = instructions[0].Args, "the argument "
		isAmount = func(key string) bool { return key != "decimals" }
	}
	count := 0
	for key, value := range values {
		var given sandbox.Quantity
		if !isAmount(names.Fold(key)) {
			continue
		}
		if count++; json.Unmarshal(value, &given) == nil && given != (sandbox.Quantity{}) {
			place, amount = prefix+key, given
		}
	}
	return place, amount, count == 1 && place != ""
}
