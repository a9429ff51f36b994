package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/internal/baseline"
	"paddock/sandbox"
)

// writeRow writes an action as history shows it. Across a fleet, the sandbox's name follows the time.
func (a *app) writeRow(record *sandbox.Record, fleet bool) {
	lead := timestamp(record.CreatedAt)
	if fleet {
		lead += "  " + cmp.Or(record.SandboxName, record.SandboxID)
	}
	cells := []string{summarize(record), changes(&record.Effects), short(record.Signature)}
	if record.GuardPipeline != nil && *record.GuardPipeline != "" {
		cells = append(cells, "guard "+*record.GuardPipeline)
	}
	cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
	padding := strings.Repeat(" ", max(0, len(sandbox.StatusRejected)-len(record.Status)))
	a.linef("  %s  %s%s  %s", lead, tint(record.Status), padding, strings.Join(cells, "  "))

	if len(record.Events) > 0 {
		a.linef("      events: %s", eventNames(record.Events))
	}
	if reason := cmp.Or(string(record.Code), record.Error); reason != "" {
		a.linef("      %s", reason)
	}
	if record.Violation != nil {
		a.linef("      landing violation: %s", record.Violation.Code)
	}
}

// summarize names what an action did, without the set-up around it.
func summarize(record *sandbox.Record) string {
	what := instructionNames(record.Instructions)
	switch {
	case record.Action == sandbox.ActionWithdraw || what == "":
		return record.Action
	case record.Action == sandbox.ActionExternal:
		return record.Action + " " + what
	default:
		return what
	}
}

func instructionNames(instructions []sandbox.Instruction) string {
	var names []string
	best := 0
	for _, instruction := range instructions {
		if weight := interest(instruction); weight > best {
			best, names = weight, []string{callName(instruction)}
		} else if weight == best {
			names = append(names, callName(instruction))
		}
	}
	return tally(names)
}

// interest ranks a program's own calls above the baseline's, and those above what Paddock adds to every transaction.
func interest(instruction sandbox.Instruction) int {
	id, err := solana.PublicKeyFromBase58(instruction.Program)
	if err != nil || baseline.ByID(id) == nil {
		return 3
	}
	switch id {
	case solana.ComputeBudget:
		return 0
	case solana.MemoProgramID:
		return 1
	default:
		return 2
	}
}

func callName(instruction sandbox.Instruction) string {
	return strings.TrimSuffix(cmp.Or(instruction.ProgramName, short(instruction.Program))+"."+instruction.Name, ".")
}

func changes(effects *sandbox.Effects) string {
	var parts []string
	if effects.SolDelta != nil {
		parts = append(parts, signed(*effects.SolDelta, solDecimals)+" SOL")
	}
	if effects.NetworkFeeLamports != nil {
		parts = append(parts, "network fee "+sol(*effects.NetworkFeeLamports))
	}
	for _, token := range effects.TokenDeltas {
		parts = append(parts, signed(token.Delta, token.Decimals)+" "+short(token.Mint))
	}
	return strings.Join(parts, ", ")
}

func eventNames(events []sandbox.Event) string {
	names := make([]string, len(events))
	for i, event := range events {
		names[i] = cmp.Or(event.Name, "undecoded")
	}
	return tally(names)
}
