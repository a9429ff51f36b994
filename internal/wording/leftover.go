package wording

import (
	"cmp"

	"paddock/sandbox"
)

// Leftover says what a sweep, a withdrawal or a liquidation left, how much, and where.
func Leftover(left sandbox.Leftover) string {
	switch {
	case left.Amount == nil:
		return cmp.Or(left.Account, "of unknown size")
	case left.Kind == "sol":
		return SOL(*left.Amount)
	case left.Mint == "":
		return SOL(*left.Amount) + " in " + left.Account
	case left.Account == "":
		return left.Amount.String() + " raw units of " + left.Mint
	default:
		return left.Amount.String() + " raw units of " + left.Mint + " in " + left.Account
	}
}

// Leftover adds whole tokens to the raw units, which a withdrawal from one account takes.
func (m *Mints) Leftover(left sandbox.Leftover) string {
	if left.Amount == nil || !m.isMint(left.Mint) {
		return Leftover(left)
	}
	return Leftover(left) + ", or " + Claimed(m.Amount(left.Mint, *left.Amount), m.Of(left.Mint))
}
