package books

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/books/journal"
	"paddock/sandbox"
)

// Standing is how a sandbox has done since its start, in lamports.
type Standing struct {
	// Lamports includes wrapped SOL, and WalletLamports does not.
	Lamports, WalletLamports int64
	// Value is the SOL and all holdings. Profit is Realized and Unrealized, less Fees, which include tips.
	Value, Profit, Realized, Unrealized, Fees int64
}

// Standings gives those of the sandboxes that have books, or with nil ids of all. It goes by what is posted and priced already.
func (b *Books) Standings(ctx context.Context, sandboxIDs []uuid.UUID) (_ map[uuid.UUID]Standing, err error) {
	if sandboxIDs == nil {
		if err := b.db.QueryRow(ctx, `SELECT array_agg(sandbox_id) FROM book_locks`).Scan(&sandboxIDs); err != nil {
			return nil, fmt.Errorf("list the sandboxes that have books: %w", err)
		}
	}
	sums, err := sum(ctx, b.db, sandboxIDs, bySandbox, allTime)
	standings := make(map[uuid.UUID]Standing, len(sums))
	for id, f := range sums {
		standings[uuid.MustParse(id)] = Standing{
			Lamports: f[journal.Change], WalletLamports: f[journal.Wallet],
			Value: f.Value(), Profit: f.Profit(), Realized: f.Realized(), Unrealized: f[journal.Gain], Fees: f.Fees(),
		}
	}
	return standings, err
}

// Profit gives one sandbox's, with all its landings posted and prices at most a PriceInterval old.
func (b *Books) Profit(ctx context.Context, sandboxID uuid.UUID) (*sandbox.Profit, error) {
	ids := []uuid.UUID{sandboxID}
	if _, err := b.Refresh(ctx, ids, PriceInterval); err != nil {
		return nil, err
	}
	sums, err := sum(ctx, b.db, ids, together, allTime)
	if err != nil {
		return nil, err
	}
	f := sumAt(sums, "")
	return &sandbox.Profit{
		ProfitLamports: signed(f.Profit()), RealizedLamports: signed(f.Realized()), UnrealizedLamports: signed(f[journal.Gain]),
		FeesLamports: signed(f.Fees()), UnpricedCostLamports: sandbox.Amount(max(0, f[journal.Cost]-f[journal.Priced])),
	}, nil
}

// Loss is what a loss limit counts, in lamports.
type Loss struct {
	// Realized is what sales and fees have lost, and the cost of bought tokens that were paid away. A gain is negative.
	Realized int64
	// Unrealized is how far each holding is now below its cost, however long ago it was bought. A gain counts for nothing.
	Unrealized int64
}

// Total is negative for a gain.
func (l Loss) Total() int64 { return l.Realized + l.Unrealized }

// Losses gives each sandbox's loss since a time. It posts their waiting records first, and asks the node nothing.
func (b *Books) Losses(ctx context.Context, sandboxIDs []uuid.UUID, since time.Time) (map[uuid.UUID]Loss, error) {
	if _, err := b.CatchUp(ctx, sandboxIDs); err != nil {
		return nil, err
	}
	losses := make(map[uuid.UUID]Loss, len(sandboxIDs))
	err := b.consistently(ctx, func(tx pgx.Tx) error {
		sums, err := sum(ctx, tx, sandboxIDs, bySandbox, span{since, endOfTime},
			journal.Sales, journal.UncostedSales, journal.CostOfSales, journal.Income, journal.NetworkFees, journal.Tips, journal.CostPaid)
		if err != nil {
			return err
		}
		positions, err := readPositions(ctx, tx, ofSandboxes+` AND cost <> 0`, sandboxIDs)
		for _, id := range sandboxIDs {
			f := sumAt(sums, id.String())
			loss := Loss{Realized: f.Fees() + f[journal.CostPaid] - f.Realized()}
			for asset, position := range positions[id] {
				loss.Unrealized += position.Shortfall(asset, time.Now().Add(-StaleAfter))
			}
			losses[id] = loss
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read losses: %w", err)
	}
	return losses, nil
}

func signed(lamports int64) sandbox.Delta {
	return sandbox.Delta{Negative: lamports < 0, Magnitude: sandbox.Amount(max(lamports, -lamports))}
}
