package indexer

import (
	"context"
	"errors"
	"time"

	"paddock/chain/rpc"
	"paddock/internal/base/panics"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const (
	// A flight older than this is looked at less and less often, so that stuck ones cost little.
	eagerAge     = 5 * time.Second
	maxLookDelay = 30 * time.Second
)

// followChunk follows up to chunkSize flights. It finishes even if ctx ends, so that a stopping process leaves no lease.
func (ix *Indexer) followChunk(ctx context.Context, flights []store.Flight, finalizedSlot uint64) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), chunkTimeout)
	defer cancel()
	return panics.Catch(func() error { return ix.follow(ctx, flights, finalizedSlot) })
}

// follow moves each flight on as far as the chain allows.
func (ix *Indexer) follow(ctx context.Context, flights []store.Flight, finalizedSlot uint64) error {
	looks, locateErr := ix.locate(ctx, flights, finalizedSlot)
	onChain, others := split(looks, func(l look) bool { return l.shown && !l.Settled })
	onChain, err := ix.land(ctx, onChain)

	due := map[step][]look{}
	for _, l := range append(onChain, others...) {
		next := l.nextStep(ix.readPatience)
		due[next] = append(due[next], l)
	}
	return errors.Join(locateErr, err,
		ix.unland(ctx, due[stepUnland]),
		ix.finalize(ctx, due[stepFinalize]),
		ix.expire(ctx, due[stepExpire]),
		ix.putOff(ctx, due[stepPutOff]),
	)
}

// step is what the indexer does with a flight after it has recorded any landing.
type step int

const (
	stepNone step = iota
	stepUnland
	stepFinalize
	stepExpire
	stepPutOff
)

func (l look) nextStep(readPatience time.Duration) step {
	landedElsewhere := l.Settled && l.shown && l.status.Slot != l.LandedSlot
	final := l.status != nil && l.status.Commitment == rpc.Finalized && l.status.Slot == l.LandedSlot
	switch {
	case l.LandedSlot > 0 && (l.absent || landedElsewhere):
		return stepUnland
	case l.absent:
		return stepExpire
	case final && (l.Settled || (l.answered && l.LandedFor > readPatience)):
		return stepFinalize
	case l.leased || (l.status == nil && l.Age > eagerAge):
		return stepPutOff
	}
	return stepNone
}

// unland sends back to sent the actions whose fork was dropped.
func (ix *Indexer) unland(ctx context.Context, looks []look) error {
	undone, err := ix.Store.Unland(ctx, flightsOf(looks))
	for _, flight := range undone {
		ix.Metrics.ForkRevert()
		ix.Logger.Warn("landing taken back: its fork was dropped", "action", flight.ID, "slot", flight.LandedSlot)
		ix.feed.Publish(ctx, jobs.Update{SandboxID: flight.SandboxID, ActionID: flight.ID, Status: sandbox.StatusSent})
	}
	return err
}

// finalize stops following landings that are final.
func (ix *Indexer) finalize(ctx context.Context, looks []look) error {
	ended, err := ix.Store.Finalize(ctx, flightsOf(looks))
	for _, flight := range ended {
		if !flight.Settled {
			ix.Logger.Warn("landing left for backfill to judge: its transaction could not be read", "action", flight.ID)
		}
	}
	return err
}

// expire ends the actions that are proven unable to land.
func (ix *Indexer) expire(ctx context.Context, looks []look) error {
	expired, err := ix.Store.Expire(ctx, flightsOf(looks))
	for _, flight := range expired {
		ix.Metrics.Action(string(sandbox.StatusExpired))
		ix.Metrics.LabelOutcome(flight.SandboxID, sandbox.StatusExpired, flight.Age)
		ix.Logger.Info("action expired", "action", flight.ID)
		ix.feed.Publish(ctx, jobs.Update{SandboxID: flight.SandboxID, ActionID: flight.ID, Status: sandbox.StatusExpired, Done: true})
	}
	return err
}

// putOff ends any lease on flights that could not be moved on, and sets their next look: later for older ones.
func (ix *Indexer) putOff(ctx context.Context, looks []look) error {
	next := make([]store.NextLook, len(looks))
	for i, l := range looks {
		next[i] = store.NextLook{ID: l.ID, Delay: min(max(l.Age-eagerAge, 0)/20, maxLookDelay), DeadSlot: l.deadSlot}
	}
	return ix.Store.ReleaseFlights(ctx, next)
}
