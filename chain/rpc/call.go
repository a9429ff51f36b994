package rpc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"paddock/chain/rpc/internal/throttle"
	"paddock/internal/base/priority"
)

const (
	// A call waits this long in all for a node to catch up or to end a pause; longer waits are its caller's to plan.
	livePatience       = 2 * time.Second
	backgroundPatience = time.Minute
	firstRetryDelay    = 25 * time.Millisecond
	maxRounds          = 7
)

// request is a call, and the reader of its result. A result that the reader refuses is sought at the next endpoint.
type request struct {
	method string
	params []byte
	read   func(result json.RawMessage) *Error
	// first is the endpoint to start from.
	first int
	probe bool
	// items is the length of the list in params, for a method whose lists a provider may limit.
	items int
	// place is the call's place in the line of a limited endpoint. It keeps that place from try to try.
	place throttle.Call
}

func (r request) patience() time.Duration {
	if r.place.Tier == priority.Background {
		return backgroundPatience
	}
	return livePatience
}

func (c *Client) call(ctx context.Context, r request) error {
	body := appendRequest(make([]byte, 0, len(r.params)+96), 1, r.method, r.params)
	return c.withFailover(ctx, r, func(e *endpoint, r request) *Error { return c.exchange(ctx, e, r, body) })
}

// A try makes a request of one endpoint.
type try func(*endpoint, request) *Error

// withFailover tries the endpoints in turn, and goes round again for those that only need a moment.
func (c *Client) withFailover(ctx context.Context, r request, try try) error {
	r.place = c.placeOf(ctx, r)
	candidates := c.endpoints
	if r.first > 0 {
		candidates = slices.Concat(candidates[r.first:], candidates[:r.first])
	}
	var giveUp time.Time
	for round := 0; ; round++ {
		failures := c.round(ctx, r, candidates, try)
		if failures == nil {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("%s: %w", r.method, err)
		}
		if round == 0 {
			giveUp = time.Now().Add(r.patience())
		}
		var wait time.Duration
		candidates, wait = worthRetrying(failures, firstRetryDelay<<round)
		if len(candidates) == 0 || round+1 == maxRounds || !hasTime(ctx, wait, giveUp) {
			return mostTelling(failures)
		}
		if err := sleep(ctx, wait); err != nil {
			return fmt.Errorf("%s: %w", r.method, err)
		}
	}
}

type failedTry struct {
	endpoint *endpoint
	failure  *Error
}

// round tries the candidates that are healthy and have room and then, as a last resort, the others. It gives nil on success.
func (c *Client) round(ctx context.Context, r request, candidates []*endpoint, try try) []failedTry {
	var failures []failedTry
	queue := slices.Clip(candidates)
	for i := 0; i < len(queue); i++ {
		e := queue[i]
		if 1 < len(candidates) && i < len(candidates) && (e.throttle.Crowded(r.place) || !e.admits(time.Now())) {
			queue = append(queue, e)
			continue
		}
		failure := c.attempt(ctx, e, r, try)
		if failure == nil {
			return nil
		}
		failure.Method, failure.Endpoint = r.method, e.index
		if failure.is(ErrRejected) || failure.longestList > 0 || ctx.Err() != nil {
			return []failedTry{{e, failure}}
		}
		failures = append(failures, failedTry{e, failure})
	}
	return failures
}

func (c *Client) attempt(ctx context.Context, e *endpoint, r request, try try) *Error {
	if failure := cmp.Or(e.paused(r.method, time.Now()), e.checkLength(r, time.Now())); failure != nil {
		return failure
	}
	if failure := c.verify(ctx, e); failure != nil {
		return failure
	}
	return try(e, r)
}

// worthRetrying gives the endpoints that a short wait can cure, and the shortest wait.
func worthRetrying(failures []failedTry, delay time.Duration) (again []*endpoint, wait time.Duration) {
	for _, f := range failures {
		if !f.failure.is(ErrBehind, ErrRateLimited) {
			continue
		}
		if own := max(delay, f.failure.RetryAfter); again == nil || own < wait {
			wait = own
		}
		again = append(again, f.endpoint)
	}
	return again, wait
}

func hasTime(ctx context.Context, wait time.Duration, giveUp time.Time) bool {
	then := time.Now().Add(wait)
	deadline, bounded := ctx.Deadline()
	return then.Before(giveUp) && (!bounded || then.Before(deadline))
}

// mostTelling prefers what a working node said to the silence of a broken one.
func mostTelling(failures []failedTry) error {
	for _, f := range failures {
		if f.failure.local {
			return f.failure
		}
	}
	return failures[0].failure
}

// verify makes sure that the endpoint is on the right chain. Callers that arrive together share one question.
func (c *Client) verify(ctx context.Context, e *endpoint) *Error {
	if e.verified.Load() {
		return nil
	}
	arrived := time.Now()
	select {
	case e.verifying <- struct{}{}:
		defer func() { <-e.verifying }()
	case <-ctx.Done():
		return transportError(ctx.Err())
	}
	if e.verified.Load() {
		return nil
	}
	if e.unverifiedAt.After(arrived) {
		return new(e.unverifiedBy)
	}
	failure := c.askGenesis(ctx, e)
	if failure != nil && ctx.Err() == nil {
		e.unverifiedAt, e.unverifiedBy = time.Now(), *failure
	}
	return failure
}

func (c *Client) askGenesis(ctx context.Context, e *endpoint) *Error {
	r := request{method: methodGenesisHash, probe: true, read: func(result json.RawMessage) *Error {
		hash, failure := readHash(result)
		if failure != nil {
			return failure
		}
		c.genesis.CompareAndSwap(nil, &hash)
		if want := *c.genesis.Load(); hash != want {
			return &Error{Kind: ErrWrongChain, Detail: fmt.Sprintf("its genesis hash is %s, not %s", hash, want)}
		}
		e.verified.Store(true)
		return nil
	}}
	if failure := e.paused(r.method, time.Now()); failure != nil {
		return failure
	}
	// Calls of any tier may be waiting for the answer.
	r.place = throttle.Call{Method: r.method, Tier: priority.Owner}
	return c.exchange(ctx, e, r, appendRequest(nil, 1, r.method, nil))
}

// RetryAfter gives the pause that a rate-limited call asks for, or zero.
func RetryAfter(err error) time.Duration {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.RetryAfter
	}
	return 0
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
