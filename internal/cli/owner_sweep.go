package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/cli/fleet"
	"paddock/sandbox"
)

const (
	// sweepParallelism is high because a sweep spends its time waiting for the chain.
	sweepParallelism = 64
	defaultSweepWait = 5 * time.Minute
)

type sweepResult struct {
	result
	*sandbox.Sweep
}

func (a *app) sweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "sweep [SANDBOX...]", Short: "Take back every token, the rent and then all SOL, and list what remains",
		Long: "Take back every token, the rent of token accounts and of programs' accounts, and then all SOL, and list what remains.\n\n" +
			"Pause first, or an agent may go on trading meanwhile. It is safe to sweep again. The exit code is 1 if anything remains.",
		ValidArgsFunction: a.completeSandbox,
	}
	targets := a.targetFlags(cmd)
	wait := parsedFlag(cmd, "wait", "the longest `time` to wait for each sandbox (default 5m)", parseWait)
	var yes bool
	yesFlag(cmd, &yes)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		boxes, err := targets.list(ctx, args)
		if err != nil {
			return err
		}
		if err := a.confirm(ctx, yes, "Take everything out of "+pick(len(boxes) == 1, boxes[0].Name, sandboxes(len(boxes)))+"?"); err != nil {
			return err
		}
		progress := a.newProgress()
		results := make([]sweepResult, len(boxes))
		errs := fleet.Each(ctx, "Sweeping", len(boxes), sweepParallelism, progress.update, func(ctx context.Context, i int) (err error) {
			results[i].Sweep, err = owner.Sandbox(boxes[i].ID).Sweep(ctx, client.ActOptions{Wait: cmp.Or(wait.value, defaultSweepWait)})
			return err
		})
		progress.clear()
		for i, box := range boxes {
			results[i].result = newResult(box, errs[i])
			switch {
			case errs[i] != nil:
			case !results[i].Done:
				errs[i] = outcomeError{exitRetryLater, "not finished"}
			case len(results[i].Remaining) > 0:
				errs[i] = outcomeError{exitFailure, "something remains"}
			}
		}
		return errors.Join(a.print(pageOf(results), func() { a.writeSweeps(results) }), overall(errs))
	})
	return cmd
}

func (a *app) writeSweeps(results []sweepResult) {
	for _, r := range results {
		if r.Error != "" {
			a.linef("%s  %s", r.Name, r.failure())
			continue
		}
		switch {
		case !r.Done:
			a.linef("%s  %s", r.Name, tinted{"not finished; sweep again", yellow})
		case len(r.Remaining) > 0:
			a.linef("%s  %s", r.Name, tinted{"swept in part", yellow})
		default:
			a.linef("%s  %s", r.Name, tinted{pick(len(r.Actions) == 0, "already empty", "swept"), green})
		}
		for i := range r.Actions {
			a.writeRow(&r.Actions[i], false)
		}
		for _, left := range r.Remaining {
			a.linef("  remains: %s %s: %s", left.Kind, a.mints.Leftover(left), left.Reason)
		}
	}
}
