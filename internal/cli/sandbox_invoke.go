package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"paddock/client"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// defaultActWait outlasts an action's default validity and most of a blockhash's.
const defaultActWait = 2 * time.Minute

// actFlags are shared by every command that runs an action.
type actFlags struct {
	key     *parsed[string]
	wait    *parsed[time.Duration]
	preview bool
}

func newActFlags(cmd *cobra.Command) *actFlags {
	f := &actFlags{
		key:  parsedFlag(cmd, "idempotency-key", "a `key` under which the action runs at most once (default: a new one)", nonEmpty),
		wait: parsedFlag(cmd, "wait", "the longest `time` to wait for the outcome; 0s returns at once (default 2m)", parseWait),
	}
	cmd.Flags().BoolVar(&f.preview, "preview", false, "only show what the action would do")
	return f
}

func (a *app) invokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "invoke FILE", Short: "Run the action in a JSON file, or on standard input for -", Args: cobra.ExactArgs(1),
		Example: `  echo '{"action":"withdraw","args":{"lamports":"500000000"}}' | a4 sandbox invoke -`,
	}
	flags := newActFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.runFile(cmd.Context(), args[0], flags) }
	return cmd
}

func (a *app) previewCommand() *cobra.Command {
	return &cobra.Command{
		Use: "preview FILE", Short: "Show what the action in a JSON file would do, or why it would be refused", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runFile(cmd.Context(), args[0], &actFlags{preview: true})
		},
	}
}

// runFile sends the file as it is: the server names the faulty line, and records the attempt.
func (a *app) runFile(ctx context.Context, name string, flags *actFlags) error {
	body, err := a.readFile(name)
	if err != nil {
		return err
	}
	return a.runJSON(ctx, body, flags)
}

func (a *app) runAction(ctx context.Context, action sandbox.Action, flags *actFlags) error {
	body, err := json.Marshal(action)
	if err != nil {
		return err
	}
	return a.runJSON(ctx, body, flags)
}

func (a *app) runJSON(ctx context.Context, body []byte, flags *actFlags) error {
	box, err := a.current(ctx)
	if err != nil {
		return err
	}
	if flags.preview {
		preview, err := box.PreviewJSON(ctx, body)
		if err != nil {
			return err
		}
		return a.print(preview, func() { a.writePreview(preview) })
	}
	key := cmp.Or(flags.key.value, client.NewIdempotencyKey())
	stop := a.noteIfSlow("Waiting for the outcome, under the idempotency key %s.", key)
	started := time.Now()
	record, err := box.ActJSON(ctx, body, client.ActOptions{IdempotencyKey: key, Wait: cmp.Or(flags.wait.value, defaultActWait), ReturnHeld: true})
	stop()
	if left := flags.wait.value - time.Since(started); err == nil && record.Status == sandbox.StatusHeld && left > 0 {
		record, err = a.awaitOwner(ctx, box, record, left)
	}
	if err != nil {
		return err
	}
	if record.Replayed {
		a.notef("This idempotency key was used before. This is that action; nothing new ran.")
	}
	err = a.print(record, func() {
		a.linef("Action %s\n", record.ID)
		a.writeRow(record, false)
	})
	return errors.Join(err, outcome(record, flags.wait.value != client.NoWait))
}

// awaitOwner follows a held action. Only a --wait that was given lasts through a hold.
func (a *app) awaitOwner(ctx context.Context, box *client.Sandbox, held *sandbox.Record, wait time.Duration) (*sandbox.Record, error) {
	a.notef("Action %s is held, and waits for the owner's approval.", held.ID)
	record, err := box.Action(ctx, held.ID, wait, false)
	if err != nil {
		return nil, &client.UnknownOutcomeError{IdempotencyKey: held.IdempotencyKey, Err: err}
	}
	if record.Refusal != nil {
		return nil, record.Refusal
	}
	record.Replayed = held.Replayed
	return record, nil
}

// outcome is nil for an action that landed, or that is under way and was not waited for.
func outcome(record *sandbox.Record, waited bool) error {
	switch record.Status {
	case sandbox.StatusLanded:
		return nil
	case sandbox.StatusQueued, sandbox.StatusSent:
		if !waited {
			return nil
		}
		return outcomeError{exitRetryLater, fmt.Sprintf("the action is still %s and may yet land; do not send it anew, but follow it with: a4 sandbox action %s --wait 1m", record.Status, record.ID)}
	case sandbox.StatusHeld:
		if !waited {
			return nil
		}
		return outcomeError{exitRetryLater, "the action is held, and waits for the owner's approval; do not send it anew, but follow it with: a4 sandbox action " + record.ID + " --wait 1h"}
	case sandbox.StatusExpired:
		return outcomeError{exitRetryLater, "the action expired without landing and cost nothing; it is safe to send it again under a new key"}
	case sandbox.StatusFailed:
		return outcomeError{exitFailure, "the action failed on chain, and its network fee was paid"}
	default:
		return outcomeError{exitFailure, "the action was " + string(record.Status)}
	}
}

func (a *app) writePreview(preview *sandbox.Preview) {
	a.linef("The action would pass%s. Nothing was signed.\n", pick(preview.Exit, ", as an exit", "")+pick(preview.NeedsApproval, ", and then wait for the owner's approval", ""))
	var lines facts
	lines.add("guard", preview.GuardPipeline)
	lines.add("worst case", wording.SOL(preview.MaxOutflowLamports))
	if preview.RentLockedLamports > 0 {
		lines.add("rent locked", fmt.Sprintf("%s, of which %s never comes back", wording.SOL(preview.RentLockedLamports), wording.SOL(preview.RentUnrecoverableLamports)))
	}
	for _, warning := range preview.Warnings {
		lines.add("warning", warning)
	}
	effects := preview.Effects
	effects.Events = nil
	a.writeEffects(lines, &effects)
}
