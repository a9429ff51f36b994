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

// Fill completes the records that lack their fee, changes or events, from the chain.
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
	var changes []store.Landing
	for i, stored := range page {
		if transactions[i].trace == nil {
			continue
		}
		landing, changed, err := b.reading(stored, &transactions[i], t.Job == "fill")
		switch {
		case err != nil:
			t.failed(stored.SandboxID, stored.Signature, err)
		case changed:
			changes = append(changes, landing)
		default:
			t.unchanged(1)
		}
	}
	return changes, nil
}

func (b *Backfill) reading(stored store.StoredLanding, tx *transaction, incomplete bool) (landing store.Landing, changed bool, err error) {
	wallet, err := solana.PublicKeyFromBase58(stored.Wallet)
	if err != nil {
		return landing, false, err
	}
	landing = b.landing(stored.ID, tx, wallet)
	if stored.Raw != nil {
		landing.Reading.Raw = nil
	}
	if !incomplete {
		effects, err := json.Marshal(&landing.Reading.Effects)
		return landing, !bytes.Equal(effects, stored.Effects) || landing.Error != stored.Error, err
	}
	if stored.Action != sandbox.ActionExternal && len(landing.Reading.Effects.TokenDeltas) > 0 {
		accountant, err := b.accountant(stored.Wallet, stored.Owner)
		if err != nil {
			return landing, false, err
		}
		verdict := accountant.Judge(tx.trace, stored.Action == sandbox.ActionWithdraw)
		landing.Reading.Bought, landing.Reading.Disposed, landing.Reading.Kept = verdict.Bought, verdict.Disposed, verdict.Kept
	}
	return landing, true, nil
}
