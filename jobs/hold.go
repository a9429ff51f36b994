package jobs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"paddock/guard"
	"paddock/internal/base/approvals"
	"paddock/internal/base/periodic"
	"paddock/internal/base/strictjson"
	"paddock/sandbox"
)

const (
	lapseInterval = time.Second
	lapseSize     = 256
)

// hold leaves an action to wait for its owner, with what its trial showed.
func (w *Worker) hold(ctx context.Context, o *order, r round, reason string) error {
	lengthened := *o.action
	lengthened.ValidForSeconds = sandbox.DefaultHeldForSeconds
	request, err := json.Marshal(lengthened)
	if err != nil {
		return err
	}
	expected := w.deps.Registry.Describe(r.trial.trace, o.wallet)
	expected.Events, expected.Accounts = []sandbox.Event{}, []string{}
	switch err := approvals.In(w.deps.Store).Hold(ctx, approvals.Hold{
		ActionID: o.id, SandboxID: o.sandboxID, Lengthened: request, Pipeline: guard.Pipeline,
		Approval: sandbox.Approval{Reason: reason, RulesRevision: o.terms.RulesRevision, WorstCase: r.verdict.Worst, Expected: expected},
	}); {
	case errors.Is(err, approvals.ErrFull):
		return sandbox.Refuse(sandbox.CodeRateLimited, "The action needs the owner's approval, and %d of this sandbox's actions are held already, which is the most.", sandbox.MaxHeldActions).
			WithHint("%s Wait until the owner has decided on some, then ask again under a new key.", reason)
	case errors.Is(err, approvals.ErrChanged):
		return fmt.Errorf("%w: %w", errWaiting, err)
	case err != nil:
		return err
	}
	w.deps.Metrics.Action(string(sandbox.StatusHeld))
	w.deps.Logger.Info("action held", "action", o.id)
	w.feed.Publish(ctx, Update{SandboxID: o.sandboxID, ActionID: o.id, Status: sandbox.StatusHeld})
	return nil
}

// runLapser rejects the held actions that nobody approved in time.
func (w *Worker) runLapser(ctx context.Context) {
	refusal := sandbox.Refuse(sandbox.CodeApprovalLapsed, "The owner did not approve the action within its validForSeconds, so nothing was signed.").
		WithHint("If you still want it, tell the owner, and ask again under a new key.")
	periodic.Task{Name: "ending lapsed approvals", Interval: lapseInterval, Logger: w.deps.Logger, Do: func(ctx context.Context) (more bool, err error) {
		lapsed, err := approvals.In(w.deps.Store).Lapse(ctx, refusal, lapseSize)
		for _, action := range lapsed {
			countRejection(w.deps, action.ActionID, refusal)
			w.feed.Publish(ctx, Update{SandboxID: action.SandboxID, ActionID: action.ActionID, Status: sandbox.StatusRejected, Done: true})
		}
		return len(lapsed) == lapseSize, err
	}}.Run(ctx)
}

// leavesDeadlineOut reports whether a request that parsed as this action names no validForSeconds.
func leavesDeadlineOut(action *sandbox.Action, body []byte) bool {
	var named struct {
		Action          json.RawMessage `json:"action"`
		Args            json.RawMessage `json:"args"`
		ValidForSeconds *sandbox.Amount `json:"validForSeconds"`
	}
	return action.ValidForSeconds == sandbox.DefaultValidForSeconds && strictjson.Decode(body, &named) == nil && named.ValidForSeconds == nil
}
