// Package liquidation sells what sandboxes hold, through ordinary swaps that the owner's side asks for.
// It keeps no state of its own: each sale's idempotency key holds the liquidation's name, the mint and the try, so any
// instance can carry a liquidation on, and two that do so at once make each sale only once.
package liquidation

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/semaphore"

	"paddock/chain"
	"paddock/internal/base/acting"
	"paddock/internal/base/database"
	"paddock/internal/base/panics"
	"paddock/internal/holdings"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const (
	// looksAtOnce bounds the reads of the database and the node, which a liquidation shares with pauses and withdrawals.
	looksAtOnce = 32
	// Searches for a route wait for a service, and so take turns apart from the reads.
	searchesAtOnce = 16
	// A caller who does not wait for outcomes still gives the liquidation this long to start its sales.
	leastWorkTime = 5 * time.Second
	retryDelay    = 500 * time.Millisecond
)

// Deps is what the API lends a liquidation.
type Deps struct {
	Store    *store.Store
	Intake   *jobs.Intake
	Holdings *holdings.Service
	// Direct prices from the chain alone, and Routed also asks a service for routes.
	Direct, Routed *chain.Builder
	Logger         *slog.Logger
	// Stopping is closed when the server shuts down.
	Stopping <-chan struct{}
	// Rules gives a sandbox's verified rules, or nil if it has none.
	Rules func(context.Context, store.Sandbox) (*sandbox.Rules, error)
	// Await gives a record once it is done, or as it stands at the deadline.
	Await func(ctx context.Context, id uuid.UUID, deadline time.Time) (*sandbox.Record, error)
}

// Order is one request to start a liquidation or to carry it on.
type Order struct {
	// Name is the same in each request for one liquidation.
	Name, Owner string
	Sandboxes   []store.Sandbox
	SlippageBps int
	Deadline    time.Time
}

type run struct {
	Deps
	Order
	looks, searches *semaphore.Weighted
	markets         markets
}

// Run sells until all is done or the deadline passes. One sandbox's trouble holds up no other.
func Run(ctx context.Context, deps Deps, order Order) ([]sandbox.Liquidation, error) {
	r := &run{Deps: deps, Order: order, looks: semaphore.NewWeighted(looksAtOnce), searches: semaphore.NewWeighted(searchesAtOnce)}
	ids := make([]uuid.UUID, len(order.Sandboxes))
	for i, box := range order.Sandboxes {
		ids[i] = box.ID
	}
	if err := r.log(ctx, ids); err != nil {
		return nil, err
	}
	working, cancel := context.WithTimeout(acting.Liquidating(ctx), max(time.Until(order.Deadline), leastWorkTime))
	defer cancel()
	go func() {
		select {
		case <-deps.Stopping:
			cancel()
		case <-working.Done():
		}
	}()
	results := make([]sandbox.Liquidation, len(ids))
	var sellers sync.WaitGroup
	for i, box := range order.Sandboxes {
		sellers.Go(func() { results[i] = r.empty(working, box) })
	}
	sellers.Wait()
	sent, err := r.Store.SentActions(ctx, ids)
	for i, id := range ids {
		if results[i].Done {
			results[i].MayStillLand = sent[id]
		}
	}
	return results, err
}

// empty tries again after a fault, since whoever liquidates wants out however the node behaves.
func (r *run) empty(ctx context.Context, box store.Sandbox) sandbox.Liquidation {
	s := newSeller(r, box)
	for {
		err := panics.Catch(func() error { return s.sellAll(ctx) })
		if err == nil {
			s.Error = ""
		}
		if err == nil || ctx.Err() != nil {
			return s.Liquidation
		}
		if s.Error == "" {
			r.Logger.WarnContext(ctx, "a liquidation is held up", "sandbox", box.ID, "error", err)
		}
		s.Error = "The chain or the database could not be read."
		if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
			s.Error = refusal.Message
		}
		select {
		case <-ctx.Done():
			return s.Liquidation
		case <-time.After(retryDelay):
		}
	}
}

// log enters the liquidation in the owner's log, once for each sandbox however often it is carried on.
func (r *run) log(ctx context.Context, ids []uuid.UUID) error {
	detail := fmt.Sprintf("%s, with slippage of at most %d bps", r.Name, r.SlippageBps)
	batch := &pgx.Batch{}
	batch.Queue(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, detail)
	batch.Queue(`
		INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail) SELECT $1, box, $3, 'sandbox.liquidate', $4
		FROM unnest($2::uuid[]) box
		WHERE NOT EXISTS (SELECT FROM owner_log WHERE sandbox_id = box AND operation = 'sandbox.liquidate' AND detail = $4 OFFSET 0)`,
		r.Owner, ids, acting.Actor(ctx, r.Owner), detail)
	if err := database.Of(r.Store).SendBatch(ctx, batch).Close(); err != nil {
		return fmt.Errorf("log a liquidation: %w", err)
	}
	return nil
}
