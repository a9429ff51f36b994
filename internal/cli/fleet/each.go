// Package fleet works on many sandboxes at once: it makes them match a file, and funds them.
package fleet

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"paddock/client"
)

// Parallelism is how many quick requests are in flight at once.
const Parallelism = 16

// Progress hears how far a step has got. It may be called from several goroutines.
type Progress func(step string, done, total int)

// Each calls work for every index, some at a time, and returns each one's error. One failure does not stop the others,
// but once the API has stopped answering the rest get that error untried.
func Each(ctx context.Context, step string, total, parallelism int, progress Progress, work func(ctx context.Context, i int) error) []error {
	errs := make([]error, total)
	var done atomic.Int64
	var outage atomic.Pointer[error]
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i := range total {
		group.Go(func() error {
			switch {
			case ctx.Err() != nil:
				errs[i] = ctx.Err()
			case outage.Load() != nil:
				errs[i] = *outage.Load()
			default:
				if errs[i] = work(ctx, i); errors.Is(errs[i], client.ErrUnavailable) {
					outage.Store(&errs[i])
				}
			}
			progress(step, int(done.Add(1)), total)
			return nil
		})
	}
	_ = group.Wait()
	return errs
}
