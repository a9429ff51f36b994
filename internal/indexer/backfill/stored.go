package backfill

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"paddock/sandbox"
	"paddock/store"
)

// pagesAtOnce lets one page's fetch, another's decoding and a third's commit overlap.
const pagesAtOnce = 4

// Fill completes the records that lack their fee, changes or events, from the chain, and judges those that Paddock sent.
func (b *Backfill) Fill(ctx context.Context) (*Summary, error) {
	t := b.newTally("fill")
	return t.finish(b.reread(ctx, t, true))
}

// Redecode decodes stored transactions again with today's IDLs. It asks the node nothing.
func (b *Backfill) Redecode(ctx context.Context) (*Summary, error) {
	t := b.newTally("redecode")
	return t.finish(b.reread(ctx, t, false))
}

func (b *Backfill) reread(ctx context.Context, t *tally, incomplete bool) error {
	only, err := b.onlySandbox(ctx)
	if err != nil {
		return err
	}
	last, err := b.resume(ctx, t.Job)
	if err != nil {
		return err
	}
	filter := store.LandingFilter{SandboxID: only.ID, Since: b.Scope.Since, Until: b.Scope.Until, Incomplete: incomplete}
	count, err := b.Store.CountStoredLandings(ctx, filter, last)
	if err != nil {
		return err
	}
	t.expect(count)
	for {
		landings, err := b.Store.StoredLandings(ctx, filter, last, pageSize*pagesAtOnce)
		if err != nil {
			return err
		}
		if len(landings) == 0 {
			return b.checkpoint(ctx, t.Job, uuid.Nil)
		}
		if err := b.rereadPages(ctx, t, landings); err != nil {
			return err
		}
		last = landings[len(landings)-1].ID
		if err := b.checkpoint(ctx, t.Job, last); err != nil {
			return err
		}
	}
}

// rereadPages reads pages side by side and commits them in order, so that a sale finds the buy before it.
func (b *Backfill) rereadPages(ctx context.Context, t *tally, landings []store.StoredLanding) error {
	pages, ctx := errgroup.WithContext(ctx)
	previous := make(chan struct{})
	close(previous)
	for page := range slices.Chunk(landings, pageSize) {
		turn, committed := previous, make(chan struct{})
		previous = committed
		pages.Go(func() error {
			changes, err := b.changesTo(ctx, t, page)
			if err != nil {
				return err
			}
			select {
			case <-turn:
			case <-ctx.Done():
				return ctx.Err()
			}
			if !b.DryRun {
				if err := b.Store.Rewrite(ctx, changes); err != nil {
					return err
				}
			}
			for _, change := range changes {
				b.reportViolation(t, change.ID, change.SandboxID, change.Reading.Violation)
			}
			t.changed(len(changes))
			close(committed)
			return nil
		})
	}
	return pages.Wait()
}

func (b *Backfill) changesTo(ctx context.Context, t *tally, page []store.StoredLanding) ([]store.Landing, error) {
	transactions := make([]transaction, len(page))
	for i, stored := range page {
		transactions[i] = transaction{sandboxID: stored.SandboxID, signature: stored.Signature, raw: stored.Raw}
	}
	if err := b.load(ctx, t, transactions); err != nil {
		return nil, err
	}
	var (
		loaded  []unread
		records []store.StoredLanding
	)
	filling := t.Job == "fill"
	for i, stored := range page {
		tx := &transactions[i]
		if wallet, err := solana.PublicKeyFromBase58(stored.Wallet); err != nil {
			t.failed(stored.SandboxID, stored.Signature, err)
		} else if tx.trace != nil {
			ours := stored.Action != sandbox.ActionExternal || actionOf(tx.trace, wallet) != uuid.Nil
			loaded, records = append(loaded, unread{tx, stored.ID, wallet, filling && ours}), append(records, stored)
		}
	}
	landings, err := b.read(ctx, t, loaded)
	if err != nil {
		return nil, err
	}
	var changes []store.Landing
	for i, landing := range landings {
		switch {
		case landing.Reading == nil:
		case filling || differs(landing, records[i]):
			changes = append(changes, withoutWhatIsStored(landing, records[i]))
		case !landing.Reading.Undecoded:
			t.unchanged(1)
		}
	}
	return changes, nil
}

// differs reports whether decoding a stored transaction again has given another record.
func differs(landing store.Landing, stored store.StoredLanding) bool {
	effects, _ := json.Marshal(&landing.Reading.Effects) // Effects that do not encode differ, and the store refuses them.
	return !landing.Reading.Undecoded && (!bytes.Equal(effects, stored.Effects) || landing.Error != stored.Error)
}

// withoutWhatIsStored drops what the record has already, and the tokens of an external one, which never count as bought.
func withoutWhatIsStored(landing store.Landing, stored store.StoredLanding) store.Landing {
	reading := *landing.Reading
	if stored.Raw != nil {
		reading.Raw = nil
	}
	if stored.HasViolation {
		reading.Violation = nil
	}
	if stored.Action == sandbox.ActionExternal {
		reading.Bought, reading.Disposed = nil, nil
	}
	landing.Reading = &reading
	return landing
}
