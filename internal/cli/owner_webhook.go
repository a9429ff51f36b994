package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) webhookCommand() *cobra.Command {
	add := &cobra.Command{Use: "add URL", Short: "Deliver events to a URL, and show the signing secret once", Args: cobra.ExactArgs(1)}
	events := wordsFlag(add, "events", "only these `events`: action.completed, action.held, sandbox.paused, loss.exceeded, landing.violation; "+
		"and, sent only if named, deposit.received, balance.low, limit.near")
	low := parsedFlag(add, "low-sol", "the `SOL` below which balance.low is sent (default 0.01)", wording.ParseSOL)
	add.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		spec := sandbox.WebhookSpec{URL: strings.TrimSpace(args[0]), Events: *events}
		if low.set {
			spec.LowLamports = &low.value
		}
		hook, err := owner.CreateWebhook(ctx, spec)
		if err != nil {
			return err
		}
		return a.print(hook, func() {
			a.linef("Added webhook %s. Its signing secret is shown only now:\n\n  %s", hook.ID, hook.Secret)
		})
	})
	remove := &cobra.Command{
		Use: "remove ID", Short: "End a webhook's deliveries", Args: cobra.ExactArgs(1),
		RunE: a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
			if err := owner.DeleteWebhook(ctx, args[0]); err != nil {
				return err
			}
			return a.print(map[string]string{"removed": args[0]}, func() { a.linef("Removed webhook %s.", args[0]) })
		}),
	}
	list := &cobra.Command{Use: "list", Short: "List your webhooks", Args: cobra.NoArgs, RunE: a.asOwner(a.listWebhooks)}
	return group("webhook", "Have outcomes, pauses, deposits and warnings delivered to a URL", add, list, remove)
}

func (a *app) listWebhooks(ctx context.Context, owner *client.Owner, _ []string) error {
	hooks, err := owner.Webhooks(ctx)
	if err != nil {
		return err
	}
	rows := [][]any{{"ID", "URL", "EVENTS", "LAST DELIVERY (UTC)", "LAST ERROR"}}
	for _, hook := range hooks {
		last := "never"
		if hook.LastDeliveredAt != nil {
			last = timestamp(*hook.LastDeliveredAt)
		}
		rows = append(rows, []any{hook.ID, hook.URL, listOr(hook.Events, "all"), last, hook.LastError})
	}
	return a.print(pageOf(hooks), func() { a.tableOr(rows, "No webhooks.") })
}
