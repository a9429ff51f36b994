package cli

import (
	"cmp"
	"slices"
	"strings"

	"paddock/internal/wording"
	"paddock/sandbox"
)

// writeRow writes an action as history shows it. Across a fleet, the sandbox's name follows the time.
func (a *app) writeRow(record *sandbox.Record, fleet bool) {
	lead := timestamp(record.CreatedAt)
	if fleet {
		lead += "  " + cmp.Or(record.SandboxName, record.SandboxID)
	}
	cells := []string{wording.Summary(record), a.changes(&record.Effects), wording.Short(record.Signature)}
	if record.GuardPipeline != nil && *record.GuardPipeline != "" {
		cells = append(cells, "guard "+*record.GuardPipeline)
	}
	cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
	padding := strings.Repeat(" ", max(0, len(sandbox.StatusRejected)-len(record.Status)))
	a.linef("  %s  %s%s  %s", lead, tint(record.Status), padding, strings.Join(cells, "  "))

	if record.Status == sandbox.StatusHeld && record.Approval != nil {
		a.linef("      action %s, worst case %s", record.ID, a.mints.WorstCase(record.Approval.WorstCase))
	}
	if len(record.Events) > 0 {
		a.linef("      events: %s", wording.EventNames(record.Events))
	}
	if reason := cmp.Or(string(record.Code), record.Error); reason != "" {
		a.linef("      %s", reason)
	}
	if record.Violation != nil {
		a.linef("      landing violation: %s", record.Violation.Code)
	}
	for _, warning := range record.Warnings {
		a.linef("      warning: %s", warning)
	}
}

func (a *app) changes(effects *sandbox.Effects) string {
	var parts []string
	if effects.SolDelta != nil {
		parts = append(parts, wording.Signed(*effects.SolDelta, wording.SOLDecimals)+" SOL")
	}
	if fee := wording.FeePaid(effects); fee != nil {
		parts = append(parts, "network fee "+wording.SOL(*fee))
	}
	if effects.TipLamports != nil {
		parts = append(parts, "tip "+wording.SOL(*effects.TipLamports))
	}
	for _, token := range effects.TokenDeltas {
		parts = append(parts, a.tokenChange(token, wording.Short(token.Mint)))
	}
	return strings.Join(parts, ", ")
}
