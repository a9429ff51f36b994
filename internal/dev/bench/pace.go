package bench

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"paddock/internal/dev/localnet"
)

const (
	singleActions = 41
	// Single actions are this far apart, and up to as much again, so that they meet the queue's polling at any phase.
	singleActionGap = 30 * time.Millisecond
)

// inParallel calls do for 0 to count-1, on up to width goroutines, until one fails.
func inParallel(ctx context.Context, count, width int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(width, count) {
		group.Go(func() error {
			for i := int(next.Add(1) - 1); i < count && ctx.Err() == nil; i = int(next.Add(1) - 1) {
				if err := do(ctx, i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// timeToSend starts actions one at a time, and gives the median milliseconds until the chain is sent each.
func (r *run) timeToSend(ctx context.Context, act func(context.Context, int) error) (float64, error) {
	sent := make(chan time.Time, singleActions)
	defer r.work.chain.Before("sendTransaction", func(*localnet.Call) *localnet.Reply {
		select {
		case sent <- time.Now():
		default:
		}
		return nil
	})()
	actions, ctx := errgroup.WithContext(ctx)
	var took []time.Duration
	for i := 0; i < singleActions && ctx.Err() == nil; i++ {
		time.Sleep(singleActionGap + rand.N(singleActionGap))
		for len(sent) > 0 {
			<-sent
		}
		started := time.Now()
		actions.Go(func() error { return act(ctx, i) })
		select {
		case at := <-sent:
			took = append(took, at.Sub(started))
		case <-ctx.Done():
		}
	}
	if err := actions.Wait(); err != nil || len(took) == 0 {
		return 0, err
	}
	slices.Sort(took)
	return took[len(took)/2].Seconds() * 1000, nil
}
