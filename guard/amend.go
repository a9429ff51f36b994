package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/base/jupiter"
	"paddock/sandbox"
)

// Some bounds can be written into a transaction only once a trial has shown what it does. A first trial lacks them,
// and is refused with an amendment. The amended transaction has a trial of its own, which is judged from the start.

// amendment is what a trial's instructions lack.
type amendment struct {
	// quotes is for routes, by their index.
	quotes   map[int]uint64
	brackets []bracket
}

// Amendment is nil unless a trial was refused only for want of bounds that follow from it, such as its assertions.
// The function takes the instructions of [chain.Builder.Plan] and gives those to try next.
func (v Verdict) Amendment() func([]solana.Instruction) []solana.Instruction {
	if v.amendment == nil {
		return nil
	}
	return v.amendment.apply
}

func (a *amendment) apply(instructions []solana.Instruction) []solana.Instruction {
	instructions = slices.Clone(instructions)
	for i, quote := range a.quotes {
		instructions[i] = jupiter.WithQuote(instructions[i], quote)
	}
	return enclose(instructions, a.brackets)
}

// checkBoundsWritten is the last check of a trial, since it is the only one that another trial can mend.
func (v *Verdict) checkBoundsWritten(e *evidence) *sandbox.Refusal {
	quotes, hasQuotes := quotesOf(e)
	if hasQuotes && !e.guard.asserts() {
		return nil
	}
	brackets, refusal := bracketsOf(e)
	if refusal != nil {
		return refusal
	}
	if !hasQuotes || !hasBrackets(e.scene, brackets) {
		v.amendment = &amendment{quotes: quotes, brackets: brackets}
		return sandbox.Refuse(sandbox.CodeGuardUnavailable, "The transaction does not carry the bounds that its trial calls for.").WithHint("Try again.")
	}
	v.Debits = add(v.Debits, sandbox.SOL, min(memoryRent(brackets), v.balances[sandbox.SOL].Minus(v.Debits[sandbox.SOL])))
	return nil
}
