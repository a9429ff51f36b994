package rpc

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"paddock/internal/base/priority"
)

// maxLagSlots is how far an endpoint may trail the best before calls prefer the others.
const maxLagSlots = 32

// Check asks every endpoint for its genesis hash and, of several, its slot, and gives each one's error, nil for a healthy one.
// Called regularly, it keeps calls away from a node that answers but has stopped following the chain.
func (c *Client) Check(ctx context.Context) []error {
	// A busy endpoint must not look like a dead one.
	ctx = priority.WithTier(ctx, priority.Signed)
	errs := make([]error, len(c.endpoints))
	slots := make([]uint64, len(c.endpoints))
	var all sync.WaitGroup
	for i, pinned := range c.Endpoints() {
		all.Go(func() {
			errs[i] = pinned.withFailover(ctx, request{method: methodGenesisHash}, func(e *endpoint, _ request) *Error { return pinned.askGenesis(ctx, e) })
			// Providers charge by the call, and a lone endpoint has no other to trail.
			if errs[i] == nil && len(c.endpoints) > 1 {
				slots[i], errs[i] = pinned.Slot(ctx)
			}
		})
	}
	all.Wait()
	best := slices.Max(slots)
	for i, e := range c.endpoints {
		lagging := errs[i] == nil && best-slots[i] > maxLagSlots
		e.lagging.Store(lagging)
		if lagging {
			e.metrics.SetUp(false)
			errs[i] = &Error{Kind: ErrBehind, Method: methodSlot, Endpoint: e.index, Detail: fmt.Sprintf("it trails the best endpoint by %d slots", best-slots[i])}
		}
	}
	return errs
}
