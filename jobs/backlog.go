package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"paddock/internal/base/periodic"
	"paddock/sandbox"
	"paddock/store"
)

const (
	backlogInterval = time.Second
	// A sandbox with this many actions queued has a backlog: its next ones go to the overflow queue.
	sandboxBacklog = 64
)

// backlog follows the number of queued actions: as counted in Postgres each second, plus those accepted here since.
type backlog struct {
	deps Deps

	mu      sync.Mutex
	counted store.Backlog
}

func newBacklog(deps Deps) *backlog {
	return &backlog{deps: deps, counted: store.Backlog{BySandbox: map[uuid.UUID]int{}}}
}

func (b *backlog) run(ctx context.Context) {
	periodic.Task{Name: "counting the queue", Interval: backlogInterval, Logger: b.deps.Logger, Do: func(ctx context.Context) (bool, error) {
		counted, err := b.deps.Store.Backlog(ctx)
		if err != nil {
			return false, err
		}
		b.deps.Metrics.SetQueue(counted.Depth, counted.Oldest)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.counted = counted
		return false, nil
	}}.Run(ctx)
}

func (b *backlog) overflows(sandboxID uuid.UUID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counted.BySandbox[sandboxID] >= sandboxBacklog
}

// join counts one more action, unless the queue is full. Its upper half is kept for sandboxes without a backlog.
func (b *backlog) join(sandboxID uuid.UUID, maxDepth int) *sandbox.Refusal {
	b.mu.Lock()
	defer b.mu.Unlock()
	own := b.counted.BySandbox[sandboxID]
	if b.counted.Depth >= maxDepth || (b.counted.Depth >= maxDepth/2 && own >= min(sandboxBacklog, max(maxDepth/4, 1))) {
		refusal := sandbox.Refuse(sandbox.CodeAPIUnavailable, "Too many actions are queued, %d of them for this sandbox.", own).
			WithHint("Wait for earlier actions to finish, then send the same request again.")
		refusal.RetryAfterSeconds = 1
		return refusal
	}
	b.counted.Depth++
	b.counted.BySandbox[sandboxID]++
	return nil
}
