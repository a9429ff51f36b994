package holdings

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"paddock/internal/base/baseline"
	"paddock/internal/base/priority"
	"paddock/store"
)

const (
	passEvery      = time.Second
	retentionEvery = 10 * time.Minute
	droppedAtOnce  = 5000
	// concurrentSnapshots is low because the indexer's landings come first.
	concurrentSnapshots = 4
	// carryOverLimit is how long a busy sandbox that moves only SOL goes without a look at its tokens.
	carryOverLimit = 10 * time.Minute
	// A search for tokens takes two calls that no other sandbox shares, so it is done in one of this many Intervals at most.
	intervalsPerSearch = 3
)

// Run takes a snapshot of each sandbox that has a new landing, at most once an Interval, and drops balance points
// past the Retention. It outlasts outages of the node and of Postgres, and returns nil once ctx ends.
func (s *Service) Run(ctx context.Context) error {
	ctx = priority.WithTier(ctx, priority.Background)
	ticker := time.NewTicker(min(passEvery, s.config.Interval))
	defer ticker.Stop()
	var dropped time.Time
	for {
		if s.config.Retention > 0 && time.Since(dropped) >= min(retentionEvery, s.config.Retention) {
			dropped = time.Now()
			s.drain(ctx, "old balance points could not be dropped", s.dropOldPoints)
		}
		s.drain(ctx, "snapshots could not be taken", s.pass)
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// drain repeats a step while it has more to do.
func (s *Service) drain(ctx context.Context, failure string, step func(context.Context) (more bool, err error)) {
	for more := true; more && ctx.Err() == nil; {
		var err error
		if more, err = step(ctx); err != nil && ctx.Err() == nil {
			s.config.Logger.WarnContext(ctx, failure, "error", err)
			return
		}
	}
}

func (s *Service) dropOldPoints(ctx context.Context) (more bool, err error) {
	dropped, err := s.store.DropBalancePoints(ctx, s.config.Retention, droppedAtOnce)
	return dropped == droppedAtOnce, err
}

// pass takes one batch of due sandboxes. One that fails stays due, and is taken again after the Interval.
func (s *Service) pass(ctx context.Context) (more bool, err error) {
	watched := append([]string{baseline.Token.String(), baseline.Token2022.String()}, s.positionPrograms...)
	due, err := s.store.ClaimSnapshots(ctx, accountsPerCall, s.config.Interval, watched)
	if err != nil || len(due) == 0 {
		return false, err
	}
	states := make([]store.SnapshotState, len(due))
	for i := range due {
		states[i] = due[i].SnapshotState
	}
	needsTokens := func(i int) bool {
		age := due[i].Age
		return age == nil || *age >= carryOverLimit || (due[i].Called && *age >= intervalsPerSearch*s.config.Interval)
	}
	var snapshots []walletRead
	if s.observed(ctx, func() (err error) {
		snapshots, err = s.background.walletsAndWrapped(ctx, states, needsTokens)
		return err
	}) != nil {
		return false, nil //nolint:nilerr // observed has logged it
	}
	var group errgroup.Group
	group.SetLimit(concurrentSnapshots)
	for i, sandbox := range due {
		// One whose search has to wait is not covered, and so stays due.
		if needsTokens(i) {
			group.Go(func() error { return s.observed(ctx, func() error { return s.complete(ctx, &snapshots[i]) }) })
		} else if !sandbox.Called {
			snapshots[i].CoveredSlot = sandbox.LastLandedSlot
		}
	}
	allRead := group.Wait() == nil
	return allRead && len(due) == accountsPerCall, s.store.SaveSnapshots(ctx, snapshotsOf(snapshots))
}

// complete adds tokens and positions to a snapshot of a wallet.
func (s *Service) complete(ctx context.Context, snapshot *walletRead) error {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	stored, err := s.store.Snapshot(ctx, snapshot.SandboxID, s.positionPrograms)
	if err != nil {
		return err
	}
	rest, _, err := s.background.rest(ctx, stored, func() (walletRead, error) { return *snapshot, nil })
	if err != nil {
		return err
	}
	snapshot.Rest, snapshot.CoveredSlot = rest, min(rest.Slot, snapshot.SolSlot)
	return nil
}
