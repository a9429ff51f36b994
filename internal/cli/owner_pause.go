package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/sandbox"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.stateCommand("pause [SANDBOX...]", "Stop every action until you resume, and list what may still land", (*client.Owner).Pause)
}

func (a *app) resumeCommand() *cobra.Command {
	return a.stateCommand("resume [SANDBOX...]", "Let a paused sandbox act again", (*client.Owner).Resume)
}

func (a *app) stateCommand(use, short string, change func(*client.Owner, context.Context, sandbox.Selection) ([]sandbox.StateChange, error)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, ValidArgsFunction: a.completeSandbox}
	targets := a.targetFlags(cmd)
	cmd.RunE = a.asOwner(func(ctx context.Context, owner *client.Owner, args []string) error {
		selection, err := targets.selection(ctx, args)
		if err != nil {
			return err
		}
		changes, err := change(owner, ctx, selection)
		if err != nil {
			return err
		}
		if len(changes) == 0 {
			return errNoneSelected()
		}
		var rows [][]any
		for _, box := range changes {
			rows = append(rows, []any{box.Name, tint(box.Status), strings.TrimSpace(pick(box.Changed, "", "(already) ") +
				pick(len(box.MayStillLand) == 0, "", "sent before, and may still land: "+strings.Join(box.MayStillLand, ", ")))})
		}
		return a.print(pageOf(changes), func() { a.table("", rows) })
	})
	return cmd
}
