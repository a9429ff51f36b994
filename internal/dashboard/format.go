package dashboard

import (
	"encoding/json"
	"html/template"
	"slices"
	"strings"
	"time"

	"paddock/internal/wording"
	"paddock/sandbox"
)

var templateFuncs = template.FuncMap{
	"static":    staticPath,
	"short":     wording.Short,
	"span":      wording.Span,
	"count":     wording.Count,
	"callName":  wording.CallName,
	"summary":   wording.Summary,
	"sol":       wording.SOL,
	"solNumber": func(lamports sandbox.Amount) string { return wording.Decimal(lamports, wording.SOLDecimals) },
	"solChange": func(delta sandbox.Delta) string { return wording.Signed(delta, wording.SOLDecimals) + " SOL" },
	"decimal":   wording.Decimal,
	"signed":    wording.Signed,
	"join":      strings.Join,
	"has":       slices.Contains[[]string],
	"list":      func(items ...any) []any { return items },
	"when":      func(at time.Time) string { return at.UTC().Format("2 Jan 2006, 15:04:05") },
	"machine":   func(at time.Time) string { return at.UTC().Format(time.RFC3339) },
	"expired":   func(at *time.Time) bool { return at != nil && at.Before(time.Now()) },
	"value":     valueText,
	"qr":        drawQR,
	"operation": operationText,
	"limit":     viewLimit,
	"stages":    stagesOf,
	"attempt":   attemptOf,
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
