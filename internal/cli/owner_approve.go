package cli

import (
	"context"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) approvalsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "approvals", Short: "List the actions that are held for your approval, newest first", Args: cobra.NoArgs}
	labels := labelFlag(cmd)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, _ []string) error {
		held := []sandbox.Record{}
		rows := [][]any{{"ID", "SANDBOX", "AGENT", "DOES", "WORST CASE", "LAPSES (UTC)"}}
		for record, err := range owner.History(ctx, sandbox.HistoryQuery{Status: sandbox.StatusHeld, Labels: *labels}) {
			if err != nil {
				return err
			}
			if approval := record.Approval; approval != nil {
				held = append(held, record)
				rows = append(rows, []any{record.ID, record.SandboxName, record.Agent, wording.Intent(&record),
					a.mints.WorstCase(approval.WorstCase), timestamp(approval.Deadline)})
			}
		}
		return a.print(pageOf(held), func() { a.tableOr(rows, "No action is held.") })
	})
	return cmd
}

func (a *app) approveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "approve ID", Short: "Show what a held action would do, then sign its approval", Args: cobra.ExactArgs(1)}
	dryRun := cmd.Flags().Bool("dry-run", false, "only show the action")
	wait := parsedFlag(cmd, "wait", "the longest `time` to wait for the action's outcome (default: do not wait)", parseWait)
	elsewhere := a.detachedFlags(cmd)
	var yes bool
	yesFlag(cmd, &yes)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		if !*dryRun {
			if err := elsewhere.checkSigner(ctx, owner, "Approving"); err != nil {
				return err
			}
		}
		draft, err := owner.DraftApproval(ctx, args[0])
		if err != nil {
			return err
		}
		if *dryRun {
			return a.print(draft, func() { a.writeHeld(&draft.Action) })
		}
		a.asNotes(a.json || elsewhere.messageOut == "-", func() { a.writeHeld(&draft.Action) })
		if err := a.confirm(ctx, yes || elsewhere.inUse(), "Approve this action?"); err != nil {
			return err
		}
		signature, err := elsewhere.sign(draft.Subject.Owner, draft.Message)
		if signature == "" || err != nil {
			return err
		}
		record, err := owner.SubmitApproval(ctx, draft.Action.ID, signature)
		if err == nil && wait.value > 0 {
			record, err = owner.Sandbox(draft.Subject.SandboxID).Action(ctx, record.ID, wait.value, false)
		}
		if err != nil {
			return err
		}
		if err := a.print(record, func() {
			a.linef("\nApproved. The action goes through the guard again, on the chain as it is now.")
			a.writeRow(record, false)
		}); err != nil {
			return err
		}
		return outcome(record, wait.value > 0)
	})
	return cmd
}

// asNotes sends what write prints to standard error, when standard output is kept for a result that a program reads.
func (p *printer) asNotes(divert bool, write func()) {
	if divert {
		out, printed, colour := p.out, p.printed, p.colour
		p.out, p.colour = p.notes, false
		defer func() { p.out, p.printed, p.colour = out, printed, colour }()
	}
	write()
}

// writeHeld shows what an approval covers, and then what the trial did.
func (a *app) writeHeld(record *sandbox.Record) {
	var lines facts
	lines.add("action", record.ID)
	lines.add("status", tint(record.Status))
	lines.add("sandbox", record.SandboxName)
	lines.add("agent", record.Agent)
	lines.add("request", a.encode(record.Request, "", ""))
	lines.add("held because", a.mints.ForPeople(record.Approval.Reason))
	lines.add("worst case", a.mints.WorstCase(record.Approval.WorstCase))
	lines.add("lapses", timestamp(record.Approval.Deadline)+" UTC")
	a.table("", lines)
	a.linef("\nIn its trial, at %s UTC", timestamp(record.Approval.HeldAt))
	a.writeEffects(nil, &record.Approval.Expected)
}

func (a *app) denyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "deny ID", Short: "Reject a held action", Args: cobra.ExactArgs(1)}
	reason := cmd.Flags().String("reason", "", "`text` that the agent is told")
	var yes bool
	yesFlag(cmd, &yes)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		if err := a.confirm(ctx, yes, "Deny the action "+args[0]+"?"); err != nil {
			return err
		}
		record, err := owner.Deny(ctx, args[0], *reason)
		if err != nil {
			return err
		}
		return a.print(record, func() { a.linef("Denied the action %s of %s. Nothing was signed.", record.ID, record.SandboxName) })
	})
	return cmd
}
