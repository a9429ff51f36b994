package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/jobs/internal/queue"
)

const (
	// The mean follows about this many of the latest attempts.
	paceSamples = 64
	// A worker forgets its pace after this long without an attempt, since the node may have changed meanwhile.
	paceLife = 5 * time.Second
	// An attempt is started only with this many times the mean attempt left before its deadline.
	paceMargin = 1.5
)

// pace is the mean time for which an attempt holds one of the worker's slots.
type pace struct {
	mu       sync.Mutex
	mean     time.Duration
	samples  int
	latestAt time.Time
}

func (p *pace) observe(took time.Duration, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.latestAt) > paceLife {
		p.samples = 0
	}
	p.samples, p.latestAt = min(p.samples+1, paceSamples), now
	p.mean += (took - p.mean) / time.Duration(p.samples)
}

// at gives the mean, or zero if it is not known.
func (p *pace) at(now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.latestAt) > paceLife {
		return 0
	}
	return p.mean
}

// wouldGoStale reports whether an action has too little time left to be worth starting. One that has used less than
// half its time is always tried, or a slow spell of the node could shut out short deadlines for good.
func wouldGoStale(age, timeLeft, meanAttempt time.Duration) bool {
	return timeLeft < age && timeLeft.Seconds() < paceMargin*meanAttempt.Seconds()
}

// pipelineInTime runs the pipeline on its owner's behalf, unless the work would only be thrown away.
func (w *Worker) pipelineInTime(ctx context.Context, a attempt) (judged bool, err error) {
	if priority.TierOf(ctx) != priority.Owner && wouldGoStale(a.Age, a.TimeLeft-time.Since(a.started), w.pace.at(time.Now())) {
		return false, stale()
	}
	defer func() {
		w.pace.observe(time.Since(a.started), time.Now())
		w.throughput.observe(a.Attempt == 0 && a.Age > backlogAge, time.Now())
	}()
	return w.pipeline(priority.WithOwner(ctx, a.Owner), a)
}

// announceCapacity tells the APIs how fast this worker is, so that they can work out how long an action would wait.
// With slots to spare the figure may be too high, which turns nobody away. With a backlog it is what was measured.
func (w *Worker) announceCapacity(ctx context.Context) {
	id := uuid.New()
	periodic.Task{Name: "announcing capacity", Interval: queue.AnnounceInterval, Logger: w.deps.Logger, Do: func(ctx context.Context) (bool, error) {
		if mean := w.pace.at(time.Now()); mean > 0 {
			return false, w.queues.Announce(ctx, id, min(float64(w.concurrency)/mean.Seconds(), w.throughput.at(time.Now())))
		}
		return false, nil
	}}.Run(ctx)
}
