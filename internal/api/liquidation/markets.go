package liquidation

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// wholeMarket is the room that one token's market has for sales under way.
const wholeMarket = 10_000

// markets keeps a fleet's sales of one token from failing one another. Each is priced before the others land, so no
// more go at once than would together move the price by less than their slippage.
type markets struct{ byMint sync.Map }

// enter waits until the market has room for the sale.
func (m *markets) enter(ctx context.Context, next sale) (leave func(), err error) {
	found, _ := m.byMint.LoadOrStore(next.mint, semaphore.NewWeighted(wholeMarket))
	room, share := found.(*semaphore.Weighted), shareOfMarket(next.impactBps, next.slippageBps)
	return func() { room.Release(share) }, room.Acquire(ctx, share)
}

// shareOfMarket leaves a tenth of the slippage for other traders. A sale moves the price by twice its impact, which
// compares its mean price with the first, and is rounded down.
func shareOfMarket(impactBps, slippageBps int) int64 {
	moves, allowed := 2*impactBps+1, max(slippageBps*9/10, 1)
	return int64(min(wholeMarket*moves/allowed, wholeMarket))
}
