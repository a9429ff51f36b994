package rpc

import (
	"context"
	"sync"
	"time"
)

// budget is a token bucket in two layers. Live calls draw on all of it. Background calls draw only on a layer above a
// full second of live budget, which would otherwise overflow, so no live call ever waits because of them.
// A nil *budget has no limit.
type budget struct {
	rate, live, capacity float64

	mu     sync.Mutex
	tokens float64
	at     time.Time
}

func newBudget(perSecond float64) *budget {
	if perSecond == 0 {
		return nil
	}
	live := max(perSecond, 1)
	return &budget{rate: perSecond, live: live, capacity: live + max(perSecond/10, 1), tokens: live, at: time.Now()}
}

func (b *budget) refill(now time.Time) {
	if now.After(b.at) {
		b.tokens = min(b.capacity, b.tokens+now.Sub(b.at).Seconds()*b.rate)
		b.at = now
	}
}

func (b *budget) timeFor(tokens float64) time.Duration {
	return time.Duration(max(tokens, 0) / b.rate * float64(time.Second))
}

// reserve books live requests and says how long to wait before making them. It books nothing if the calls already
// waiting would take longer than patience.
func (b *budget) reserve(now time.Time, requests int, patience time.Duration) (wait time.Duration, booked bool) {
	if b == nil {
		return 0, true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refill(now)
	if backlog := b.timeFor(-b.tokens); backlog > patience {
		return backlog, false
	}
	b.tokens -= float64(requests)
	return b.timeFor(-b.tokens), true
}

// takeSpare takes one token that live calls have no use for, or says how long until there may be one.
func (b *budget) takeSpare(now time.Time) (wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refill(now)
	if missing := b.live + 1 - b.tokens; missing > 0 {
		return max(b.timeFor(missing), time.Microsecond)
	}
	b.tokens--
	return 0
}

func (b *budget) awaitSpare(ctx context.Context, requests int) error {
	for b != nil && requests > 0 {
		wait := b.takeSpare(time.Now())
		if wait == 0 {
			requests--
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
	return nil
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
