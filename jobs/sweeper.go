package jobs

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"paddock/internal/base/panics"
	"paddock/internal/base/periodic"
	"paddock/jobs/internal/queue"
	"paddock/store"
)

const (
	// lease is how long an attempt may take, once its task has left the queue, before the sweeper starts another.
	lease         = 5 * time.Second
	sweepInterval = 250 * time.Millisecond
	sweepSize     = 512
)

// runSweeper starts another attempt at each queued action whose time has come: one that was postponed,
// whose worker died, or whose task Redis lost or never got.
func (w *Worker) runSweeper(ctx context.Context) {
	periodic.Task{Name: "sweeping the queue", Interval: sweepInterval, Logger: w.deps.Logger, Do: w.sweep}.Run(ctx)
}

func (w *Worker) sweep(ctx context.Context) (more bool, err error) {
	if due, err := w.deps.Store.AnyDue(ctx); err != nil || !due {
		return false, err
	}
	claims, err := w.deps.Store.ClaimDueInto(ctx, sweepSize, lease, w.queues.Waits(), func(last store.Claim) string {
		return w.queues.Route(last.SandboxID, w.backlog.rejoin(last.SandboxID, queue.LaneOf(last.Queue).Tier))
	})
	if err != nil {
		return false, err
	}
	w.deps.Metrics.Requeued(len(claims))

	var (
		attempts  errgroup.Group
		redisDown atomic.Bool
	)
	attempts.SetLimit(w.concurrency)
	for _, claim := range claims {
		attempts.Go(func() error {
			var err error
			if !redisDown.Load() {
				if err = panics.Catch(func() error { return w.queues.Enqueue(ctx, claim.Queue, claim.ID, claim.Attempt) }); err == nil {
					return nil
				}
				redisDown.Store(true)
			}
			// Without Redis the action still runs, here. Like a task, it finishes though the worker is stopping.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
			defer cancel()
			w.workAlone(ctx, claim.ID, claim.Queue)
			return err
		})
	}
	return len(claims) == sweepSize, attempts.Wait()
}
