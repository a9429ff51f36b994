package dashboard

import (
	"cmp"
	"slices"
	"time"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

var historyFilters = []string{"status", "program", "mint", "agent", "action", "byOwner", "since", "until", "label"}

type historyPage struct {
	Items    []sandbox.Record
	Pager    pager
	Filtered bool
}

func (v *visit) showHistory() error {
	read := v.owner.HistoryPage
	if v.Sandbox != nil {
		read = v.box.HistoryPage
	}
	page := historyPage{Filtered: slices.ContainsFunc(historyFilters, func(name string) bool { return v.field(name) != "" })}
	found, err := read(v.ctx(), sandbox.HistoryQuery{
		Cursor: v.field("cursor"), Limit: pageSize, Status: sandbox.Status(v.field("status")), Program: v.field("program"),
		Mint: v.field("mint"), Agent: v.field("agent"), Since: v.field("since"), Until: v.field("until"),
		Actions: commaList(v.field("action")), ByOwner: v.field("byOwner") != "", Labels: commaList(v.field("label")),
	})
	if err != nil {
		v.Problem = v.explain(err)
	} else {
		page.Items, page.Pager = found.Items, v.pagerAt(v.Base()+"/history", found.NextCursor)
	}
	return v.render("history", page)
}

func (v *visit) showAction() error {
	record, err := v.box.Action(v.ctx(), v.r.PathValue("action"), client.NoWait, false)
	if err != nil {
		return err
	}
	return v.render("action", record)
}

type fact struct{ Name, Value string }

// attemptOf lists what a refused action tried, beside what the rule allows.
func attemptOf(refusal *sandbox.Refusal) (facts []fact) {
	if refusal == nil {
		return nil
	}
	// With a mint, the amounts may be in lamports or in the token's units. The message says which.
	if refusal.Mint == "" || wording.NamesLamports(refusal.Message) {
		for i, amount := range []*sandbox.Amount{refusal.Attempted, refusal.Cap, refusal.Remaining, refusal.ShortfallLamports} {
			if amount != nil {
				facts = append(facts, fact{[]string{"Tried", "Limit", "Left", "Short by"}[i], wording.SOL(*amount)})
			}
		}
	}
	facts = append(facts, fact{"To", refusal.Destination}, fact{"Mint", refusal.Mint}, fact{"Instruction", refusal.Instruction})
	return slices.DeleteFunc(facts, func(f fact) bool { return f.Value == "" })
}

// stage is one step of an action. Start and Width place its bar, in percent of the whole.
type stage struct {
	Name         string
	Took         time.Duration
	Start, Width float64
}

func stagesOf(record *sandbox.Record) (stages []stage) {
	if record.Timeline == nil || record.Action == sandbox.ActionExternal {
		return nil
	}
	names := []string{"Queued", "Built, checked and signed", "Sent until landed", "Read back"}
	line, from := record.Timeline, record.CreatedAt
	for i, reached := range []*time.Time{line.StartedAt, line.SignedAt, line.LandedAt, line.ReadAt} {
		if reached != nil {
			// The times come from several machines' clocks.
			took := max(0, reached.Sub(from))
			stages, from = append(stages, stage{Name: names[i], Took: took.Round(100 * time.Microsecond)}), from.Add(took)
		}
	}
	whole, start := float64(max(from.Sub(record.CreatedAt), time.Millisecond)), 0.0
	for i := range stages {
		stages[i].Start, stages[i].Width = min(start, 99), max(1, 100*float64(stages[i].Took)/whole)
		start += 100 * float64(stages[i].Took) / whole
	}
	return stages
}

type logPage struct {
	Items []sandbox.OwnerEvent
	Pager pager
}

func (v *visit) showLog() error {
	found, err := v.owner.Log(v.ctx(), sandbox.LogQuery{Cursor: v.field("cursor"), Limit: pageSize, Sandbox: v.r.PathValue("sandbox")})
	if err != nil {
		return err
	}
	return v.render("log", logPage{Items: found.Items, Pager: v.pagerAt(v.Base()+"/log", found.NextCursor)})
}

var operations = map[string]string{
	"sandbox.create": "Created the sandbox", "sandbox.label": "Set labels", "sandbox.pause": "Paused", "sandbox.resume": "Resumed",
	"sandbox.withdraw": "Asked for a withdrawal", "sandbox.sweep": "Started a sweep",
	"sandbox.liquidate": "Started a liquidation", "sandbox.loss-stop": "Stopped for a loss",
	"rules.sign": "Signed rules", "grant.set": "Granted", "grant.revoke": "Revoked",
	"agent.create": "Created the agent", "agent.rotate": "Replaced the key of",
	"sandbox.archive": "Archived", "sandbox.unarchive": "Brought back", "agent.archive": "Archived", "agent.unarchive": "Brought back",
	"token.create": "Created the token", "token.revoke": "Revoked the token",
	"action.approve": "Approved the action", "action.deny": "Denied the action", "budget.set": "Set the budget", "budget.remove": "Removed the budget",
	"webhook.create": "Added a webhook", "webhook.delete": "Deleted a webhook",
}

func operationText(operation string) string { return cmp.Or(operations[operation], operation) }
