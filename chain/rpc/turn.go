package rpc

import (
	"cmp"
	"context"
	"time"

	"paddock/chain/rpc/internal/throttle"
	"paddock/internal/base/priority"
)

// How long a call waits for its turn at a limited endpoint.
const (
	// A send was allowed by a check of pause and deadline, which it must follow closely. It is made again anyway.
	sendTurnPatience = 2 * time.Second
	// Someone is waiting for the answer to a read.
	readTurnPatience = 5 * time.Second
	workTurnPatience = time.Minute
)

// resender stands for an owner, so that repeated sends take turns with the reads of landings that put an end to them.
const resender = "resends"

// placeOf gives a call's place in an endpoint's line.
func (c *Client) placeOf(ctx context.Context, r request) throttle.Call {
	place := throttle.Call{Method: r.method, Tier: priority.TierOf(ctx), Owner: priority.OwnerOf(ctx), Since: priority.SinceOf(ctx)}
	switch {
	case r.method == methodSend:
		// First sends cannot starve other work, since each follows a simulation.
		place.Tier, place.Urgent = priority.Signed, place.Owner != resender
	case c.background:
		place.Tier = priority.Background
	}
	return place
}

// awaitTurn waits until the endpoint's limits allow that many requests.
func (e *endpoint) awaitTurn(ctx context.Context, r request, requests int) *Error {
	patience := workTurnPatience
	switch {
	case r.method == methodSend:
		patience = sendTurnPatience
	case r.place.Tier == priority.Read:
		patience = readTurnPatience
	}
	r.place.Requests = requests
	if e.throttle.Wait(ctx, r.place, patience) != nil {
		spent := &Error{Kind: ErrRateLimited, Detail: "the request budget is spent", RetryAfter: patience, local: true}
		return cmp.Or(e.paused(r.method, time.Now()), spent)
	}
	return nil
}
