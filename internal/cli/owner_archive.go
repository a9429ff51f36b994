package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/cli/fleet"
	"paddock/sandbox"
)

// archiving is one run of a4 owner archive.
type archiving struct {
	*app
	undo, abandon, yes bool
}

func (a *app) archiveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "archive [SANDBOX...]", Short: "Retire empty sandboxes, or an agent; history stays", ValidArgsFunction: a.completeSandbox,
		Example: "  a4 owner sweep --label old && a4 owner archive --label old\n  a4 owner archive --agent trader-7",
	}
	run := &archiving{app: a}
	targets := a.targetFlags(cmd)
	agent := parsedFlag(cmd, "agent", "archive this `agent`, in place of a sandbox: its key and its grants end", nonEmpty)
	cmd.Flags().BoolVar(&run.abandon, "abandon", false, "leave behind accounts that a sweep cannot take, such as a frozen token")
	cmd.Flags().BoolVar(&run.undo, "undo", false, "bring it back, paused and with no grants")
	yesFlag(cmd, &run.yes)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		if err := a.needOwner(ctx, owner, "Archiving"); err != nil {
			return err
		}
		if agent.set {
			if len(args) > 0 || targets.many() || a.sandboxFlag != "" {
				return usagef("archive sandboxes or an agent, not both")
			}
			return run.agent(ctx, owner, agent.value)
		}
		if run.undo && targets.many() {
			return usagef("name the sandboxes to bring back; `a4 owner list --archived` shows them")
		}
		boxes, err := targets.list(ctx, args)
		if err != nil {
			return err
		}
		return run.sandboxes(ctx, owner, boxes)
	})
	return cmd
}

func (r *archiving) agent(ctx context.Context, owner *client.Owner, name string) error {
	if err := r.confirm(ctx, r.yes || r.undo, "Archive the agent "+name+"? Its key and its grants end."); err != nil {
		return err
	}
	agent, err := pick(r.undo, owner.UnarchiveAgent, owner.ArchiveAgent)(ctx, name)
	if err != nil {
		return err
	}
	return r.print(agent, func() {
		r.linef("The agent %s is %s", agent.Name, pick(r.undo, "back, with no grants. `a4 owner agent rotate` gives it a key.", "archived."))
	})
}

func (r *archiving) sandboxes(ctx context.Context, owner *client.Owner, boxes []sandbox.Summary) error {
	if err := r.confirm(ctx, r.yes || r.undo, "Archive "+pick(len(boxes) == 1, boxes[0].Name, sandboxes(len(boxes)))+"?"); err != nil {
		return err
	}
	progress := r.newProgress()
	errs := fleet.Each(ctx, "Sandboxes", len(boxes), fleet.Parallelism, progress.update, func(ctx context.Context, i int) (err error) {
		if r.undo {
			_, err = owner.Sandbox(boxes[i].ID).Unarchive(ctx)
		} else {
			_, err = owner.Sandbox(boxes[i].ID).Archive(ctx, r.abandon)
		}
		return err
	})
	progress.clear()
	if len(boxes) == 1 && errs[0] != nil {
		return errs[0]
	}
	results, rows := make([]result, len(boxes)), make([][]any, len(boxes))
	for i, box := range boxes {
		done := pick(r.undo, pick(box.Archived, "back, and paused", "was not archived"), "archived")
		results[i] = newResult(box, errs[i])
		rows[i] = []any{box.Name, pick[any](errs[i] == nil, done, results[i].failure())}
	}
	return errors.Join(r.print(pageOf(results), func() { r.table("", rows) }), overall(errs))
}
