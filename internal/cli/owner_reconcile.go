package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/cli/fleet"
	"paddock/sandbox"
)

// walletsAtOnce is low because each wallet keeps the server's RPC node busy.
const walletsAtOnce = 4

type reconcileResult struct {
	result
	sandbox.Reconciliation
}

func (a *app) reconcileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reconcile [SANDBOX...]", Short: "Hold each wallet's records against the chain, and name those that differ or are missing",
		Long: "Holds each wallet's records against the chain, SOL and tokens, and exits 1 if any differs or is missing.\n\n" +
			"It covers all your sandboxes, archived ones too, unless you name some. It costs the server about one RPC call for each record.",
	}
	chosen := a.targetFlags(cmd)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		boxes, err := a.toReconcile(ctx, chosen, args)
		if err != nil {
			return err
		}
		return a.reconcile(ctx, owner, slices.DeleteFunc(boxes, func(box sandbox.Summary) bool { return box.WalletAddress == "" }))
	})
	return cmd
}

func (a *app) toReconcile(ctx context.Context, chosen *targets, named []string) ([]sandbox.Summary, error) {
	if len(named) > 0 || a.sandboxFlag != "" {
		return chosen.list(ctx, named)
	}
	active, err := a.allSandboxes(ctx, sandbox.ListQuery{Labels: *chosen.labels})
	if err != nil {
		return nil, err
	}
	archived, err := a.allSandboxes(ctx, sandbox.ListQuery{Labels: *chosen.labels, Archived: true})
	if err == nil && len(active)+len(archived) == 0 {
		err = errNoneSelected()
	}
	return append(active, archived...), err
}

func (a *app) reconcile(ctx context.Context, owner *client.Owner, boxes []sandbox.Summary) error {
	progress, results := a.newProgress(), make([]reconcileResult, len(boxes))
	errs := fleet.Each(ctx, "Reconciling", len(boxes), walletsAtOnce, progress.update, func(ctx context.Context, i int) error {
		found, err := owner.Sandbox(boxes[i].ID).Reconcile(ctx)
		if err == nil {
			results[i].Reconciliation = *found
		}
		return err
	})
	progress.clear()
	var records, differing, failed int
	for i := range results {
		results[i].result, records = newResult(boxes[i], errs[i]), records+results[i].Records
		differing, failed = differing+min(len(results[i].Findings), 1), failed+pick(errs[i] != nil, 1, 0)
	}
	err := a.print(pageOf(results), func() {
		for _, r := range results {
			a.writeReconciliation(r)
		}
		a.linef("Compared %s of %s with the chain%s", counted(records, "record"), sandboxes(len(boxes)-failed), pick(differing+failed == 0, ": all agree.", "."))
	})
	switch {
	case err != nil:
		return err
	case differing > 0:
		return outcomeError{exitFailure, fmt.Sprintf("the records and the chain disagree in %d of %s", differing, sandboxes(len(boxes)))}
	}
	return overall(errs)
}

func (a *app) writeReconciliation(r reconcileResult) {
	if r.Error != "" {
		a.linef("%s  %s", r.Name, r.failure())
	} else if len(r.Findings)+len(r.Notes) > 0 {
		a.linef("%s", r.Name)
	}
	a.writeFindings("  ", r.Findings)
	for _, note := range r.Notes {
		a.linef("  %s", note)
	}
}
