package cli

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"paddock/sandbox"
)

const solDecimals = 9

// decimal writes raw units as whole tokens, exactly and with no trailing zeros.
func decimal(amount sandbox.Amount, decimals uint8) string {
	digits := amount.String()
	digits = strings.Repeat("0", max(0, int(decimals)+1-len(digits))) + digits
	point := len(digits) - int(decimals)
	return strings.TrimSuffix(digits[:point]+"."+strings.TrimRight(digits[point:], "0"), ".")
}

func sol(lamports sandbox.Amount) string { return decimal(lamports, solDecimals) + " SOL" }

func signed(delta sandbox.Delta, decimals uint8) string {
	if delta.Magnitude == 0 {
		return "0"
	}
	return pick(delta.Negative, "-", "+") + decimal(delta.Magnitude, decimals)
}

// short keeps the two ends of an address or a signature.
func short(address string) string {
	const kept = 4
	runes := []rune(address)
	if len(runes) <= 2*kept+1 {
		return address
	}
	return string(runes[:kept]) + "…" + string(runes[len(runes)-kept:])
}

func timestamp(at time.Time) string { return at.UTC().Format(time.DateTime) }

// span writes seconds in the largest unit that divides them.
func span(seconds int64) string {
	switch {
	case seconds%86400 == 0 && seconds > 86400:
		return fmt.Sprintf("%dd", seconds/86400)
	case seconds%3600 == 0:
		return fmt.Sprintf("%dh", seconds/3600)
	case seconds%60 == 0:
		return fmt.Sprintf("%dm", seconds/60)
	default:
		return fmt.Sprintf("%ds", seconds)
	}
}

func count(n int, one, many string) string { return fmt.Sprintf("%d %s", n, pick(n == 1, one, many)) }

func sandboxes(n int) string { return count(n, "sandbox", "sandboxes") }

func listOr(items []string, none string) string {
	return pick(len(items) == 0, none, strings.Join(items, ", "))
}

// tally lists each name once, in order of first sight, with a count when it repeats.
func tally(names []string) string {
	seen := map[string]int{}
	var order []string
	for _, name := range names {
		if seen[name]++; seen[name] == 1 {
			order = append(order, name)
		}
	}
	for i, name := range order {
		if seen[name] > 1 {
			order[i] = fmt.Sprintf("%s ×%d", name, seen[name])
		}
	}
	return strings.Join(order, ", ")
}

var shellWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

func shellQuote(word string) string {
	if shellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
