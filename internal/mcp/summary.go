package mcp

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"paddock/internal/wording"
	"paddock/sandbox"
)

// Detail is how much a tool's answer says.
type Detail string

// A summary has fewer keys than the full answer. Those that it keeps mean the same.
const (
	DetailFull    Detail = "full"
	DetailSummary Detail = "summary"
)

// ParseDetail reads a detail in any letter case. Blank text is DetailFull.
func ParseDetail(text string) (Detail, error) {
	switch detail := Detail(strings.ToLower(strings.TrimSpace(text))); detail {
	case "", DetailFull:
		return DetailFull, nil
	case DetailSummary:
		return detail, nil
	}
	return "", fmt.Errorf("%.40q is not a detail: use summary or full", text)
}

// summarize gives the short form of a tool's answer. One that is short already stays as it is.
func summarize(answer any) any {
	switch a := answer.(type) {
	case *invoked:
		return briefOutcome(&a.outcome)
	case *outcome:
		return briefOutcome(a)
	case *sandbox.Preview:
		return with(keep(a, "pass", "exit", "needsApproval", "solDelta", "tokenDeltas", "networkFeeLamports", "maxOutflowLamports", "rentLockedLamports", "warnings"),
			"what", wording.Summary(&sandbox.Record{Effects: a.Effects}))
	case *sandbox.Page[sandbox.Record]:
		return briefPage(a, briefRecord)
	case *sandbox.Page[sandbox.Summary]:
		return briefPage(a, func(s *sandbox.Summary) members { return keep(s, "id", "name", "walletAddress", "status", "actions") })
	case *sandbox.Detail:
		limits := briefs(a.Limits, func(l *sandbox.LimitStatus) members { return keep(l, "label", "cap", "windowSeconds", "remaining") })
		return with(without(a, "ownerAddress", "rulesRevision", "createdAt"), "limits", limits)
	case *sandbox.Holdings:
		return with(without(a), "positions", briefs(a.Positions, func(p *sandbox.Position) members { return without(p, "raw", "program") }))
	case *sandbox.RulesGuide:
		return with(without(a, "signedRules", "baseline"), "programs", briefs(a.Programs, func(p *sandbox.ProgramGuide) members {
			if len(p.Functions) == 0 {
				return without(p)
			}
			return without(p, "instructions")
		}))
	case *sandbox.ReadScope:
		return with(without(a), "programs", briefs(a.Programs, func(p *sandbox.ReadableProgram) members {
			return with(without(p), "accountTypes", briefs(p.AccountTypes, func(t *sandbox.AccountType) members { return keep(t, "name") }))
		}))
	case *sandbox.AccountView:
		return briefAccount(a)
	case *sandbox.Page[sandbox.AccountView]:
		return briefPage(a, briefAccount)
	case *sandbox.Refusal:
		const lastLogs = 3
		brief := *a
		brief.Logs = a.Logs[max(0, len(a.Logs)-lastLogs):]
		return &brief
	}
	return answer
}

// briefRecord is one line of history.
func briefRecord(r *sandbox.Record) members {
	brief := keep(r, "id", "status", "source", "solDelta", "tokenDeltas", "code", "raw")
	if r.Action == sandbox.ActionExternal {
		brief = with(brief, "action", r.Action)
	}
	return with(with(brief, "createdAt", r.CreatedAt.Truncate(time.Second)), "what", wording.Summary(r))
}

func briefOutcome(o *outcome) members {
	brief := briefRecord(&o.Record)
	maps.Copy(brief, keep(o, "action", "signature", "senders", "recipients", "networkFeeLamports", "error", "violation", "warnings", "replayed", "hint"))
	if o.Refusal != nil {
		return with(brief, "hint", o.Refusal.Hint)
	}
	return brief
}

// briefAccount leaves out raw bytes, and the fields that are long lists or structs.
func briefAccount(a *sandbox.AccountView) members {
	const longestField = 200
	fields := without(a.Fields)
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return len(value) > longestField })
	return with(without(a, "data", "program"), "fields", fields)
}

func briefPage[Item any](page *sandbox.Page[Item], brief func(*Item) members) members {
	return with(without(page), "items", briefs(page.Items, brief))
}

func briefs[Item any](items []Item, brief func(*Item) members) []members {
	all := make([]members, len(items))
	for i := range items {
		all[i] = brief(&items[i])
	}
	return all
}

// without gives a value's JSON members, less some.
func without(value any, keys ...string) members {
	all := members{}
	_ = json.Unmarshal(encode(value), &all) // Every answer is an object.
	for _, key := range keys {
		delete(all, key)
	}
	return all
}

// keep gives those of a value's JSON members that are named and have something to say.
func keep(value any, keys ...string) members {
	all, kept := without(value), members{}
	for _, key := range keys {
		if text := string(all[key]); text != "" && text != "null" && text != "[]" {
			kept[key] = all[key]
		}
	}
	return kept
}

func with(all members, key string, value any) members {
	all[key] = encode(value)
	return all
}
