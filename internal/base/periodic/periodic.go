// Package periodic runs background work on a timer.
package periodic

import (
	"context"
	"log/slog"
	"time"

	"paddock/internal/base/panics"
)

const (
	runTimeout = 30 * time.Second
	// An outage fails every run, so a failure is logged this often at most.
	logInterval = 10 * time.Second
)

// Task is work that repeats until its context ends. A run that fails or panics is logged and does not stop it.
type Task struct {
	Name     string
	Interval time.Duration
	// Wake, if set, starts a run early.
	Wake   <-chan struct{}
	Logger *slog.Logger
	// Do returns true when more work is waiting, to run again at once.
	Do func(context.Context) (more bool, err error)
}

// Run does the work now and then once an interval.
func (t Task) Run(ctx context.Context) {
	ticker := time.NewTicker(t.Interval)
	defer ticker.Stop()
	var logged time.Time
	for ctx.Err() == nil {
		runCtx, cancel := context.WithTimeout(ctx, runTimeout)
		more, err := panics.Value(func() (bool, error) { return t.Do(runCtx) })
		cancel()
		if err != nil && ctx.Err() == nil && time.Since(logged) > logInterval {
			logged = time.Now()
			t.Logger.Warn(t.Name+" failed", "error", err)
		}
		if more && err == nil {
			continue
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-t.Wake:
		}
	}
}

// Nudge wakes a task through a channel with room for one, without waiting.
func Nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
