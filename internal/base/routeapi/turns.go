package routeapi

import (
	"context"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
	"golang.org/x/time/rate"

	"paddock/internal/base/priority"
)

const (
	rateKey       = "paddock:jupiter"
	redisPatience = 500 * time.Millisecond
	// maxWait is how long a request waits for its turn, holding a worker's slot.
	maxWait = 2500 * time.Millisecond
	// Jupiter counts over a minute, so a few seconds' worth may go at once.
	burstSeconds = 4
	// Purchases and quotes may use only so much of the rate, and so may valuation. That leaves some for exits.
	ordinaryShare, backgroundShare = 0.6, 0.25
)

// turns spaces the requests of all processes. A nil one has no limit.
type turns struct{ all, ordinary, background *limiter }

func newTurns(client redis.UniversalClient, perSecond float64) *turns {
	if perSecond == 0 {
		return nil
	}
	// The steady rate is lowered by what a burst adds to a minute.
	burst, steady := max(1, int(perSecond*burstSeconds)), perSecond*(60-burstSeconds)/60
	return &turns{
		all:        newLimiter(client, rateKey, steady, burst),
		ordinary:   newLimiter(client, rateKey+":ordinary", steady*ordinaryShare, burst),
		background: newLimiter(client, rateKey+":background", steady*backgroundShare, max(1, burst/2)),
	}
}

// take waits for a turn, and gives up at once if the next is too far off.
func (t *turns) take(ctx context.Context) bool {
	if t == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	switch tier := priority.TierOf(ctx); {
	case tier <= priority.Exit:
		return t.all.take(ctx)
	case tier == priority.Background:
		return t.background.take(ctx) && t.all.take(ctx)
	default:
		return t.ordinary.take(ctx) && t.all.take(ctx)
	}
}

// limiter is one rate, kept in Redis. While Redis is away, each process holds the rate alone.
type limiter struct {
	key    string
	limit  redis_rate.Limit
	shared *redis_rate.Limiter
	local  *rate.Limiter
}

func newLimiter(client redis.UniversalClient, key string, perSecond float64, burst int) *limiter {
	l := &limiter{
		key:   key,
		limit: redis_rate.Limit{Rate: 1, Burst: burst, Period: time.Duration(float64(time.Second) / perSecond)},
		local: rate.NewLimiter(rate.Limit(perSecond), burst),
	}
	if client != nil {
		l.shared = redis_rate.NewLimiter(client)
	}
	return l
}

func (l *limiter) take(ctx context.Context) bool {
	giveUp, _ := ctx.Deadline()
	for {
		wait, answered := l.askRedis(ctx)
		switch {
		case !answered:
			return l.local.Wait(ctx) == nil
		case wait <= 0:
			return true
		case time.Now().Add(wait).After(giveUp):
			return false
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return false
		}
	}
}

func (l *limiter) askRedis(ctx context.Context) (wait time.Duration, answered bool) {
	if l.shared == nil {
		return 0, false
	}
	ctx, cancel := context.WithTimeout(ctx, redisPatience)
	defer cancel()
	// The client does not give up on a frozen server when its context ends, so the call runs aside.
	results := make(chan *redis_rate.Result, 1)
	go func() {
		result, _ := l.shared.Allow(ctx, l.key, l.limit)
		results <- result
	}()
	select {
	case result := <-results:
		if result != nil {
			return result.RetryAfter, true
		}
	case <-ctx.Done():
	}
	return 0, false
}
