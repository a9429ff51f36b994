package backfill

import (
	"context"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain/rpc"
	"paddock/store"
)

// correctListed corrects any expired action that is among the finalized entries of the sandbox's history.
func (b *Backfill) correctListed(ctx context.Context, t *tally, box store.Sandbox, newestFirst []rpc.SignatureInfo) (corrected int, err error) {
	final := slices.DeleteFunc(slices.Clone(newestFirst), func(entry rpc.SignatureInfo) bool { return !isFinal(entry) })
	return b.correctExpiries(ctx, t, box, signatureTexts(final))
}

// correctExpiries records, judges and charges the landing of each expired action that has one of the signatures.
// It gives how many such actions there are, all of which it has counted in the tally.
func (b *Backfill) correctExpiries(ctx context.Context, t *tally, box store.Sandbox, newestFirst []string) (found int, err error) {
	expired, err := b.Store.ExpiredActions(ctx, box.ID, newestFirst)
	if len(expired) == 0 {
		return 0, err
	}
	wallet, err := solana.PublicKeyFromBase58(box.Wallet)
	if err != nil {
		return 0, err
	}
	// Oldest first, so that a sale finds the buy before it.
	var transactions []transaction
	for _, signature := range slices.Backward(newestFirst) {
		if _, isExpired := expired[signature]; isExpired {
			transactions = append(transactions, transaction{sandboxID: box.ID, signature: signature})
		}
	}
	if err := b.load(ctx, t, transactions); err != nil {
		return 0, err
	}
	var page []unread
	for i, tx := range transactions {
		if tx.trace != nil {
			page = append(page, unread{&transactions[i], expired[tx.signature], wallet, true})
		}
	}
	landings, err := b.read(ctx, t, page)
	if err != nil {
		return 0, err
	}
	for i, landing := range landings {
		if err := b.correct(ctx, t, box, page[i].transaction, landing); err != nil {
			return 0, err
		}
	}
	return len(expired), nil
}

func (b *Backfill) correct(ctx context.Context, t *tally, box store.Sandbox, tx *transaction, landing store.Landing) error {
	if landing.Reading == nil {
		return nil
	}
	if !b.DryRun {
		corrected, err := b.Store.CorrectExpiry(ctx, landing, blockTimeOrNow(tx.trace.BlockTime))
		if err != nil {
			return err
		}
		if !corrected {
			t.unchanged(1)
			return nil
		}
	}
	t.changed(1)
	t.note("Action %s had landed, although its record said expired.", landing.ID)
	b.reportViolation(t, landing.ID, box.ID, landing.Reading.Violation)
	if b.onCorrected != nil {
		b.onCorrected(ctx, externalOf(box.Owner, tx, landing))
	}
	return nil
}
