package wording

import (
	"cmp"

	"paddock/sandbox"
)

// Leftover says what a sweep or a withdrawal left, how much, and where.
func Leftover(left sandbox.Leftover) string {
	switch {
	case left.Amount == nil:
		return cmp.Or(left.Account, "of unknown size")
	case left.Kind == "sol":
		return SOL(*left.Amount)
	case left.Mint == "":
		return SOL(*left.Amount) + " in " + left.Account
	default:
		return left.Amount.String() + " raw units of " + left.Mint + " in " + left.Account
	}
}
