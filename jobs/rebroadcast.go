package jobs

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"paddock/internal/base/metrics"
	"paddock/internal/base/panics"
	"paddock/internal/base/periodic"
)

const (
	rebroadcastInterval    = 500 * time.Millisecond
	rebroadcastSize        = 256
	rebroadcastConcurrency = 64
	// A claim checks pause and deadline, so its sends must follow it closely or not at all.
	rebroadcastTimeout = 2 * time.Second
)

// runRebroadcaster sends committed bytes again until they are seen on chain. The same bytes can land only once.
func (w *Worker) runRebroadcaster(ctx context.Context) {
	periodic.Task{Name: "rebroadcasting", Interval: rebroadcastInterval, Logger: w.deps.Logger, Do: w.rebroadcast}.Run(ctx)
}

func (w *Worker) rebroadcast(ctx context.Context) (more bool, err error) {
	claimed := time.Now()
	resends, err := w.deps.Store.ClaimResends(ctx, rebroadcastSize)
	if err != nil {
		return false, err
	}
	var sends errgroup.Group
	sends.SetLimit(rebroadcastConcurrency)
	for _, resend := range resends {
		sends.Go(func() error {
			ctx, cancel := context.WithDeadline(ctx, claimed.Add(min(resend.TimeLeft, rebroadcastTimeout)))
			defer cancel()
			w.deps.Metrics.Rebroadcast()
			err := panics.Catch(func() error { return w.stages.routes.Resend(ctx, resend.Bytes) })
			if err != nil {
				w.deps.Metrics.StageError(metrics.StageSend)
			}
			return err
		})
	}
	return len(resends) == rebroadcastSize, sends.Wait()
}
