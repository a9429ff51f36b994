package sandbox

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"paddock/internal/base/names"
)

// The size of a page of history.
const (
	DefaultHistoryLimit = 20
	MaxHistoryLimit     = 100
)

// HistoryQuery filters and pages history, which is newest first.
type HistoryQuery struct {
	Cursor string
	Limit  int
	Status Status
	// Program is a program's id or name.
	Program string
	// Mint keeps the actions that moved it, and those that name it in their request or refusal.
	Mint string
	// Agent is an agent's name.
	Agent string
	// Actions keeps records of any of these kinds: invoke, call, swap, withdraw, external or invalid.
	Actions []string
	// ByOwner keeps what the owner asked for, which leaves out agents' actions and external records.
	ByOwner bool
	// Since and Until are any text that ParseSince reads. A record made exactly at Until is left out.
	Since, Until string
	IncludeRaw   bool
	// IncludeCosts gives each landing its venue fees and its rent.
	IncludeCosts bool
	// Labels keeps sandboxes that have all of them, in the history of all an owner's sandboxes.
	Labels []string
}

// ParseStatus reads a status in any letter case.
func ParseStatus(text string) (Status, error) {
	status := Status(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(Statuses(), status) {
		return "", fmt.Errorf("%.40q is not a status: use %s", text, names.OneOf(Statuses()))
	}
	return status, nil
}

// ParseSince reads an RFC 3339 time, a date or time with no zone (as UTC), or an age before now such as 30m, 24H or 7d.
func ParseSince(text string, now time.Time) (time.Time, error) {
	if age, err := ParseAge(text); err == nil {
		return now.Add(-age), nil
	}
	upper := strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), " UTC")
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, upper); err == nil {
			return at.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a time: use 2026-11-12, 2026-11-12T10:00:00Z or an age such as 30m, 24h or 7d", text)
}

// timeLayouts has none in which the day could be taken for the month.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04",
	"2006-01-02 15:04:05Z07:00", time.DateTime, "2006-01-02 15:04",
	"2006-1-2", "2006/1/2", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006",
}

var (
	agePart  = regexp.MustCompile(`^(\d+)\s*([a-z]+)\s*`)
	ageUnits = map[time.Duration][]string{
		time.Second:        {"s", "sec", "secs", "second", "seconds"},
		time.Minute:        {"m", "min", "mins", "minute", "minutes"},
		time.Hour:          {"h", "hr", "hrs", "hour", "hours"},
		24 * time.Hour:     {"d", "day", "days"},
		7 * 24 * time.Hour: {"w", "week", "weeks"},
	}
)

// ParseAge reads a length of time in whole seconds, minutes, hours, days or weeks, such as 90s, 1h30m or "7 days".
func ParseAge(text string) (time.Duration, error) {
	var total time.Duration
	for rest := strings.ToLower(strings.TrimSpace(text)); ; {
		part := agePart.FindStringSubmatch(rest)
		if part == nil {
			break
		}
		count, err := strconv.ParseInt(part[1], 10, 64)
		unit := ageUnit(part[2])
		if err != nil || unit == 0 || count > int64((math.MaxInt64-total)/unit) {
			break
		}
		total += time.Duration(count) * unit
		if rest = rest[len(part[0]):]; rest == "" {
			return total, nil
		}
	}
	return 0, fmt.Errorf("%.40q is not a length of time such as 30m, 24h or 7d", text)
}

func ageUnit(name string) time.Duration {
	for unit, names := range ageUnits {
		if slices.Contains(names, name) {
			return unit
		}
	}
	return 0
}
