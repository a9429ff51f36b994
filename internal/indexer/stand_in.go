package indexer

import (
	"context"
	"time"

	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
)

const (
	// A working indexer notes its pass this often while anything is in flight.
	heartbeatInterval = time.Second
	// standInPatience is how long indexers may be silent, and a flight unread, before a stand-in follows it.
	standInPatience = 3 * time.Second
)

// StandIn keeps an owner's way out open while no indexer works, until ctx ends. A withdrawal waits for the balances
// that earlier flights hold, and a sweep for each of its records, so it follows the flights of the sandboxes whose
// owner is withdrawing. While an indexer works it asks the node nothing.
func (ix *Indexer) StandIn(ctx context.Context) error {
	ctx = priority.WithTier(ctx, priority.Owner)
	periodic.Task{Name: "standing in for the indexer", Interval: pollInterval, Logger: ix.Logger, Do: ix.followForOwners}.Run(ctx)
	return nil
}

func (ix *Indexer) followForOwners(ctx context.Context) (more bool, err error) {
	flights, err := ix.Store.FlightsHoldingUpOwners(ctx, standInPatience, chunkSize)
	if len(flights) == 0 {
		return false, err
	}
	finalizedSlot, err := ix.finality.slot(ctx)
	if err != nil {
		return false, err
	}
	return false, ix.followChunk(ctx, flights, finalizedSlot)
}

// heartbeat tells the stand-ins that this indexer works.
func (ix *Indexer) heartbeat(ctx context.Context) error {
	if time.Since(ix.lastHeartbeat) < heartbeatInterval {
		return nil
	}
	ix.lastHeartbeat = time.Now()
	return ix.Store.NoteIndexerPass(ctx)
}
