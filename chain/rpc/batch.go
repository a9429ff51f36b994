package rpc

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"paddock/internal/base/fastjson"
)

const (
	// A validator refuses a request body over 50 KB, and providers cap batches at 100 or fewer.
	maxBatch         = 50
	parallelRequests = 4
)

// callAll makes requests of one method in batches, and gives each its error.
func (c *Client) callAll(ctx context.Context, requests []request) []error {
	if len(requests) == 0 {
		return nil
	}
	size := maxBatch
	for _, e := range c.endpoints {
		size = e.throttle.BatchSize(requests[0].method, size)
	}
	errs := make([]error, len(requests))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for from := 0; from < len(requests); from += size {
		to := min(from+size, len(requests))
		group.Go(func() error {
			c.callBatch(ctx, requests[from:to], errs[from:to])
			return nil
		})
	}
	_ = group.Wait()
	return errs
}

// callBatch carries the unanswered requests from endpoint to endpoint.
func (c *Client) callBatch(ctx context.Context, requests []request, errs []error) {
	b := batch{requests: requests, errs: errs, open: make([]int, len(requests))}
	for i := range b.open {
		b.open[i] = i
	}
	err := c.withFailover(ctx, requests[0], func(e *endpoint, first request) *Error {
		for i := range requests {
			requests[i].place = first.place
		}
		if len(b.open) == 1 || e.noBatches.Load() {
			return c.exchangeSingly(ctx, e, &b)
		}
		failure, refused := c.exchangeBatch(ctx, e, &b)
		if !refused {
			return failure
		}
		// An endpoint that refuses single calls too, as on a plan that is used up, may have nothing against batches.
		asked := len(b.open)
		if failure = c.exchangeSingly(ctx, e, &b); len(b.open) < asked {
			e.noBatches.Store(true)
			e.logger.Info("RPC endpoint takes no batches; asking it one call at a time")
		}
		return failure
	})
	for _, i := range b.open {
		if errs[i] == nil {
			errs[i] = err
		}
	}
}

type batch struct {
	requests []request
	errs     []error
	// open indexes the requests that another try could answer.
	open []int
}

// settle asks for the outcome of each open request, and gives a failure that is worth another try, if there is one.
func (b *batch) settle(e *endpoint, outcome func(i int) *Error) (worst *Error) {
	var open []int
	for _, i := range b.open {
		failure := outcome(i)
		if b.errs[i] = nil; failure == nil {
			continue
		}
		failure.Method, failure.Endpoint = b.requests[i].method, e.index
		b.errs[i] = failure
		if !failure.is(ErrRejected) {
			open = append(open, i)
			if worst == nil || failure.is(ErrRateLimited, ErrBehind) {
				worst = failure
			}
		}
	}
	b.open = open
	return worst
}

func (c *Client) exchangeSingly(ctx context.Context, e *endpoint, b *batch) *Error {
	var stop *Error
	return b.settle(e, func(i int) *Error {
		if stop != nil {
			return stop
		}
		r := b.requests[i]
		failure := c.exchange(ctx, e, r, appendRequest(nil, 1, r.method, r.params))
		if failure != nil && (!failure.local || failure.is(ErrRateLimited)) {
			stop = failure
		}
		return failure
	})
}

// exchangeBatch sends the open requests as one. It reports refused if the endpoint does not take batches.
func (c *Client) exchangeBatch(ctx context.Context, e *endpoint, b *batch) (failure *Error, refused bool) {
	if failure := e.awaitTurn(ctx, b.requests[0], len(b.open)); failure != nil {
		return failure, false
	}
	sentAt := time.Now()
	body := make([]byte, 0, 256*len(b.open))
	for _, i := range b.open {
		body = appendRequest(append(body, ','), i, b.requests[i].method, b.requests[i].params)
	}
	body[0] = '['
	answer, whole := c.post(ctx, e, append(body, ']'))
	var replies []reply
	if whole == nil && (answer.status != http.StatusOK || fastjson.Unmarshal(answer.body, &replies) != nil) {
		if whole, refused = c.batchFailure(answer); refused {
			return nil, true
		}
	}
	byID := make(map[string]reply, len(replies))
	for _, r := range replies {
		byID[strings.Trim(string(r.ID), `"`)] = r
	}
	limited := 0
	failure = b.settle(e, func(i int) *Error {
		failure := whole
		if failure == nil {
			failure = c.readItem(answer, byID[strconv.Itoa(i)], b.requests[i])
		}
		if failure != nil && failure.is(ErrRateLimited) {
			limited++
		}
		c.record(ctx, e, b.requests[i], failure)
		return failure
	})
	if limited > 0 {
		e.throttle.Refused(b.requests[0].method, limited, sentAt)
	}
	return failure, false
}

func (c *Client) readItem(answer response, item reply, r request) *Error {
	failure := c.failureOf(answer, item)
	if failure == nil {
		return r.read(item.Result)
	}
	// One bad record says nothing of the node.
	failure.local = failure.local || failure.is(ErrMalformed)
	return failure
}

// batchFailure reads an answer that is not a list. Providers that sell batches dearly refuse them in many ways.
func (c *Client) batchFailure(answer response) (failure *Error, refused bool) {
	var single reply
	if fastjson.Unmarshal(answer.body, &single) != nil {
		single = reply{}
	}
	if failure = c.failureOf(answer, single); failure == nil {
		return malformed("a batch was answered with one result"), false
	}
	switch answer.status {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusMethodNotAllowed, http.StatusRequestEntityTooLarge:
		return nil, true
	}
	return failure, failure.is(ErrRejected, ErrUnsupported)
}
