package books

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"paddock/internal/books/journal"
	"paddock/sandbox"
)

// AddCosts gives each landed record its venue fees and its rent.
func (b *Books) AddCosts(ctx context.Context, records []sandbox.Record) error {
	origins := column(records, func(r sandbox.Record) journal.Origin {
		origin := journal.Origin{SandboxID: uuid.MustParse(r.SandboxID), ActionID: uuid.MustParse(r.ID), At: r.CreatedAt}
		if r.Timeline != nil && r.Timeline.SignedAt != nil {
			origin.At = *r.Timeline.SignedAt
		}
		return origin
	})
	if _, err := b.CatchUp(ctx, column(origins, func(o journal.Origin) uuid.UUID { return o.SandboxID })); err != nil {
		return err
	}
	lines, err := linesOfRecords(ctx, b.db, origins)
	if err != nil {
		return fmt.Errorf("read the costs of records: %w", err)
	}
	sums := map[uuid.UUID]*journal.Figures{}
	for _, line := range lines {
		sumAt(sums, line.ActionID).Add(&line.Figures, 1)
	}
	for i, origin := range origins {
		if f := sumAt(sums, origin.ActionID); f[journal.Landings] > 0 {
			records[i].VenueFeeLamports, records[i].RentLamports = new(sandbox.Amount(f[journal.VenueFees])), new(signed(f[journal.Rent]))
		}
	}
	return nil
}
