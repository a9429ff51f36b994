package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// A call waits this long in all for a node to catch up or to end a pause; longer waits are its caller's to plan.
	livePatience       = 2 * time.Second
	backgroundPatience = time.Minute
	firstRetryDelay    = 25 * time.Millisecond
	maxRounds          = 6
)

// request is a call, and the reader of its result. A result that the reader refuses is sought at the next endpoint.
type request struct {
	method string
	params []byte
	read   func(result json.RawMessage) *Error
	// first is the endpoint to start from.
	first int
	probe bool
}

func (c *Client) patience() time.Duration {
	if c.background {
		return backgroundPatience
	}
	return livePatience
}

func (c *Client) call(ctx context.Context, r request) error {
	body := appendRequest(make([]byte, 0, len(r.params)+96), 1, r.method, r.params)
	return c.withFailover(ctx, r, func(e *endpoint) *Error { return c.exchange(ctx, e, r, body) })
}

// withFailover tries the endpoints in turn, and goes round again for those that only need a moment.
func (c *Client) withFailover(ctx context.Context, r request, try func(*endpoint) *Error) error {
	candidates := c.endpoints
	if r.first > 0 {
		candidates = slices.Concat(candidates[r.first:], candidates[:r.first])
	}
	giveUp := time.Now().Add(c.patience())
	for round := 0; ; round++ {
		failures := c.round(ctx, r.method, candidates, try)
		if failures == nil {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("%s: %w", r.method, err)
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

// round tries the healthy candidates and then, as a last resort, the others. It gives nil on success.
func (c *Client) round(ctx context.Context, method string, candidates []*endpoint, try func(*endpoint) *Error) []failedTry {
	var failures []failedTry
	queue := slices.Clip(candidates)
	for i := 0; i < len(queue); i++ {
		e := queue[i]
		if 1 < len(candidates) && i < len(candidates) && !e.admits(time.Now()) {
			queue = append(queue, e)
			continue
		}
		failure := c.attempt(ctx, e, try)
		if failure == nil {
			return nil
		}
		failure.Method, failure.Endpoint = method, e.index
		if failure.is(ErrRejected) || ctx.Err() != nil {
			return []failedTry{{e, failure}}
		}
		failures = append(failures, failedTry{e, failure})
	}
	return failures
}

func (c *Client) attempt(ctx context.Context, e *endpoint, try func(*endpoint) *Error) *Error {
	if left := e.pauseLeft(time.Now(), c.background); left > 0 {
		return &Error{Kind: ErrRateLimited, Detail: "it asked for a pause", RetryAfter: left}
	}
	if failure := c.verify(ctx, e); failure != nil {
		return failure
	}
	return try(e)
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
	// Live calls may be waiting for the answer, so the question never queues as a background call.
	live := Client{shared: c.shared}
	failure := live.askGenesis(ctx, e)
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
	return c.exchange(ctx, e, r, appendRequest(nil, 1, r.method, nil))
}

// spend waits until the endpoint's budget allows the requests.
func (c *Client) spend(ctx context.Context, e *endpoint, requests int) *Error {
	var err error
	if c.background {
		err = e.budget.awaitSpare(ctx, requests)
	} else {
		wait, booked := e.budget.reserve(time.Now(), requests, livePatience)
		if !booked {
			return &Error{Kind: ErrRateLimited, Detail: "the request budget is spent", RetryAfter: wait, local: true}
		}
		err = sleep(ctx, wait)
	}
	if err != nil {
		return transportError(err)
	}
	return nil
}

// RetryAfter gives the pause that a rate-limited call asks for, or zero.
func RetryAfter(err error) time.Duration {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.RetryAfter
	}
	return 0
}
