package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"paddock/sandbox"
)

const (
	defaultWait  = 30 * time.Second
	maxKeyLength = 128
	// NoWait, as ActOptions.Wait, returns the record as soon as the action is accepted.
	NoWait time.Duration = -1
)

// ActOptions tunes one action. The zero value makes a key and waits until the action is done or the context ends.
type ActOptions struct {
	// IdempotencyKey names the action: the same request under the same key runs once.
	// Set it from your own records to be safe across restarts of your program.
	IdempotencyKey string
	// Wait, if set, is the longest to wait. The record that comes back may then not be Done.
	Wait time.Duration
	// ReturnHeld ends the wait once the action is held for its owner's approval, which can take an hour.
	// Follow it with [Sandbox.Action], and do not send it under a new key.
	ReturnHeld bool
}

// UnknownOutcomeError means that an action may or may not have run. Send it again under the same key to find out;
// under a new key it could run twice.
type UnknownOutcomeError struct {
	IdempotencyKey string
	Err            error
}

func (e *UnknownOutcomeError) Error() string {
	return fmt.Sprintf("the outcome is unknown, so retry under the idempotency key %s: %v", e.IdempotencyKey, e.Err)
}

// Unwrap hides a refusal of a later try, unless it too says to retry under the same key: a caller that found it
// would conclude that the action had not run.
func (e *UnknownOutcomeError) Unwrap() error {
	if refusal, refused := errors.AsType[*sandbox.Refusal](e.Err); refused && refusal.RetryWith != sandbox.RetrySameKey {
		return nil
	}
	return e.Err
}

// NewIdempotencyKey makes a random idempotency key.
func NewIdempotencyKey() string { return strings.ToLower(rand.Text()) }

// Preview says what an action would do, or gives the refusal that it would get. It signs and records nothing.
func (s *Sandbox) Preview(ctx context.Context, action sandbox.Action) (*sandbox.Preview, error) {
	return s.preview(ctx, action)
}

// PreviewJSON is Preview for an action that is already JSON.
func (s *Sandbox) PreviewJSON(ctx context.Context, action []byte) (*sandbox.Preview, error) {
	return s.preview(ctx, json.RawMessage(action))
}

func (s *Sandbox) preview(ctx context.Context, action any) (*sandbox.Preview, error) {
	return call[sandbox.Preview](ctx, s.t, request{method: http.MethodPost, path: s.path + "/previews", body: action})
}

// Act runs an action. A refusal is an error; an action that failed on chain or expired is a record with that status.
// An owner can only withdraw, which ignores pause and rules.
func (s *Sandbox) Act(ctx context.Context, action sandbox.Action, options ActOptions) (*sandbox.Record, error) {
	return s.act(ctx, action, options)
}

// ActJSON is Act for an action that is already JSON. The server judges, and records, those very bytes.
func (s *Sandbox) ActJSON(ctx context.Context, action []byte, options ActOptions) (*sandbox.Record, error) {
	return s.act(ctx, json.RawMessage(action), options)
}

func (s *Sandbox) act(ctx context.Context, action any, options ActOptions) (*sandbox.Record, error) {
	key := cmp.Or(options.IdempotencyKey, NewIdempotencyKey())
	if err := checkKey(key); err != nil {
		return nil, err
	}
	wait := waiter(options.Wait)
	r := request{method: http.MethodPost, path: s.path + "/actions", body: action, idempotencyKey: key, wait: wait()}
	r.query = params("wait", r.wait.String())
	var doubt bool
	r.onDoubt = func() { doubt = true }
	record, err := call[sandbox.Record](ctx, s.t, r)
	if err != nil {
		return nil, withDoubt(err, doubt, key)
	}
	return s.follow(ctx, record, key, wait, options.ReturnHeld)
}

// withDoubt gives the error of an action's last try. Once a try has gone unanswered, only a refusal that is recorded
// under the key says what became of it.
func withDoubt(err error, doubt bool, key string) error {
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); doubt && (!refused || refusal.ActionID == "" || refusal.RetryWith == sandbox.RetrySameKey) {
		return &UnknownOutcomeError{IdempotencyKey: key, Err: err}
	}
	return err
}

// follow waits for an accepted action to be done, for as long as wait allows.
func (s *Sandbox) follow(ctx context.Context, record *sandbox.Record, key string, wait func() time.Duration, returnHeld bool) (_ *sandbox.Record, err error) {
	for replayed := record.Replayed; !record.Done() && wait() > 0; record.Replayed = replayed {
		if returnHeld && record.Status == sandbox.StatusHeld {
			break
		}
		if record, err = s.Action(ctx, record.ID, wait(), false); err != nil {
			return nil, &UnknownOutcomeError{IdempotencyKey: key, Err: err}
		}
	}
	if record.Status == sandbox.StatusRejected && record.Refusal != nil {
		record.Refusal.ActionID, record.Refusal.Replayed = record.ID, record.Replayed
		return nil, record.Refusal
	}
	return record, nil
}

// waiter returns a function that says how long the next request may wait.
func waiter(limit time.Duration) func() time.Duration {
	deadline := time.Now().Add(limit)
	return func() time.Duration {
		if limit == 0 {
			return defaultWait
		}
		return max(0, min(defaultWait, time.Until(deadline).Round(time.Millisecond)))
	}
}

func checkKey(key string) error {
	if key == "" || len([]rune(key)) > maxKeyLength || strings.TrimSpace(key) != key || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		return sandbox.Refuse(sandbox.CodeRequestInvalid, "An idempotency key has 1 to %d characters, no control character and no space at either end.", maxKeyLength).
			WithHint("Use a UUID, or a short name of your own for this one action.")
	}
	return nil
}
