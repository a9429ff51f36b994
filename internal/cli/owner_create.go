package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/cli/fleet"
	"paddock/sandbox"
)

func (a *app) createCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "create NAME", Short: "Create a sandbox; its name is fixed for ever", Args: cobra.ExactArgs(1)}
	labels := wordsFlag(cmd, "label", "give it this `label`; repeat it for several")
	wait := parsedFlag(cmd, "wait", "the longest `time` to wait for its wallet address; 0s returns at once (default 1m)", parseWait)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		box, err := owner.CreateSandbox(ctx, sandbox.Spec{Name: args[0], Labels: *labels})
		if err != nil {
			return err
		}
		var late error
		if wait.value != client.NoWait {
			detail, err := fleet.WaitForWallet(ctx, owner.Sandbox(box.ID), pick(wait.set, wait.value, time.Minute))
			if err != nil {
				late = outcomeError{exitRetryLater, "the sandbox was created, but: " + err.Error()}
			} else {
				box = &detail.Summary
			}
		}
		return errors.Join(late, a.print(box, func() {
			a.linef("Created sandbox %s.\n", box.Name)
			a.table("  ", facts{{"id", box.ID}, {"wallet", pick(box.WalletAddress == "", "not yet known", box.WalletAddress)}})
			a.linef("\nNext: a4 owner rules sign FILE --sandbox %s", shellQuote(box.Name))
		}))
	})
	return cmd
}

func (a *app) labelCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "label [LABEL...]", Short: "Replace a sandbox's labels"}
	none := cmd.Flags().Bool("none", false, "remove all its labels")
	cmd.RunE = a.onOwned(func(ctx context.Context, box *client.OwnedSandbox, args []string) error {
		if *none == (len(args) > 0) {
			return usagef("give the labels, or --none")
		}
		var labels words
		for _, arg := range args {
			if err := labels.Set(arg); err != nil {
				return usagef("label %q: %w", arg, err)
			}
		}
		summary, err := box.SetLabels(ctx, labels...)
		if err != nil {
			return err
		}
		return a.print(summary, func() { a.linef("Labels of %s: %s", summary.Name, listOr(summary.Labels, "none")) })
	})
	return cmd
}
