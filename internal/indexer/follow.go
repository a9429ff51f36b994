package indexer

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/rpc"
	"paddock/internal/metrics"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const (
	// A flight older than this is looked at less and less often, so that stuck ones cost little.
	eagerAge     = 5 * time.Second
	maxLookDelay = 30 * time.Second
)

// look is one flight, and what the chain has said of it in this pass.
type look struct {
	store.Flight
	// SignedUnder is set while leased, to read the landing.
	store.SignedUnder
	leased bool
	status *rpc.Status
	raw    json.RawMessage
	// absent means proven: not on the finalized chain, and for a flight that never landed, unable to be.
	absent bool
	// unreadable means that a node answered for the transaction, with null or with something that does not parse.
	unreadable bool
	// moved means that its state has changed.
	moved bool
}

// follow moves each flight on as far as the chain allows.
func (ix *Indexer) follow(ctx context.Context, flights []store.Flight, finalized rpc.Epoch) error {
	looks := make([]*look, len(flights))
	for i, flight := range flights {
		looks[i] = &look{Flight: flight}
	}
	statuses, _, err := ix.RPC.Statuses(ctx, signaturesOf(looks), false)
	if err != nil {
		ix.Metrics.StageError(metrics.StageLand)
		return err
	}
	for i, status := range statuses {
		looks[i].status = status
	}
	ix.search(ctx, where(looks, func(l *look) bool { return l.status == nil && l.overdue(finalized) }))

	return errors.Join(
		ix.land(ctx, where(looks, func(l *look) bool { return ix.shows(l) && !l.Settled })),
		ix.unland(ctx, where(looks, func(l *look) bool {
			return !l.moved && l.LandedSlot > 0 && (l.absent || (l.Settled && ix.shows(l) && l.status.Slot != l.LandedSlot))
		})),
		ix.finalize(ctx, where(looks, func(l *look) bool {
			final := l.status != nil && l.status.Commitment == rpc.Finalized && l.status.Slot == l.LandedSlot
			return final && (l.Settled || (l.unreadable && l.LandedFor > ix.readPatience))
		})),
		ix.expire(ctx, where(looks, func(l *look) bool { return l.absent && l.LandedSlot == 0 })),
		ix.release(ctx, looks, finalized),
	)
}

// shows reports whether the transaction has reached the commitment at which outcomes are shown.
func (ix *Indexer) shows(l *look) bool {
	return l.status != nil && (l.status.Commitment == rpc.Finalized || l.status.Commitment == ix.RPC.Commitment())
}

// overdue reports whether a finalized chain this long must hold the transaction, if it is ever to.
// The block after the last valid height can still take it, hence the strict comparison.
func (l *look) overdue(finalized rpc.Epoch) bool {
	if l.LandedSlot > 0 {
		return finalized.Slot >= l.LandedSlot
	}
	return finalized.BlockHeight > l.LastValidHeight
}

func (ix *Indexer) finalize(ctx context.Context, looks []*look) error {
	ended, err := ix.Store.Finalize(ctx, take(looks))
	for _, flight := range ended {
		if !flight.Settled {
			ix.Logger.Warn("landing left for backfill: its transaction could not be read", "action", flight.ID)
		}
	}
	return err
}

func (ix *Indexer) unland(ctx context.Context, looks []*look) error {
	undone, err := ix.Store.Unland(ctx, take(looks))
	for _, flight := range undone {
		ix.Metrics.ForkRevert()
		ix.Logger.Warn("landing taken back: its fork was dropped", "action", flight.ID, "slot", flight.LandedSlot)
		ix.feed.Publish(ctx, jobs.Update{SandboxID: flight.SandboxID, ActionID: flight.ID, Status: sandbox.StatusSent})
	}
	return err
}

func (ix *Indexer) expire(ctx context.Context, looks []*look) error {
	expired, err := ix.Store.Expire(ctx, take(looks))
	for _, flight := range expired {
		ix.Metrics.Action(string(sandbox.StatusExpired))
		ix.Logger.Info("action expired", "action", flight.ID)
		ix.feed.Publish(ctx, jobs.Update{SandboxID: flight.SandboxID, ActionID: flight.ID, Status: sandbox.StatusExpired, Done: true})
	}
	return err
}

// release ends the leases of flights that did not move, and puts off the next look at old ones.
func (ix *Indexer) release(ctx context.Context, looks []*look, finalized rpc.Epoch) error {
	var next []store.NextLook
	for _, l := range looks {
		unknown := l.status == nil
		if l.moved || (!l.leased && (!unknown || l.Age <= eagerAge)) {
			continue
		}
		look := store.NextLook{ID: l.ID, Delay: min(max(l.Age-eagerAge, 0)/20, maxLookDelay)}
		if unknown && finalized.BlockHeight > l.LastValidHeight {
			look.DeadSlot = finalized.Slot
		}
		next = append(next, look)
	}
	return ix.Store.ReleaseFlights(ctx, next)
}

// take marks looks as moved, and gives their flights.
func take(looks []*look) []store.Flight {
	flights := make([]store.Flight, len(looks))
	for i, l := range looks {
		flights[i], l.moved = l.Flight, true
	}
	return flights
}

func where(looks []*look, keep func(*look) bool) []*look {
	return slices.DeleteFunc(slices.Clone(looks), func(l *look) bool { return !keep(l) })
}

func signaturesOf(looks []*look) []solana.Signature {
	signatures := make([]solana.Signature, len(looks))
	for i, l := range looks {
		signatures[i] = l.Signature
	}
	return signatures
}
