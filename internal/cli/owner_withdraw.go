package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/cli/fleet"
	"paddock/sandbox"
)

func (a *app) ownerWithdrawCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "withdraw", Short: "Take SOL or a token back to your wallet, whatever the rules and even when paused", Args: cobra.NoArgs,
		Example: "  a4 owner withdraw --sol 0.5\n  a4 owner withdraw --mint MINT --amount all --close\n  a4 owner withdraw --label bots --lamports all",
	}
	lamports := solFlags(cmd, "to withdraw, or all")
	mint := cmd.Flags().String("mint", "", "withdraw the token with this `mint`")
	account := cmd.Flags().String("token-account", "", "withdraw from this token account, or any other `address` that a sweep lists")
	amount := newTokenFlags(cmd, "to withdraw")
	closing := cmd.Flags().Bool("close", false, "also close the emptied token account, which frees its rent")
	cmd.MarkFlagsOneRequired("lamports", "sol", "mint", "token-account")
	cmd.MarkFlagsMutuallyExclusive("lamports", "sol", "mint")
	cmd.MarkFlagsMutuallyExclusive("lamports", "sol", "token-account")
	flags, targets := newActFlags(cmd), a.targetFlags(cmd)
	var yes bool
	yesFlag(cmd, &yes)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		args := sandbox.Args{Mint: strings.TrimSpace(*mint), TokenAccount: strings.TrimSpace(*account), Close: *closing}
		switch isToken := cmd.Flags().Changed("mint") || cmd.Flags().Changed("token-account"); {
		case isToken && !amount.given() && !*closing:
			return usagef("say how much of the token, with --amount or --tokens")
		case !isToken && (amount.given() || *closing):
			return usagef("--amount, --tokens and --close go with --mint or --token-account")
		case !isToken:
			args.Lamports = lamports()
		}
		if args.Amount, err = a.quantity(cmd.Context(), amount, args.Mint); err != nil {
			return err
		}
		action := sandbox.Action{Action: sandbox.ActionWithdraw, Args: args}
		switch {
		case !targets.many():
			return a.runAction(cmd.Context(), action, flags)
		case flags.preview:
			return usagef("--preview is for one sandbox, so it cannot go with --all or --label")
		}
		return a.asOwner(func(ctx context.Context, owner *client.Owner, _ []string) error {
			boxes, err := targets.list(ctx, nil)
			if err == nil {
				err = a.confirm(ctx, yes, "Withdraw that from each of "+sandboxes(len(boxes))+"?")
			}
			if err != nil {
				return err
			}
			return a.withdrawFromEach(ctx, owner, boxes, action, flags)
		})(cmd, nil)
	}
	return cmd
}

type withdrawalResult struct {
	result
	IdempotencyKey string          `json:"idempotencyKey"`
	Action         *sandbox.Record `json:"action,omitempty"`
}

// withdrawFromEach uses one key for all, since a key belongs to one sandbox: with it, a second run only fills the gaps.
func (a *app) withdrawFromEach(ctx context.Context, owner *client.Owner, boxes []sandbox.Summary, action sandbox.Action, flags *actFlags) error {
	options := client.ActOptions{IdempotencyKey: cmp.Or(flags.key.value, client.NewIdempotencyKey()), Wait: cmp.Or(flags.wait.value, defaultActWait)}
	progress := a.newProgress()
	results := make([]withdrawalResult, len(boxes))
	errs := fleet.Each(ctx, "Withdrawing", len(boxes), sweepParallelism, progress.update, func(ctx context.Context, i int) (err error) {
		if results[i].Action, err = owner.Sandbox(boxes[i].ID).Act(ctx, action, options); err != nil {
			return err
		}
		return outcome(results[i].Action, options.Wait != client.NoWait)
	})
	progress.clear()
	for i, box := range boxes {
		results[i].result, results[i].IdempotencyKey = newResult(box, errs[i]), options.IdempotencyKey
	}
	printErr := a.print(pageOf(results), func() { a.writeWithdrawals(results) })
	failure := overall(errs)
	if failure != nil {
		a.notef("Run again with --idempotency-key %s, and no sandbox withdraws twice.", shellQuote(options.IdempotencyKey))
	}
	return errors.Join(printErr, failure)
}

func (a *app) writeWithdrawals(results []withdrawalResult) {
	for _, r := range results {
		if r.Action == nil {
			a.linef("  %s  %s", r.Name, r.failure())
			continue
		}
		r.Action.SandboxName = r.Name
		a.writeRow(r.Action, true)
	}
}
