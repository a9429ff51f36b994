package wording

import (
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/sandbox"
)

// TokenTerms says what an owner's token allows, as in "guardian of desk-a until 2027-01-31 12:00 UTC".
func TokenTerms(spec sandbox.OwnerTokenSpec) string {
	text := string(spec.Role)
	if len(spec.Labels) > 0 {
		text += " of " + strings.Join(spec.Labels, " + ")
	}
	if spec.ExpiresAt != nil {
		text += " until " + Moment(*spec.ExpiresAt)
	}
	return text
}

// Actor names who acted in the owner's log: a wallet by the ends of its address, and a token by its whole name.
func Actor(actor string) string {
	if _, err := solana.PublicKeyFromBase58(actor); err == nil {
		return Short(actor)
	}
	return actor
}
