package backfill

import (
	"context"

	"github.com/google/uuid"
	"golang.org/x/time/rate"
)

// The API imports this package, so tests that start a stack must stand outside it. They reach in through these.

const FetchesPerScan, PagesAtOnce, PageSize = fetchesPerScan, pagesAtOnce, pageSize

var History = history

func (w *Watcher) Step(ctx context.Context) (bool, error) { return w.step(ctx) }

func (w *Watcher) LiftBudget() { w.budget = rate.NewLimiter(1000, 1000) }

func (b *Backfill) Checkpoint(ctx context.Context, job string, last uuid.UUID) error {
	return b.checkpoint(ctx, job, last)
}
