package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) liquidateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "liquidate [SANDBOX...]", Short: "Sell every token that has a venue, even when paused, and list what remains",
		Long: "Sell for SOL every token that has a venue under the sandbox's signed rules, and list what remains. The SOL stays in the sandbox.\n\n" +
			"Pause first, or an agent may buy again. It is safe to liquidate again. The exit code is 1 if anything remains.",
		ValidArgsFunction: a.completeSandbox,
	}
	targets := a.targetFlags(cmd)
	slippage := parsedFlag(cmd, "slippage-bps", "how far the price may move against each sale, in `hundredths` of a percent (default 500)", between(0, maxSlippageBps))
	wait := parsedFlag(cmd, "wait", "the longest `time` to go on selling (default 5m)", parseWait)
	var yes bool
	yesFlag(cmd, &yes)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		selection, err := targets.selection(ctx, args)
		if err != nil {
			return err
		}
		bps := pick(slippage.set, slippage.value, sandbox.LiquidationSlippageBps)
		if err := a.confirm(ctx, yes, fmt.Sprintf("Sell every token in %s, with slippage of up to %d bps?", selectionText(selection), bps)); err != nil {
			return err
		}
		stopNote := a.noteIfSlow("Selling. If you interrupt this, sales that have not started are not made.")
		results, err := owner.Liquidate(ctx, sandbox.LiquidationRequest{Selection: selection, SlippageBps: &bps}, client.ActOptions{Wait: cmp.Or(wait.value, defaultSweepWait)})
		stopNote()
		if len(results) == 0 {
			return cmp.Or(err, errNoneSelected())
		}
		return errors.Join(a.print(pageOf(results), func() { a.writeLiquidations(results) }), cmp.Or(err, liquidationOutcome(results)))
	})
	return cmd
}

func selectionText(selection sandbox.Selection) string {
	switch {
	case selection.All:
		return "every sandbox"
	case len(selection.Labels) > 0:
		return "every sandbox labelled " + strings.Join(selection.Labels, " and ")
	}
	return someOf(selection.Sandboxes)
}

func liquidationOutcome(results []sandbox.Liquidation) error {
	errs := make([]error, len(results))
	for i, r := range results {
		switch {
		case !r.Done:
			errs[i] = outcomeError{exitRetryLater, "not finished"}
		case len(r.Remaining) > 0:
			errs[i] = outcomeError{exitFailure, "something remains"}
		}
	}
	return overall(errs)
}

func (a *app) writeLiquidations(results []sandbox.Liquidation) {
	for _, r := range results {
		sold := slices.ContainsFunc(r.Actions, func(record sandbox.Record) bool { return record.Status == sandbox.StatusLanded })
		switch {
		case !r.Done:
			a.linef("%s  %s", r.Name, tinted{strings.TrimSpace("not finished; liquidate again. " + r.Error), yellow})
		case len(r.Remaining) > 0:
			a.linef("%s  %s", r.Name, tinted{pick(sold, "sold in part", "nothing sold"), yellow})
		default:
			a.linef("%s  %s", r.Name, tinted{pick(sold, "sold", "nothing to sell"), green})
		}
		for i := range r.Actions {
			a.writeRow(&r.Actions[i], false)
		}
		for _, left := range r.Remaining {
			a.linef("  remains: %s %s: %s", left.Kind, a.mints.Leftover(left), a.mints.ForPeople(left.Reason))
		}
		if len(r.MayStillLand) > 0 {
			a.linef("  %s may still land: %s", wording.Count(len(r.MayStillLand), "other action", "other actions"), strings.Join(r.MayStillLand, ", "))
		}
	}
}
