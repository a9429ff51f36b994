package indexer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"paddock/internal/books"
	"paddock/jobs"
)

const (
	retentionInterval = time.Hour
	// minRetention keeps an idempotency key for far longer than any client goes on retrying under it.
	minRetention = 7 * 24 * time.Hour
)

// Retention moves old months of history out of the database and into files. With a zero Keep it does nothing.
type Retention struct {
	Keep time.Duration
	Dir  string
}

// Validate finds at start what would otherwise fail months later, when the first export is due.
func (r Retention) Validate() error {
	switch {
	case r.Keep == 0:
		return nil
	case r.Keep < minRetention:
		return errors.New("--history-retention must be at least 7d, or 0 to keep history for ever")
	case r.Dir == "":
		return errors.New("--history-retention needs --history-export-dir, since history is dropped only once it is in a file")
	}
	probe, err := os.CreateTemp(r.Dir, "probe-*")
	if err != nil {
		return fmt.Errorf("--history-export-dir must be a folder that the indexer can write to: %w", err)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// Run retires what is due, now and then every hour, until ctx ends. It is no periodic.Task, whose runs must be short.
func (r Retention) Run(ctx context.Context, deps jobs.Deps) error {
	for r.Keep > 0 {
		// A month stays while any of its records waits for the books.
		err := books.New(deps).Drain(ctx)
		if err = errors.Join(err, deps.Store.RetireHistory(ctx, r.Keep, r.Dir)); err != nil && ctx.Err() == nil {
			deps.Logger.Error("retiring history failed", "error", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retentionInterval):
		}
	}
	return nil
}
