package indexer

import (
	"context"
	"sync"
	"time"

	"paddock/chain/rpc"
)

const (
	// While slots are announced, the root that comes with them is checked against the node this often.
	rootCheckInterval = 15 * time.Second
	// An announcement older than this says that the subscription is down.
	announcementLifetime = 1500 * time.Millisecond
	epochLifetime        = time.Second
)

// finality knows how far the finalized chain goes, mostly without a call. What it says only decides which flights
// are asked about: a status or a search has the last word.
type finality struct {
	node *rpc.Client

	mu          sync.Mutex
	root        uint64
	announcedAt time.Time
	// checkedAt is when the root was last checked, or had no need to be.
	checkedAt time.Time

	// reading is held during the call, so that chunks share it.
	reading sync.Mutex
	last    rpc.Epoch
	readAt  time.Time
}

func (f *finality) announce(root uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.root, f.announcedAt = root, time.Now()
}

// rest puts off the next check of the root, since nothing is in flight.
func (f *finality) rest() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.checkedAt = time.Now()
}

// slot gives the newest finalized slot, or one close to it.
func (f *finality) slot(ctx context.Context) (uint64, error) {
	f.mu.Lock()
	root := f.root
	trusted := root > 0 && time.Since(f.announcedAt) < announcementLifetime && time.Since(f.checkedAt) < rootCheckInterval
	if !trusted {
		f.checkedAt = time.Now()
	}
	f.mu.Unlock()
	if trusted {
		return root, nil
	}
	epoch, err := f.epoch(ctx)
	return epoch.Slot, err
}

// epoch gives the finalized slot and block height as the node reported them a moment ago.
func (f *finality) epoch(ctx context.Context) (rpc.Epoch, error) {
	f.reading.Lock()
	defer f.reading.Unlock()
	if time.Since(f.readAt) < epochLifetime {
		return f.last, nil
	}
	epoch, err := f.node.Epoch(ctx, rpc.Finalized)
	if err == nil {
		f.last, f.readAt = epoch, time.Now()
	}
	return epoch, err
}
