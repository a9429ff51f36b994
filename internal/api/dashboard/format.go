package dashboard

import (
	"encoding/json"
	"html/template"
	"slices"
	"strings"
	"time"

	"paddock/guard"
	"paddock/internal/base/names"
	"paddock/internal/wording"
	"paddock/sandbox"
)

var templateFuncs = template.FuncMap{
	"static":    staticPath,
	"short":     wording.Short,
	"actorName": wording.Actor,
	"span":      wording.Span,
	"count":     wording.Count,
	"callName":  wording.CallName,
	"feePaid":   wording.FeePaid,
	"intent":    wording.Intent,
	"budget":    wording.Budget,
	"summary":   wording.Summary,
	"sol":       wording.SOL,
	"solChange": func(delta sandbox.Delta) string { return wording.Signed(delta, wording.SOLDecimals) + " SOL" },
	"decimal": func(amount sandbox.Amount, decimals uint8) string {
		return wording.Grouped(wording.Decimal(amount, decimals))
	},
	"grouped": wording.Grouped,
	"tokens": func(amount sandbox.Amount, decimals uint8, traits sandbox.MintTraits) string {
		return wording.Grouped(wording.Tokens(amount, decimals, traits))
	},
	"claim":     wording.Claim,
	"claimed":   wording.Claimed,
	"marks":     wording.Marks,
	"figure":    splitFigure,
	"describe":  guard.Describe,
	"join":      strings.Join,
	"has":       slices.Contains[[]string],
	"list":      func(items ...any) []any { return items },
	"statuses":  func() []string { return names.Of(sandbox.Statuses()) },
	"when":      func(at time.Time) string { return at.UTC().Format("2 Jan 2006, 15:04:05") },
	"machine":   func(at time.Time) string { return at.UTC().Format(time.RFC3339) },
	"expired":   func(at *time.Time) bool { return at != nil && at.Before(time.Now()) },
	"value":     valueText,
	"qr":        drawQR,
	"operation": operationText,
	"stages":    stagesOf,
	"attempt":   attemptOf,
}

// figure is an exact amount of SOL, split so that a page can play down its last decimals.
type figure struct{ Head, Tail string }

func splitFigure(lamports sandbox.Amount) figure {
	const headDecimals = 3
	number := wording.Grouped(wording.Decimal(lamports, wording.SOLDecimals))
	_, fraction, _ := strings.Cut(number, ".")
	cut := len(number) - max(0, len(fraction)-headDecimals)
	return figure{Head: number[:cut], Tail: number[cut:]}
}

// valueText writes a decoded field: text as it is, and anything else as JSON.
func valueText(value any) string {
	if text, isText := value.(string); isText && text != "" {
		return text
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // The template escapes it.
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err.Error()
	}
	return strings.TrimSpace(text.String())
}
