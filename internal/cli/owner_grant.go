package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/cli/fleet"
	"paddock/internal/grants"
	"paddock/internal/wording"
	"paddock/sandbox"
)

func (a *app) grantCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "grant AGENT", Short: "Let an agent use a sandbox, replacing the actions that it had", Args: cobra.ExactArgs(1),
		Long:    "Let an agent use a sandbox, replacing the actions that it had.\n\ninvoke: " + wording.InvokeGrant + "\nwithdraw: " + wording.WithdrawGrant,
		Example: "  a4 owner grant trader --actions invoke,withdraw --expires 7d",
	}
	actions := wordsFlag(cmd, "actions", "the `actions` that it may ask for: invoke, withdraw, or none to let it only read")
	expires := parsedFlag(cmd, "expires", "when the grant ends: a `time`, a date (UTC), a length such as 12h or 7d, or never; left out, a grant keeps its end", parseExpiry)
	targets := a.targetFlags(cmd)
	_ = cmd.MarkFlagRequired("actions")
	completeWith(cmd, "actions", "invoke", "withdraw", "invoke,withdraw", "none")
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		granted, err := fleet.ParseActions(pick(strings.EqualFold(actions.String(), "none"), nil, *actions))
		if err != nil {
			return usagef("--actions: %w", err)
		}
		return a.forEachTarget(ctx, targets, func(ctx context.Context, id string) (done string, err error) {
			terms := sandbox.GrantTerms{Actions: granted, ExpiresAt: pick(expires.value.IsZero(), nil, &expires.value)}
			if !expires.set {
				if terms.ExpiresAt, err = grants.Expiry(ctx, owner, id, args[0]); err != nil {
					return "", err
				}
			}
			grant, err := owner.Sandbox(id).Grant(ctx, args[0], terms)
			if err != nil {
				return "", err
			}
			return strings.Join(append([]string{"granted to " + args[0] + ": " + describeTerms(terms)}, grant.Warnings...), ". "), nil
		})
	})
	return cmd
}

// parseExpiry gives the zero time for a grant with no end.
func parseExpiry(text string) (time.Time, error) {
	if strings.EqualFold(strings.TrimSpace(text), wording.Never) {
		return time.Time{}, nil
	}
	now := time.Now().UTC().Truncate(time.Second)
	if length, err := sandbox.ParseAge(text); err == nil {
		return now.Add(length), nil
	}
	end, err := sandbox.ParseSince(text, now)
	if err == nil && end.IsZero() {
		err = errors.New("that time is not in the future")
	}
	return end, err
}

func describeTerms(terms sandbox.GrantTerms) string {
	text := listOr(terms.Actions, "read only")
	if terms.ExpiresAt != nil {
		text += " until " + timestamp(*terms.ExpiresAt) + " UTC"
	}
	return text
}

func (a *app) revokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke AGENT", Short: "End an agent's grant; nothing more is signed for it", Args: cobra.ExactArgs(1)}
	targets := a.targetFlags(cmd)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		err := a.forEachTarget(ctx, targets, func(ctx context.Context, id string) (string, error) {
			return "no longer granted to " + args[0], owner.Sandbox(id).Revoke(ctx, args[0])
		})
		if err != nil {
			return err
		}
		// An owner who is shutting an agent out must not think that one sandbox was all.
		if left, err := owner.Grants(ctx, sandbox.GrantQuery{Agent: args[0], Limit: 1}); err == nil && len(left.Items) > 0 {
			a.notef("%s still has a grant on %s%s. --all revokes every one.", args[0], left.Items[0].SandboxName, pick(left.NextCursor == "", "", " and others"))
		}
		return nil
	})
	return cmd
}

// forEachTarget prints a row for each sandbox, with what work says that it did there.
func (a *app) forEachTarget(ctx context.Context, targets *targets, work func(ctx context.Context, sandboxID string) (string, error)) error {
	boxes, err := targets.list(ctx, nil)
	if err != nil {
		return err
	}
	progress, done := a.newProgress(), make([]string, len(boxes))
	errs := fleet.Each(ctx, "Sandboxes", len(boxes), fleet.Parallelism, progress.update, func(ctx context.Context, i int) (err error) {
		done[i], err = work(ctx, boxes[i].ID)
		return err
	})
	progress.clear()
	if len(boxes) == 1 && errs[0] != nil {
		return errs[0]
	}
	results, rows := make([]result, len(boxes)), make([][]any, len(boxes))
	for i, box := range boxes {
		results[i] = newResult(box, errs[i])
		rows[i] = []any{box.Name, pick[any](errs[i] == nil, done[i], results[i].failure())}
	}
	return errors.Join(a.print(pageOf(results), func() { a.table("", rows) }), overall(errs))
}

func (a *app) grantsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "grants", Short: "List the grants on all your sandboxes, or on --sandbox", Args: cobra.NoArgs}
	agent := cmd.Flags().String("agent", "", "only this `agent`'s")
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, _ []string) error {
		all, err := collect(func(cursor string) (*sandbox.Page[sandbox.Grant], error) {
			return owner.Grants(ctx, sandbox.GrantQuery{Cursor: cursor, Limit: sandbox.MaxListLimit, Sandbox: a.sandboxFlag, Agent: *agent})
		})
		if err != nil {
			return err
		}
		rows := [][]any{{"SANDBOX", "AGENT", "ACTIONS"}}
		for _, grant := range all {
			rows = append(rows, []any{grant.SandboxName, grant.AgentName, describeTerms(grant.GrantTerms)})
		}
		return a.print(pageOf(all), func() { a.tableOr(rows, "No grants.") })
	})
	return cmd
}
