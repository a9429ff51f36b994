// Package indexer follows signed actions to their end: it reads landings, settles reservations, takes back what a
// dropped fork undid, and expires what is proven unable to land. Any number of indexers may run at once.
//
// Read [Indexer.follow] first, which is one pass over some flights, and then [Indexer.land], which is the landing.
package indexer

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"paddock/internal/absence"
	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/internal/books"
	"paddock/internal/books/losses"
	"paddock/internal/indexer/landing"
	"paddock/jobs"
)

const (
	// Each new slot starts a pass. This interval keeps passes going when no slots are announced.
	pollInterval = 500 * time.Millisecond
	// leaseTime is how long a dead indexer keeps others from the landings that it was reading.
	leaseTime = 5 * time.Second
	// A chunk is as many flights as one status query takes.
	chunkSize    = 256
	chunksAtOnce = 4
	chunkTimeout = 20 * time.Second

	compactionInterval  = time.Minute
	defaultReadPatience = 10 * time.Minute
)

// Config holds the indexer's settings. Zero values take the defaults.
type Config struct {
	// ReadPatience is how long a finalized landing's transaction is asked for. After that the action is charged all
	// that it reserved, and its record is left for backfill. The default is ten minutes.
	ReadPatience time.Duration
}

// Indexer follows signed actions.
type Indexer struct {
	jobs.Deps
	readPatience time.Duration
	reader       *landing.Reader
	feed         *jobs.Feed
	finality     *finality
	prover       *absence.Prover

	// newestSlot is the last slot that the node announced. coveredSlot is the one at which the last complete pass began.
	newestSlot, coveredSlot atomic.Uint64
	lastHeartbeat, lastPass time.Time
}

// New makes an indexer.
func New(deps jobs.Deps, config Config) *Indexer {
	if deps.Logger == nil {
		deps.Logger = slog.New(slog.DiscardHandler)
	}
	return &Indexer{
		Deps: deps, readPatience: cmp.Or(config.ReadPatience, defaultReadPatience), reader: landing.NewReader(deps), feed: jobs.NewFeed(deps.Redis),
		finality: &finality{node: deps.RPC}, prover: absence.NewProver(),
	}
}

// Run works until ctx ends.
func (ix *Indexer) Run(ctx context.Context) error {
	ctx = priority.WithTier(ctx, priority.Signed)
	wake := make(chan struct{}, 1)
	var services sync.WaitGroup
	services.Go(func() {
		ix.RPC.WatchSlots(ctx, func(slot, root uint64) {
			ix.finality.announce(root)
			ix.newestSlot.Store(slot)
			ix.coveredSlot.CompareAndSwap(0, slot)
			ix.reportLag()
			periodic.Nudge(wake)
		})
	})
	services.Go(func() {
		periodic.Task{Name: "noting the balances of slow actions", Interval: balanceInterval, Logger: ix.Logger, Do: ix.noteBalances}.Run(ctx)
	})
	services.Go(func() {
		periodic.Task{Name: "compacting usage", Interval: compactionInterval, Logger: ix.Logger, Do: func(ctx context.Context) (bool, error) {
			return false, ix.Store.CompactUsage(ctx)
		}}.Run(ctx)
	})
	services.Go(func() {
		periodic.Task{Name: "reporting false expiries", Interval: falseExpiryInterval, Logger: ix.Logger, Do: ix.reportFalseExpiries}.Run(ctx)
	})
	services.Go(func() { books.New(ix.Deps).Run(ctx) })
	services.Go(func() { losses.New(ix.Deps).Run(ctx) })
	services.Go(func() {
		periodic.Task{Name: "finalizing deposits", Interval: depositInterval, Logger: ix.Logger, Do: ix.finalizeDeposits}.Run(ctx)
	})
	periodic.Task{Name: "following actions in flight", Interval: pollInterval, Wake: wake, Logger: ix.Logger, Do: ix.pass}.Run(ctx)
	services.Wait()
	return nil
}

func (ix *Indexer) reportLag() {
	newest := ix.newestSlot.Load()
	ix.Metrics.SetIndexerLag(newest - min(newest, ix.coveredSlot.Load()))
}

// pass looks once at every flight that is due. With none in flight it asks the node nothing.
func (ix *Indexer) pass(ctx context.Context) (more bool, err error) {
	slot := ix.newestSlot.Load()
	// Between two slots the node has nothing new to say.
	if slot == ix.coveredSlot.Load() && time.Since(ix.lastPass) < pollInterval*9/10 {
		return false, nil
	}
	ix.lastPass = time.Now()
	summary, err := ix.Store.SummarizeFlights(ctx)
	if err != nil {
		return false, err
	}
	ix.Metrics.SetInFlight(summary.OldestSent, summary.Unread)
	if summary.Count > 0 {
		if err := ix.followDue(ctx); err != nil {
			return false, err
		}
		if err := ix.heartbeat(ctx); err != nil {
			return false, err
		}
	} else {
		ix.finality.rest()
	}
	ix.coveredSlot.Store(slot)
	ix.reportLag()
	return false, nil
}

func (ix *Indexer) followDue(ctx context.Context) error {
	finalizedSlot, err := ix.finality.slot(ctx)
	if err != nil {
		return err
	}
	var (
		chunks errgroup.Group
		after  uuid.UUID
	)
	chunks.SetLimit(chunksAtOnce)
	for {
		flights, err := ix.Store.DueFlights(ctx, after, chunkSize, finalizedSlot)
		if len(flights) > 0 {
			after = flights[len(flights)-1].ID
			chunks.Go(func() error { return ix.followChunk(ctx, flights, finalizedSlot) })
		}
		if len(flights) < chunkSize {
			return errors.Join(err, chunks.Wait())
		}
	}
}
