package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/sandbox"
)

// stateChanger changes sandboxes, and says of each why the caller's role left it as it was, if it did.
type stateChanger struct {
	change   func(*client.Owner, context.Context, sandbox.Selection) ([]sandbox.StateChange, error)
	withheld func(sandbox.StateChange) string
}

var (
	fullPause      = stateChanger{(*client.Owner).Pause, func(sandbox.StateChange) string { return "" }}
	exitsOnlyPause = stateChanger{(*client.Owner).PauseExitsOnly, func(box sandbox.StateChange) string {
		return pick(box.ExitsOnly, "", "stays in a full pause, which a guardian cannot undo")
	}}
	resumption = stateChanger{(*client.Owner).Resume, func(box sandbox.StateChange) string {
		return pick(box.LossStop == "", "", "stays stopped: only the owner lifts a loss stop")
	}}
)

func (a *app) pauseCommand() *cobra.Command {
	var exitsOnly bool
	cmd := a.stateCommand("pause [SANDBOX...]", "Stop every action until you resume, and list what may still land",
		func() stateChanger { return pick(exitsOnly, exitsOnlyPause, fullPause) })
	cmd.Flags().BoolVar(&exitsOnly, "exits-only", false, "still let agents sell and withdraw; from a full pause, this is a resume")
	return cmd
}

func (a *app) resumeCommand() *cobra.Command {
	return a.stateCommand("resume [SANDBOX...]", "Let a paused sandbox act again", func() stateChanger { return resumption })
}

func (a *app) stateCommand(use, short string, changer func() stateChanger) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, ValidArgsFunction: a.completeSandbox}
	targets := a.targetFlags(cmd)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		selection, err := targets.selection(ctx, args)
		if err != nil {
			return err
		}
		changes, err := changer().change(owner, ctx, selection)
		if err != nil {
			return err
		}
		if len(changes) == 0 {
			return errNoneSelected()
		}
		rows, errs := make([][]any, len(changes)), make([]error, len(changes))
		for i, box := range changes {
			note := pick(box.Changed, "", "(already)")
			if why := changer().withheld(box); why != "" && !box.Changed {
				note, errs[i] = why, outcomeError{exitNotAllowed, why}
			}
			if len(box.MayStillLand) > 0 {
				note += " sent before, and may still land: " + strings.Join(box.MayStillLand, ", ")
			}
			rows[i] = []any{box.Name, tintState(box.Status, box.ExitsOnly), strings.TrimSpace(note)}
		}
		return errors.Join(a.print(pageOf(changes), func() { a.table("", rows) }), overall(errs))
	})
	return cmd
}

func tintState(state sandbox.State, exitsOnly bool) tinted {
	if exitsOnly {
		return tinted{string(state) + " (exits only)", yellow}
	}
	return tint(state)
}
