package cli

import (
	"time"

	"github.com/spf13/cobra"
)

func (a *app) actionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "action ID", Short: "Show one action, with its calls and events", Args: cobra.MaximumNArgs(1)}
	key := parsedFlag(cmd, "idempotency-key", "find the action by the `key` that it was sent under, in place of its id", nonEmpty)
	wait := parsedFlag(cmd, "wait", "the longest `time` to wait for its outcome", parseWait)
	raw := cmd.Flags().Bool("raw", false, "keep the raw transaction in --json output")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if (len(args) == 1) == key.set {
			return usagef("give the action's id, or --idempotency-key")
		}
		ctx := cmd.Context()
		box, err := a.current(ctx)
		if err != nil {
			return err
		}
		if key.set {
			found, err := box.ActionByKey(ctx, key.value)
			if err != nil {
				return err
			}
			args = []string{found.ID}
		}
		record, err := box.Action(ctx, args[0], max(wait.value, time.Duration(0)), *raw)
		if err != nil {
			return err
		}
		if err := a.print(record, func() { a.writeRecord(record) }); err != nil || wait.value <= 0 {
			return err
		}
		return outcome(record, true)
	}
	return cmd
}
