package api

import (
	"context"
	"math"

	"github.com/redis/go-redis/v9"

	"paddock/internal/base/priority"
)

const (
	// requestBurstSeconds lets a fleet be polled all at once, every few seconds.
	requestBurstSeconds = 5
	// An agent that may not act can have this many refusals recorded at once, and then one a second.
	powerlessBurst     = 300
	powerlessPerSecond = 1
)

// requestLimits bound all that a known caller can ask for, but for the actions of an agent that may act.
type requestLimits struct {
	reads, waits, owner, powerless *limiter
}

func newRequestLimits(client redis.UniversalClient, config Config) requestLimits {
	if config.RateLimit == 0 {
		return requestLimits{}
	}
	perSecond, burst := config.RequestRateLimit, int(math.Ceil(config.RequestRateLimit*requestBurstSeconds))
	return requestLimits{
		reads: newLimiter(client, "reads", perSecond, burst),
		waits: newLimiter(client, "requests of this kind", perSecond, burst),
		// Each instance counts these alone, so that a pause never waits for a Redis that hangs.
		owner:     newLimiter(nil, "requests of this kind", perSecond, burst),
		powerless: newLimiter(client, "actions without a grant to act", powerlessPerSecond, powerlessBurst),
	}
}

// allow counts a request against the limit that its route falls under. A new route falls under one by itself.
func (l requestLimits) allow(ctx context.Context, r route, req *request) error {
	switch {
	case req.byOwner() && priority.TierOf(ctx) != priority.Read:
		// Each route has a count of its own, so that a flood of grants does not use up the pauses.
		return l.owner.allow(ctx, r.id+":"+req.holder())
	case r.lapsed:
		return nil // The handler counts each action.
	case r.waits:
		return l.waits.allow(ctx, r.id+":"+req.holder())
	}
	return l.reads.allow(ctx, req.holder())
}

// allowRecord bounds what a revoked or read-only agent can have written, which is a refusal for each action.
func (l requestLimits) allowRecord(ctx context.Context, req *request) error {
	if req.byOwner() || req.Granted && len(req.Actions) > 0 {
		return nil
	}
	return l.powerless.allow(ctx, req.holder())
}
