package cli

import (
	"regexp"
	"strings"
	"time"

	"paddock/internal/wording"
)

func timestamp(at time.Time) string { return at.UTC().Format(time.DateTime) }

func sandboxes(n int) string { return wording.Count(n, "sandbox", "sandboxes") }

func listOr(items []string, none string) string {
	return pick(len(items) == 0, none, strings.Join(items, ", "))
}

var shellWord = regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)

func shellQuote(word string) string {
	if shellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
