package api

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/go-redis/redis_rate/v10"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/redis/go-redis/v9"
	"golang.org/x/time/rate"

	"paddock/sandbox"
)

const (
	redisPatience = time.Second
	redisRest     = 2 * time.Second
	localBuckets  = 50_000
)

// limiter holds one rate for each key across all API instances. While Redis is away, each instance holds it alone.
type limiter struct {
	name      string
	perSecond float64
	burst     int

	shared       *redis_rate.Limiter
	restingUntil atomic.Int64
	local        *lru.Cache[string, *rate.Limiter]
}

// newLimiter returns nil, which allows everything, for a rate of zero. With no client, each instance counts alone.
func newLimiter(client redis.UniversalClient, name string, perSecond float64, burst int) *limiter {
	if perSecond == 0 {
		return nil
	}
	local, _ := lru.New[string, *rate.Limiter](localBuckets) // It fails only for a size below one.
	l := &limiter{name: name, perSecond: perSecond, burst: burst, local: local}
	if client != nil {
		l.shared = redis_rate.NewLimiter(client)
	}
	return l
}

// allow returns a refusal that says how long to wait, or nil.
func (l *limiter) allow(ctx context.Context, key string) error {
	if l == nil {
		return nil
	}
	wait, answered := l.askRedis(ctx, key)
	if !answered {
		wait = l.askLocally(key)
	}
	if wait <= 0 {
		return nil
	}
	refusal := sandbox.Refuse(sandbox.CodeRateLimited, "Too many %s: the limit is %.4g a second.", l.name, l.perSecond)
	refusal.RetryAfterSeconds = int(math.Ceil(wait.Seconds()))
	return refusal.WithHint("Wait %d s, then send the same request again.", refusal.RetryAfterSeconds)
}

func (l *limiter) askRedis(ctx context.Context, key string) (wait time.Duration, answered bool) {
	if l.shared == nil || time.Now().UnixNano() < l.restingUntil.Load() {
		return 0, false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), redisPatience)
	defer cancel()
	// The client does not give up on a frozen server when its context ends, so the call runs aside.
	results := make(chan *redis_rate.Result, 1)
	go func() {
		limit := redis_rate.Limit{Rate: 1, Burst: l.burst, Period: time.Duration(float64(time.Second) / l.perSecond)}
		result, _ := l.shared.Allow(ctx, "paddock:"+l.name+":"+key, limit)
		results <- result
	}()
	select {
	case result := <-results:
		if result != nil {
			return result.RetryAfter, true
		}
	case <-ctx.Done():
	}
	l.restingUntil.Store(time.Now().Add(redisRest).UnixNano())
	return 0, false
}

func (l *limiter) askLocally(key string) time.Duration {
	bucket, ok := l.local.Get(key)
	if !ok {
		bucket = rate.NewLimiter(rate.Limit(l.perSecond), l.burst)
		if earlier, raced, _ := l.local.PeekOrAdd(key, bucket); raced {
			bucket = earlier
		}
	}
	if bucket.Allow() {
		return 0
	}
	return max(time.Millisecond, time.Duration((1-bucket.Tokens())/l.perSecond*float64(time.Second)))
}
