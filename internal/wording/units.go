package wording

import (
	"regexp"
	"strings"

	"paddock/sandbox"
)

var (
	namedLamports = regexp.MustCompile(`\b\d+ lamports\b`)
	namedUnits    = regexp.MustCompile(`\b\d+ (?:raw )?units\b`)
	// anyAmount adds the places where a refusal that has named its unit once leaves it out.
	anyAmount = regexp.MustCompile(`\b(\d+) (?:lamports|raw units|units)\b|\b(\d+) are left|may take (\d+)\b|rules allow (\d+)\b`)
	unitName  = regexp.MustCompile(` (?:lamports|raw units|units)$`)
	address   = regexp.MustCompile(`\b[1-9A-HJ-NP-Za-km-z]{32,44}\b`)
)

// NamesLamports reports whether a message counts in lamports.
func NamesLamports(message string) bool { return namedLamports.MatchString(message) }

// ForPeople rewrites a message's amounts. Agents count in lamports and raw units, and people in SOL and whole tokens.
func (m *Mints) ForPeople(message string) string {
	return m.ForPeopleUnder(message, message)
}

// ForPeopleUnder is ForPeople for a text whose token is the first address of a heading.
func (m *Mints) ForPeopleUnder(heading, text string) string {
	mint := address.FindString(heading)
	units := namedUnits.MatchString(text) && m.isMint(mint)
	if units {
		text = strings.Replace(text, mint, Claimed(mint, m.Of(mint)), 1)
	}
	lamports := NamesLamports(text)
	return anyAmount.ReplaceAllStringFunc(text, func(phrase string) string {
		digits := strings.Join(anyAmount.FindStringSubmatch(phrase)[1:], "")
		var amount sandbox.Amount
		bare := unitName.ReplaceAllString(phrase, "")
		switch unnamed := bare == phrase; {
		case amount.UnmarshalText([]byte(digits)) != nil:
			return phrase
		case NamesLamports(phrase), unnamed && lamports && !namedUnits.MatchString(text):
			return strings.Replace(bare, digits, SOL(amount), 1)
		case units && (!unnamed || !lamports):
			return strings.Replace(bare, digits, m.Amount(mint, amount), 1)
		default:
			return phrase
		}
	})
}

// LimitUnit gives the way to write the amounts of a limit.
func (m *Mints) LimitUnit(limit sandbox.LimitStatus) func(sandbox.Amount) string {
	if !strings.HasPrefix(string(limit.Meter), string(sandbox.TokenMeter(""))) {
		return SOL
	}
	return func(amount sandbox.Amount) string { return m.Amount(limit.Mint, amount) }
}

// Amount writes raw units as whole tokens, or as they are if the mint cannot be read.
func (m *Mints) Amount(mint string, amount sandbox.Amount) string {
	if !m.isMint(mint) {
		return amount.String() + " raw units"
	}
	return Tokens(amount, m.known[mint].Decimals, m.Of(mint)) + " tokens"
}

func (m *Mints) isMint(mint string) bool {
	if !address.MatchString(mint) {
		return false
	}
	m.Learn(mint)
	return m.known[mint].Mint != ""
}
