// Package wording writes amounts, addresses and actions as people read them, alike in the CLI and the dashboard.
package wording

import (
	"fmt"
	"strings"
)

// Count writes a number with its noun.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Short keeps the two ends of an address or a signature.
func Short(address string) string {
	const kept = 4
	runes := []rune(address)
	if len(runes) <= 2*kept+1 {
		return address
	}
	return string(runes[:kept]) + "…" + string(runes[len(runes)-kept:])
}

// Span writes seconds in the largest unit that divides them.
func Span(seconds int64) string {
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
