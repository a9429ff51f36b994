package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"paddock/sandbox"
)

// BatchAction is one of the actions that [Client.ActMany] sends together.
type BatchAction struct {
	// Sandbox is the id or name of a sandbox that the agent is granted.
	Sandbox string `json:"sandbox"`
	// IdempotencyKey is as in [ActOptions]. If it is empty, one is made.
	IdempotencyKey string         `json:"idempotencyKey"`
	Request        sandbox.Action `json:"request"`
}

// Outcome is what [Sandbox.Act] would have returned for one action of a batch, with the key that it was sent under.
type Outcome struct {
	IdempotencyKey string
	Record         *sandbox.Record
	Err            error
}

// batched follows one action through the tries of its batch.
type batched struct {
	BatchAction
	record *sandbox.Record
	err    error
	// doubt is set once a try may have been carried out without an answer.
	doubt bool
}

// ActMany runs up to 100 actions in one request, and gives their outcomes in the same order. They run side by side, and
// each succeeds or fails alone. Those that can be retried are sent again under the same keys, so none runs twice.
// wait is as [ActOptions.Wait], for the batch as a whole.
func (c *Client) ActMany(ctx context.Context, actions []BatchAction, wait time.Duration) []Outcome {
	waitLeft := waiter(wait)
	all := make([]*batched, len(actions))
	var unanswered []*batched
	for i, action := range actions {
		action.IdempotencyKey = cmp.Or(action.IdempotencyKey, NewIdempotencyKey())
		if all[i] = (&batched{BatchAction: action, err: checkKey(action.IdempotencyKey)}); all[i].err == nil {
			unanswered = append(unanswered, all[i])
		}
	}
	for attempt := 0; len(unanswered) > 0; attempt++ {
		c.sendBatch(ctx, unanswered, waitLeft())
		var pause time.Duration
		if unanswered, pause = worthRetrying(unanswered, attempt); len(unanswered) == 0 || attempt >= c.t.retries || sleep(ctx, pause) != nil {
			break
		}
	}
	outcomes := make([]Outcome, len(all))
	for i, a := range all {
		outcomes[i].IdempotencyKey = a.IdempotencyKey
		if a.err != nil {
			outcomes[i].Err = withDoubt(a.err, a.doubt, a.IdempotencyKey)
		} else {
			outcomes[i].Record, outcomes[i].Err = c.Sandbox(a.Sandbox).follow(ctx, a.record, a.IdempotencyKey, waitLeft, false)
		}
	}
	return outcomes
}

// sendBatch makes one try, and notes on each action what came of it.
func (c *Client) sendBatch(ctx context.Context, actions []*batched, wait time.Duration) {
	body := make([]BatchAction, len(actions))
	for i, a := range actions {
		body[i] = a.BatchAction
	}
	// ActMany does the retrying, so that a failed request and a refused action draw on the same tries.
	once := *c.t
	once.retries = 0
	answer, err := call[struct {
		Outcomes []struct {
			Record  *sandbox.Record
			Refusal *sandbox.Refusal
		}
	}](ctx, &once, request{method: http.MethodPost, path: "/v1/actions", query: params("wait", wait.String()), body: map[string]any{"actions": body}, wait: wait})
	if err == nil && len(answer.Outcomes) != len(actions) {
		err = fmt.Errorf("the API gave %d outcomes for %d actions", len(answer.Outcomes), len(actions))
	}
	for i, a := range actions {
		switch {
		case err != nil:
			a.err = err
		case answer.Outcomes[i].Refusal != nil:
			a.err = answer.Outcomes[i].Refusal
		case answer.Outcomes[i].Record == nil:
			a.err = errors.New("the API gave neither a record nor a refusal")
		default:
			a.record, a.err = answer.Outcomes[i].Record, nil
		}
		a.doubt = a.doubt || leavesDoubt(a.err)
	}
}

// worthRetrying picks the actions that another try may help, and gives the longest pause that any of them asks for.
func worthRetrying(actions []*batched, attempt int) (again []*batched, longest time.Duration) {
	for _, a := range actions {
		if pause, retry := pauseBeforeRetry(a.err, request{}, attempt); retry {
			again, longest = append(again, a), max(longest, pause)
		}
	}
	return again, longest
}
