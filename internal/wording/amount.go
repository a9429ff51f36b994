package wording

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"paddock/sandbox"
)

// SOLDecimals is how many decimal places SOL has.
const SOLDecimals = 9

// Decimal writes raw units as whole tokens, exactly and with no trailing zeros.
func Decimal(amount sandbox.Amount, decimals uint8) string { return pointed(amount.String(), decimals) }

func pointed(digits string, decimals uint8) string {
	digits = strings.Repeat("0", max(0, int(decimals)+1-len(digits))) + digits
	point := len(digits) - int(decimals)
	return strings.TrimSuffix(digits[:point]+"."+strings.TrimRight(digits[point:], "0"), ".")
}

func SOL(lamports sandbox.Amount) string { return Decimal(lamports, SOLDecimals) + " SOL" }

// Signed writes a change as whole tokens, after its sign.
func Signed(delta sandbox.Delta, decimals uint8) string {
	return withSign(delta, Decimal(delta.Magnitude, decimals))
}

func withSign(delta sandbox.Delta, magnitude string) string {
	switch {
	case delta.Magnitude == 0:
		return "0"
	case delta.Negative:
		return "-" + magnitude
	default:
		return "+" + magnitude
	}
}

// ParseSOL reads an amount of SOL, with or without its unit, as lamports.
func ParseSOL(text string) (sandbox.Amount, error) {
	return ParseDecimal(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "sol"), SOLDecimals, "SOL")
}

var (
	decimalForm = regexp.MustCompile(`^(\d*)(?:\.(\d*))?$`)
	// groupedForm has a second comma or a point, so its commas can only stand between thousands.
	groupedForm = regexp.MustCompile(`^[1-9]\d{0,2}((,\d{3})+\.\d*|(,\d{3}){2,})$`)
)

// Grouped puts commas between the thousands of a decimal number, unless a lone comma could pass for a decimal point.
func Grouped(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	first, grouped := strings.IndexAny(whole, "0123456789"), number
	for at := len(whole) - 3; at > first; at -= 3 {
		grouped = grouped[:at] + "," + grouped[at:]
	}
	if groupedForm.MatchString(grouped[max(0, first):]) {
		return grouped
	}
	return number
}

// ParseDecimal reads whole tokens as raw units, exactly. Its errors call the token by name.
// It reads what Grouped writes, but refuses a lone comma, which is a decimal point to some and a thousandfold amount to others.
func ParseDecimal(text string, decimals uint8, name string) (sandbox.Amount, error) {
	if text = strings.TrimSpace(text); groupedForm.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	parts := decimalForm.FindStringSubmatch(text)
	if parts == nil || parts[1]+parts[2] == "" {
		return 0, fmt.Errorf("write %s in digits, with a dot for the decimal point and no comma, such as 1500 or 0.25", name)
	}
	fraction := strings.TrimRight(parts[2], "0")
	if len(fraction) > int(decimals) {
		return 0, fmt.Errorf("%s has %d decimal places", name, decimals)
	}
	var amount sandbox.Amount
	if amount.UnmarshalText([]byte("0"+parts[1]+fraction+strings.Repeat("0", int(decimals)-len(fraction)))) != nil {
		return 0, errors.New("that is more " + name + " than there can be")
	}
	return amount, nil
}
