package wording

import (
	"fmt"
	"time"

	"paddock/sandbox"
)

// InvokeGrant and WithdrawGrant say what each grant lets an agent do.
const (
	InvokeGrant   = "Call the programs that the rules allow, and send SOL and tokens to you and to the transfer allowlist, within the rules' limits."
	WithdrawGrant = "Send SOL back to your wallet, and nowhere else."
)

// Never is what an owner types for a grant that has no end.
const Never = "never"

// Moment writes a time in UTC, to the second.
func Moment(at time.Time) string { return at.UTC().Format(time.DateTime) + " UTC" }

// GrantEnd says how long a grant lasts.
func GrantEnd(terms sandbox.GrantTerms) string {
	if terms.ExpiresAt == nil {
		return "until you revoke it"
	}
	return "until " + Moment(*terms.ExpiresAt)
}

// LostExpiry warns of terms that take the end off a grant. It gives nothing for any others.
func LostExpiry(was, now sandbox.GrantTerms) []string {
	if was.ExpiresAt == nil || now.ExpiresAt != nil {
		return nil
	}
	return []string{fmt.Sprintf("The grant was good %s, and these terms give it no end.", GrantEnd(was))}
}
