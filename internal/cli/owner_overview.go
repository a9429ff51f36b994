package cli

import (
	"context"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// These commands span all the owner's sandboxes. Only the --sandbox flag narrows them to one: a folder's choice does not.

func (a *app) ownerHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "history", Short: "List the actions of all your sandboxes, newest first", Args: cobra.NoArgs}
	flags := newHistoryFlags(cmd)
	labels := labelFlag(cmd)
	cmd.RunE = a.acrossFleet(labels, func(_ context.Context, owner *client.Owner) error {
		flags.query.Labels = *labels
		title := pick(len(*labels) == 0, "All sandboxes", "Sandboxes labelled "+labels.String())
		return a.history(cmd, flags, owner.HistoryPage, &historyRows{app: a, fleet: true, title: func([]sandbox.Record) (string, error) { return title, nil }})
	}, func(context.Context, *client.Sandbox) error { return a.sandboxHistory(cmd, flags) })
	return cmd
}

func (a *app) ownerHoldingsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "holdings", Short: "Total what all your sandboxes hold, as last seen", Args: cobra.NoArgs}
	labels := labelFlag(cmd)
	cmd.RunE = a.acrossFleet(labels, func(ctx context.Context, owner *client.Owner) error {
		totals, err := owner.Holdings(ctx, *labels...)
		if err != nil {
			return err
		}
		return a.print(totals, func() { a.writeTotals(totals) })
	}, func(ctx context.Context, box *client.Sandbox) error {
		holdings, err := box.Holdings(ctx, false)
		if err != nil {
			return err
		}
		a.warnOf(holdings)
		return a.print(holdings, func() { a.writeHoldings(holdings) })
	})
	return cmd
}

func (a *app) writeTotals(totals *sandbox.FleetHoldings) {
	a.linef("Holdings of %s, as of slot %d or later\n", sandboxes(totals.Sandboxes), totals.OldestSlot)
	rows := [][]any{{wording.Decimal(totals.Sol, wording.SOLDecimals), "SOL"}}
	mints := make([]string, len(totals.Tokens))
	for i, token := range totals.Tokens {
		mints[i] = token.Mint
	}
	a.mints.Learn(mints...)
	for _, token := range totals.Tokens {
		traits := a.mints.Of(token.Mint)
		marks := wording.Marks(sandbox.TokenHolding{MintTraits: traits})
		rows = append(rows, []any{
			wording.Tokens(token.Amount, token.Decimals, traits), wording.Claimed(token.Mint, traits),
			strings.Join(append(marks, "in "+sandboxes(token.Sandboxes)), ", "),
		})
	}
	if totals.Positions > 0 {
		rows = append(rows, []any{totals.Positions, pick(totals.Positions == 1, "position", "positions")})
	}
	a.table("  ", rows)
	if totals.Unread > 0 {
		a.linef("\nThe tokens of %s have not been read yet, and are not counted.", sandboxes(totals.Unread))
	}
}

func (a *app) ownerWatchCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "watch", Short: "Follow the actions of all your sandboxes until stopped", Args: cobra.NoArgs}
	labels := labelFlag(cmd)
	cmd.RunE = a.acrossFleet(labels, func(ctx context.Context, owner *client.Owner) error {
		return a.watchActions(ctx, true,
			func(ctx context.Context) (*client.Stream[sandbox.Update], error) {
				return owner.Stream(ctx, *labels...)
			},
			func(ctx context.Context, query sandbox.HistoryQuery) iter.Seq2[sandbox.Record, error] {
				query.Labels = *labels
				return owner.History(ctx, query)
			})
	}, func(ctx context.Context, box *client.Sandbox) error {
		return a.watchActions(ctx, false, box.Stream, box.History)
	})
	return cmd
}

func (a *app) acrossFleet(labels *words, many func(context.Context, *client.Owner) error, one func(context.Context, *client.Sandbox) error) func(*cobra.Command, []string) error {
	return a.asOwner(func(ctx context.Context, owner *client.Owner, _ []string) error {
		switch {
		case a.sandboxFlag == "":
			return many(ctx, owner)
		case len(*labels) > 0:
			return usagef("give --sandbox or --label, not both")
		default:
			return one(ctx, owner.Sandbox(a.sandboxFlag).Sandbox)
		}
	})
}

func (a *app) logCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "log", Short: "List who signed, granted, revoked, paused or withdrew, newest first", Args: cobra.NoArgs}
	limit := parsedFlag(cmd, "limit", "entries per page, a `number` from 1 to 100", between(1, sandbox.MaxHistoryLimit))
	cursor := cmd.Flags().String("cursor", "", "carry on from an earlier page's `cursor`")
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, _ []string) error {
		page, err := owner.Log(ctx, sandbox.LogQuery{Cursor: *cursor, Limit: limit.value, Sandbox: a.sandboxFlag})
		if err != nil {
			return err
		}
		return a.print(page, func() {
			rows := [][]any{{"TIME (UTC)", "BY", "OPERATION", "SANDBOX", "AGENT", "DETAIL"}}
			for _, event := range page.Items {
				rows = append(rows, []any{timestamp(event.CreatedAt), wording.Actor(event.Actor), event.Operation, event.SandboxName, event.AgentName, event.Detail})
			}
			a.tableOr(rows, "The log is empty.")
			if page.NextCursor != "" {
				a.linef("\nMore: %s", moreCommand(cmd, page.NextCursor))
			}
		})
	})
	return cmd
}
