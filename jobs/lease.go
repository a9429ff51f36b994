package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"paddock/store"
)

const leaseRenewalInterval = 2 * time.Second

// keepLease renews an action's lease until stop is called. An attempt may wait longer than one lease for its turn at
// a limited provider, and a second attempt by the sweeper would only ask for the same calls again.
func (w *Worker) keepLease(ctx context.Context, id uuid.UUID) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Add(1)
	// Most attempts end before the first renewal, and so cost no goroutine.
	first := time.AfterFunc(leaseRenewalInterval, func() {
		defer renewing.Done()
		for again := true; again; again = pause(ctx, leaseRenewalInterval) {
			// If this fails the sweeper starts another attempt, which is safe.
			renewal, done := context.WithTimeout(context.WithoutCancel(ctx), bookkeepingTimeout)
			_, _ = w.postponements.Do(renewal, store.Postponement{ID: id, Delay: lease, Queue: restingLane(ctx)})
			done()
		}
	})
	return func() {
		cancel()
		if !first.Stop() {
			// A late renewal would overwrite the shorter delay that the attempt's end may set.
			renewing.Wait()
		}
	}
}
