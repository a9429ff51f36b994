package jobs

import (
	"math"
	"sync"
	"time"
)

const (
	// An action that was queued for this long shows that the worker has a backlog. So long without one ends the backlog.
	backlogAge = time.Second
	// The rate is taken over the last half to whole of this time.
	throughputWindow = 4 * time.Second
)

// throughput is the rate at which a worker ends attempts while it has a backlog. Only then is the rate its limit,
// whatever sets that limit: its slots, its processor, Redis or the node.
type throughput struct {
	mu                  sync.Mutex
	since, backloggedAt time.Time
	attempts            float64
}

func (t *throughput) observe(backlogged bool, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.backloggedAt) > backlogAge {
		t.since, t.attempts = now, 0
	}
	if backlogged {
		t.backloggedAt = now
	}
	t.attempts++
	if span := now.Sub(t.since); span > throughputWindow {
		t.since, t.attempts = t.since.Add(span/2), t.attempts/2
	}
}

// at gives the attempts a second, or infinity unless a backlog has lasted long enough to tell.
func (t *throughput) at(now time.Time) float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.backloggedAt) > backlogAge || t.backloggedAt.Sub(t.since) < backlogAge {
		return math.Inf(1)
	}
	return t.attempts / now.Sub(t.since).Seconds()
}
