package guard

import (
	"fmt"
	"strings"

	"paddock/sandbox"
)

// rate is a limit as an owner reads it. Its amount is zero when there is no limit.
type rate struct {
	amount   sandbox.Amount
	seconds  int64
	lamports bool
}

func perAction(lamports *sandbox.Amount) rate {
	if lamports == nil {
		return rate{}
	}
	return rate{amount: *lamports, lamports: true}
}

func lamportRate(l *sandbox.LamportLimit) rate {
	if l == nil {
		return rate{}
	}
	return rate{amount: l.Lamports, seconds: l.WindowSeconds, lamports: true}
}

func tokenRate(l *sandbox.TokenLimit) rate {
	if l == nil {
		return rate{}
	}
	return rate{amount: l.Amount, seconds: l.WindowSeconds}
}

// or gives the rate in words, or the text for no limit.
func (r rate) or(none string) string {
	if r.amount == 0 {
		return none
	}
	return r.String()
}

func (r rate) phrase() string {
	if r.amount == 0 {
		return "no spend limit of its own"
	}
	return "a spend limit of " + r.String()
}

func (r rate) String() string {
	text := r.amount.String() + " raw units"
	if r.lamports {
		text = strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%09d", r.amount/1e9, r.amount%1e9), "0"), ".") + " SOL"
	}
	if r.seconds > 0 {
		text += " in " + period(r.seconds)
	}
	return text
}

func period(seconds int64) string {
	count, unit := seconds, "second"
	switch {
	case seconds%86_400 == 0:
		count, unit = seconds/86_400, "day"
	case seconds%3600 == 0:
		count, unit = seconds/3600, "hour"
	case seconds%60 == 0:
		count, unit = seconds/60, "minute"
	}
	if count != 1 {
		unit += "s"
	}
	return fmt.Sprintf("%d %s", count, unit)
}
