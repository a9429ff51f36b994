// Package books keeps each sandbox's profit and loss. A trigger queues every landing that history gains, changes or
// loses. The books turn it into lines, by package journal, and keep the lines' sums by day and each asset's position.
// So the live pipeline, a dropped fork and backfill all reach the same figures, and none of them waits for the books.
//
// Read post.go first, and then report.go.
package books

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"paddock/chain"
	"paddock/internal/base/database"
	"paddock/internal/base/periodic"
	"paddock/internal/base/priority"
	"paddock/jobs"
)

const (
	// PriceInterval is how often an indexer values what a sandbox has bought.
	PriceInterval = 30 * time.Second
	// StaleAfter is how long a holding may go without an offer before a loss limit counts it as worth nothing.
	StaleAfter = 10 * time.Minute
	// LowLamports is the balance below which a wallet is called low: it covers the rent of only a few token accounts.
	LowLamports = 10_000_000

	// Readers post what they need themselves, so the background can wait for larger batches.
	postInterval = 2 * time.Second
	cachedOffers = 16384
)

// Books reads and keeps the books. It is safe for concurrent use, and any number may share a database.
type Books struct {
	deps   jobs.Deps
	db     database.DB
	guards *jobs.Guards
	// live serves readers; background spends only the RPC budget that they and the pipeline leave.
	live, background *chain.Builder
	offers           *lru.Cache[sale, offer]
}

// New starts nothing.
func New(deps jobs.Deps) *Books {
	deps.Logger = cmp.Or(deps.Logger, slog.New(slog.DiscardHandler))
	b := &Books{deps: deps, db: database.Of(deps.Store), guards: jobs.NewGuards(deps)}
	if deps.RPC != nil {
		background := deps
		background.RPC = deps.RPC.Background()
		b.live, b.background = chain.NewBuilder(deps.Registry, deps.RPC), background.NewBuilder()
	}
	b.offers, _ = lru.New[sale, offer](cachedOffers) // It fails only for a size below one.
	return b
}

// Run posts new records and values holdings until ctx ends.
func (b *Books) Run(ctx context.Context) {
	ctx = priority.WithTier(ctx, priority.Background)
	var tasks sync.WaitGroup
	tasks.Go(func() {
		periodic.Task{Name: "valuing holdings", Interval: postInterval, Logger: b.deps.Logger, Do: b.priceDue}.Run(ctx)
	})
	var from uuid.UUID
	periodic.Task{Name: "keeping the books", Interval: postInterval, Logger: b.deps.Logger, Do: func(ctx context.Context) (more bool, err error) {
		from, err = b.postFrom(ctx, from)
		return from != uuid.Nil, err
	}}.Run(ctx)
	tasks.Wait()
}

// column picks one value from each row, to pass as an array.
func column[Row, Value any](rows []Row, pick func(Row) Value) []Value {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = pick(row)
	}
	return values
}
