package jobs

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/google/uuid"

	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/jobs/internal/queue"
	"paddock/sandbox"
	"paddock/store"
)

const (
	// The API decides on the count, and a worker only places retries by it.
	intakeCountInterval, workerCountInterval = 500 * time.Millisecond, 2 * time.Second
	// A sandbox's exits past this many queued at once count as ordinary actions.
	exitsAtOnce = 4
	// A sandbox with this many actions queued has a backlog, and may not use the upper half of the queue.
	sandboxBacklog = 64
	// A lane with this many actions is taken to stay busy, and so to use its whole share of the workers.
	busyLane = 16
	// An action may be expected to wait for this part of its validForSeconds. The rest allows for a wrong estimate.
	// A sandbox with nothing queued may wait for longer, so that it still gets in while its neighbours are turned away.
	busyPatience, quietPatience = 0.5, 0.75
	maxRetryAfterSeconds        = 5
)

// places is how many actions one owner, and one sandbox, may have in each lane of a tier. The last lane has no bound.
var places = [queue.Ranks - 1]struct{ owner, sandbox int }{{16, 2}, {256, 16}, {4096, 256}}

// backlog follows the queued actions: as last counted in Postgres, plus those placed here since.
// It gives each new action a lane, or turns it away.
type backlog struct {
	deps Deps

	mu sync.Mutex
	tally
}

type tally struct {
	depth     int
	lanes     laneCounts
	owners    map[string]*laneCounts
	sandboxes map[uuid.UUID]*sandboxCounts
}

type laneCounts [priority.Action + 1][queue.Ranks]int32

type sandboxCounts struct {
	owner        string
	lanes        laneCounts
	total, exits int
}

// arrival is an action that asks for a place.
type arrival struct {
	owner             string
	sandboxID         uuid.UUID
	tier              priority.Tier
	validFor, maxWait time.Duration
}

func newBacklog(deps Deps) *backlog { return &backlog{deps: deps, tally: newTally(nil)} }

func newTally(lines []store.BacklogLine) tally {
	t := tally{owners: map[string]*laneCounts{}, sandboxes: map[uuid.UUID]*sandboxCounts{}}
	for _, line := range lines {
		t.add(line.Owner, line.SandboxID, queue.LaneOf(line.Queue), line.Count)
	}
	return t
}

func (b *backlog) run(ctx context.Context, interval time.Duration) {
	periodic.Task{Name: "counting the queue", Interval: interval, Logger: b.deps.Logger, Do: func(ctx context.Context) (bool, error) {
		counted, err := b.deps.Store.Backlog(ctx)
		if err != nil {
			return false, err
		}
		b.deps.Metrics.SetQueue(counted.Depth, counted.Oldest)
		fresh := newTally(counted.Lines)
		b.mu.Lock()
		defer b.mu.Unlock()
		b.tally = fresh
		return false, nil
	}}.Run(ctx)
}

// join gives an action its lane, or says why it should be asked for later. capacity is the actions a second that the
// workers can take, or zero if that is not known.
func (b *backlog) join(a arrival, maxDepth int, capacity float64) (queue.Lane, *sandbox.Refusal) {
	b.mu.Lock()
	defer b.mu.Unlock()
	own := b.sandbox(a.sandboxID)
	if a.tier == priority.Exit && own.exits >= exitsAtOnce {
		a.tier = priority.Action
	}
	lane := b.firstOpenLane(a.owner, own, a.tier)
	if a.tier == priority.Action && b.isFull(own.total, maxDepth) {
		return lane, tryLater(1, "Too many actions are queued, %d of them for this sandbox.", own.total)
	}
	if wait, patience := b.expectedWait(lane, capacity), a.patience(own.total); wait > patience {
		return lane, tryLater(wait-patience, "Paddock is busy: this action would be queued for about %.0f s, and may wait for %.1f s.", math.Ceil(wait), patience)
	}
	b.add(a.owner, a.sandboxID, lane, 1)
	return lane, nil
}

// rejoin gives the lane for another attempt at an action that was accepted earlier.
func (b *backlog) rejoin(sandboxID uuid.UUID, tier priority.Tier) queue.Lane {
	b.mu.Lock()
	defer b.mu.Unlock()
	own := b.sandbox(sandboxID)
	lane := b.firstOpenLane(own.owner, own, tier)
	b.add(own.owner, sandboxID, lane, 1)
	return lane
}

// patience is the longest expected wait, in seconds, with which the action is accepted.
func (a arrival) patience(queuedForSandbox int) float64 {
	switch a.tier {
	case priority.Owner:
		// An owner getting money out is never turned away.
		return math.Inf(1)
	case priority.Exit:
		return a.validFor.Seconds()
	default:
	}
	patience := a.validFor.Seconds()
	if a.maxWait > 0 {
		patience = min(patience, a.maxWait.Seconds())
	}
	if queuedForSandbox == 0 {
		return patience * quietPatience
	}
	return patience * busyPatience
}

func tryLater(seconds float64, format string, args ...any) *sandbox.Refusal {
	refusal := sandbox.Refuse(sandbox.CodeAPIUnavailable, format, args...).
		WithHint("Nothing was recorded. Wait for earlier actions to finish, then send the same request again.")
	refusal.RetryAfterSeconds = int(math.Ceil(min(seconds, maxRetryAfterSeconds)))
	return refusal
}

func (t *tally) sandbox(id uuid.UUID) sandboxCounts {
	if counts := t.sandboxes[id]; counts != nil {
		return *counts
	}
	return sandboxCounts{}
}

func (t *tally) add(owner string, sandboxID uuid.UUID, lane queue.Lane, count int) {
	if t.owners[owner] == nil {
		t.owners[owner] = &laneCounts{}
	}
	if t.sandboxes[sandboxID] == nil {
		t.sandboxes[sandboxID] = &sandboxCounts{owner: owner}
	}
	own := t.sandboxes[sandboxID]
	for _, counts := range []*laneCounts{&t.lanes, t.owners[owner], &own.lanes} {
		counts[lane.Tier][lane.Rank] += int32(count)
	}
	t.depth += count
	own.total += count
	if lane.Tier == priority.Exit {
		own.exits += count
	}
}

func (t *tally) firstOpenLane(owner string, own sandboxCounts, tier priority.Tier) queue.Lane {
	ofOwner := cmp.Or(t.owners[owner], &laneCounts{})
	for rank, most := range places {
		if int(ofOwner[tier][rank]) < most.owner && int(own.lanes[tier][rank]) < most.sandbox {
			return queue.Lane{Tier: tier, Rank: rank}
		}
	}
	return queue.Lane{Tier: tier, Rank: queue.Ranks - 1}
}

// isFull keeps the upper half of the queue for sandboxes without a backlog.
func (t *tally) isFull(queuedForSandbox, maxDepth int) bool {
	return t.depth >= maxDepth || (t.depth >= maxDepth/2 && queuedForSandbox >= min(sandboxBacklog, max(maxDepth/4, 1)))
}

// expectedWait gives the seconds in which the workers would clear a lane, at the share that the others leave it.
func (t *tally) expectedWait(lane queue.Lane, capacity float64) float64 {
	if capacity <= 0 {
		return 0
	}
	weights := float64(lane.Weight())
	for _, tier := range queue.Tiers {
		for rank, count := range t.lanes[tier] {
			if other := (queue.Lane{Tier: tier, Rank: rank}); other != lane {
				weights += float64(other.Weight()) * min(1, float64(count)/busyLane)
			}
		}
	}
	return float64(t.lanes[lane.Tier][lane.Rank]) / (capacity * float64(lane.Weight()) / weights)
}
