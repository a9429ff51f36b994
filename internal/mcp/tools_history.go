package mcp

import (
	"context"
	"strings"

	"paddock/sandbox"
)

// A page whose size the caller left open holds at most this many bytes of records. Twenty whole trades take four
// times as much, which is more than common clients hand to a model.
var historyBudgets = map[Detail]int{DetailFull: 24 << 10, DetailSummary: 5800}

func historyTool() tool {
	type input struct {
		target
		Cursor     string         `json:"cursor,omitempty" jsonschema:"The nextCursor of the page before."`
		Limit      int            `json:"limit,omitempty" jsonschema:"Actions per page, 1 to 100. A trade takes about 4 KB, or 0.3 KB in a summary. Default: up to 20, as many as fit in 24 KB, or 6 KB in a summary."`
		Status     sandbox.Status `json:"status,omitempty"`
		Program    string         `json:"program,omitempty" jsonschema:"Only actions that called this program, by name or id."`
		Mint       string         `json:"mint,omitempty" jsonschema:"Only actions that moved or named this token."`
		Since      string         `json:"since,omitempty" jsonschema:"An RFC 3339 time, a date, or an age such as 30m, 24h or 7d."`
		Until      string         `json:"until,omitempty" jsonschema:"Only actions before this time, written as since is."`
		Action     string         `json:"action,omitempty" jsonschema:"Only these kinds, with commas: swap, call, invoke, withdraw, or external for deposits. Give swap,call,invoke,withdraw to leave deposits out."`
		Agent      string         `json:"agent,omitempty" jsonschema:"Only the actions of the agent with this name."`
		ByOwner    bool           `json:"byOwner,omitempty" jsonschema:"Only what the owner asked for."`
		IncludeRaw bool           `json:"includeRaw,omitempty" jsonschema:"Add each raw transaction, which is large."`
	}
	return newTool("sandbox_history", "Sandbox history",
		"List the sandbox's actions, newest first, refusals included: status, instructions, events, SOL and token changes, and fee. "+
			"There are more while nextCursor is set. sandbox_action adds an action's request, timeline and whole refusal.",
		func(ctx context.Context, who caller, in input) (*sandbox.Page[sandbox.Record], error) {
			box, err := who.resolve(ctx, in.named())
			if err != nil {
				return nil, err
			}
			query := sandbox.HistoryQuery{
				Cursor: in.Cursor, Limit: paging{Limit: in.Limit}.size(),
				Status: in.Status, Program: in.Program, Mint: in.Mint, Since: in.Since, Until: in.Until,
				Actions: strings.Fields(strings.ReplaceAll(in.Action, ",", " ")), Agent: in.Agent, ByOwner: in.ByOwner, IncludeRaw: in.IncludeRaw,
			}
			for {
				page, err := box.HistoryPage(ctx, query)
				if err != nil {
					return nil, err
				}
				trim(page.Items)
				// A shorter page is asked for anew, since only the server can make its cursor.
				if query.Limit = fitting(page.Items, who.detail); in.Limit != 0 || query.Limit == len(page.Items) {
					return page, nil
				}
			}
		})
}

// trim drops what a list can do without: the rest of each record says what was asked and why it was refused.
func trim(records []sandbox.Record) {
	for i := range records {
		record := &records[i]
		record.SandboxID, record.Request, record.Timeline, record.Refusal = "", nil, nil, nil
	}
}

// fitting counts the first records that stay within the budget. The very first always counts.
func fitting(records []sandbox.Record, detail Detail) int {
	size := 0
	for i := range records {
		text := encode(&records[i])
		if detail == DetailSummary {
			text = encode(briefRecord(&records[i]))
		}
		if size += len(text); size > historyBudgets[detail] {
			return max(i, 1)
		}
	}
	return len(records)
}
