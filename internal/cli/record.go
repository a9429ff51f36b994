package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"paddock/internal/wording"
	"paddock/sandbox"
)

// facts are the named lines of a description. A line with no value is left out.
type facts [][]any

func (f *facts) add(name string, value any) {
	if text, isText := value.(string); !isText || text != "" {
		*f = append(*f, []any{name, value})
	}
}

// writeRecord writes all that is known of one action.
func (a *app) writeRecord(record *sandbox.Record) {
	var lines facts
	lines.add("action", strings.TrimSpace(record.Action+" "+record.ID))
	lines.add("status", tint(record.Status))
	if !record.CreatedAt.IsZero() {
		lines.add("time", timestamp(record.CreatedAt)+" UTC")
	}
	lines.add("agent", record.Agent)
	lines.add("key", record.IdempotencyKey)
	lines.add("signature", record.Signature)
	if record.Slot > 0 {
		lines.add("slot", fmt.Sprintf("%d%s", record.Slot, pick(record.Finalized, ", finalized", "")))
	}
	if record.GuardPipeline != nil {
		lines.add("guard", *record.GuardPipeline)
	}
	lines.add("code", string(record.Code))
	lines.add("rule", record.Rule)
	lines.add("error", record.Error)
	if record.Refusal != nil {
		lines.add("hint", record.Refusal.Hint)
	}
	if approval := record.Approval; approval != nil {
		lines.add("worst case", a.mints.WorstCase(approval.WorstCase))
		if approval.ApprovedAt != nil {
			lines.add("approved", timestamp(*approval.ApprovedAt)+" UTC")
		}
	}
	if record.Violation != nil {
		lines.add("violation", record.Violation.Error())
	}
	for _, warning := range record.Warnings {
		lines.add("warning", warning)
	}
	a.writeEffects(lines, &record.Effects)
}

func (a *app) writeEffects(lines facts, effects *sandbox.Effects) {
	if effects.SolDelta != nil {
		lines.add("SOL change", wording.Signed(*effects.SolDelta, wording.SOLDecimals)+" SOL")
	}
	if effects.NetworkFeeLamports != nil {
		lines.add("network fee", wording.SOL(*effects.NetworkFeeLamports)+pick(wording.FeePaid(effects) == nil, ", paid by another wallet", ""))
	}
	if effects.TipLamports != nil {
		lines.add("tip", wording.SOL(*effects.TipLamports))
	}
	if effects.OutflowLamports != nil {
		lines.add("outflow", wording.SOL(*effects.OutflowLamports))
	}
	for _, token := range effects.TokenDeltas {
		lines.add("token change", a.tokenChange(token, token.Mint))
	}
	lines.add("from", strings.Join(effects.Senders, ", "))
	lines.add("to", strings.Join(effects.Recipients, ", "))
	a.table("", lines)

	if len(effects.Instructions) > 0 {
		a.linef("\nInstructions")
		a.writeCalls(effects.Instructions, "  ")
	}
	if len(effects.Events) > 0 {
		a.linef("\nEvents")
	}
	for _, event := range effects.Events {
		a.linef("  %s  %s", cmp.Or(event.Name, "undecoded"), event.Error)
		a.writeFields("    ", event.Fields)
	}
	if effects.LogsTruncated {
		a.linef("\nThe logs were cut short, so events may be missing.")
	}
}

func (a *app) writeCalls(calls []sandbox.Instruction, indent string) {
	for _, call := range calls {
		var args []string
		for _, name := range slices.Sorted(maps.Keys(call.Args)) {
			args = append(args, name+"="+a.fieldText(call.Args[name]))
		}
		a.linef("%s%s  %s", indent, wording.CallName(call), pick(call.EventCall, "(event)", strings.Join(args, " ")))
		a.writeCalls(call.Inner, indent+"  ")
	}
}

func (a *app) writeFields(indent string, fields map[string]any) {
	var lines facts
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		lines.add(name, a.fieldText(fields[name]))
	}
	a.table(indent, lines)
}

func (a *app) fieldText(value any) string {
	if text, isText := value.(string); isText && text != "" {
		return text
	}
	return a.encode(value, "", "")
}
