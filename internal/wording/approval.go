package wording

import (
	"maps"
	"slices"
	"strings"

	"paddock/sandbox"
)

// WorstCase lists the most that an action may cost, SOL first, with each token's whole address.
func (m *Mints) WorstCase(worst sandbox.Debits) string {
	costs := []string{SOL(worst[sandbox.SOL])}
	if worst[sandbox.SOL] == sandbox.Unbounded {
		costs[0] = "any amount of SOL"
	}
	for _, mint := range slices.Sorted(maps.Keys(worst)) {
		switch {
		case mint == sandbox.SOL:
		case worst[mint] == sandbox.Unbounded:
			costs = append(costs, "any amount of "+mint)
		default:
			costs = append(costs, m.Amount(mint, worst[mint])+" of "+mint)
		}
	}
	return strings.Join(costs, " and ")
}

// Intent is [Summary] for a held action, by what it did in its trial.
func Intent(record *sandbox.Record) string {
	if record.Approval == nil {
		return Summary(record)
	}
	return Summary(&sandbox.Record{Action: record.Action, Effects: record.Approval.Expected})
}
