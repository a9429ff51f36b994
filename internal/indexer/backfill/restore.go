package backfill

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/chain/rpc"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

const (
	restoreReason = "The database was restored from a backup. Check the rules and grants, which are the backup's, then resume."
	heightPoll    = 500 * time.Millisecond
)

// Restore brings a database restored from a backup level with the chain. It pauses the sandboxes, refuses what was
// queued, and records each action that landed since, counting it against limits. The services must be stopped.
func (b *Backfill) Restore(ctx context.Context) (*Summary, error) {
	t := b.newTally("restore")
	return t.finish(b.restore(ctx, t))
}

func (b *Backfill) restore(ctx context.Context, t *tally) error {
	only, err := b.onlySandbox(ctx)
	if err != nil {
		return err
	}
	if !b.DryRun {
		refusal := sandbox.Refuse(sandbox.CodePaused, "The action was queued in a backup that has been restored, so it was not run again.").
			WithHint("Had it landed since the backup, its record would say so once the restore is done.")
		paused, refused, err := b.Store.Quarantine(ctx, only.ID, restoreReason, refusal)
		if err != nil {
			return err
		}
		t.note("Paused %d sandboxes and refused %d queued actions.", paused, refused)
		if err := b.outliveSignatures(ctx); err != nil {
			return err
		}
	}
	if err := b.eachSandbox(ctx, t, func(box store.Sandbox) error { return b.restoreSandbox(ctx, t, box) }); err != nil {
		return err
	}
	if err := b.notePruning(ctx, t); err != nil {
		return err
	}
	if t.Missing+t.Failed > 0 {
		return errors.New("some actions could not be read, so limits do not count them: run again with --archive-rpc-url before resuming")
	}
	return nil
}

// outliveSignatures waits until nothing that was signed before now can still land, and all that did is finalized.
func (b *Backfill) outliveSignatures(ctx context.Context) error {
	latest, err := b.Node.LatestBlockhash(ctx)
	if err != nil {
		return err
	}
	b.say("Waiting for block height %d, after which nothing that the lost database signed can land.", latest.LastValidBlockHeight+1)
	ticker := time.NewTicker(heightPoll)
	defer ticker.Stop()
	for {
		finalized, err := b.Node.Epoch(ctx, rpc.Finalized)
		if err != nil || finalized.BlockHeight > latest.LastValidBlockHeight {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (b *Backfill) restoreSandbox(ctx context.Context, t *tally, box store.Sandbox) error {
	wallet, err := solana.PublicKeyFromBase58(box.Wallet)
	if err != nil {
		return err
	}
	var lost []rpc.SignatureInfo
	for entries, err := range history(ctx, b.Node, wallet, b.Scope.Since) {
		if err != nil {
			return err
		}
		t.expect(len(entries))
		signatures := signatureTexts(entries)
		recorded, err := b.Store.RecordedActions(ctx, box.ID, signatures)
		if err != nil {
			return err
		}
		corrected, err := b.correctListed(ctx, t, box, entries)
		if err != nil {
			return err
		}
		before := len(lost)
		for i, entry := range entries {
			// An import may have got there first, and taken the action for someone else's.
			action := recorded[signatures[i]]
			if action == "" || (action == sandbox.ActionExternal && strings.Contains(entry.Memo, jobs.MemoPrefix)) {
				entry.Memo = ""
				lost = append(lost, entry)
			}
		}
		t.unchanged(len(entries) - len(lost) + before - corrected)
	}
	// Oldest first, so that a sale finds the buy before it.
	slices.Reverse(lost)
	for page := range slices.Chunk(lost, pageSize) {
		if err := b.recoverPage(ctx, t, box, wallet, page); err != nil {
			return err
		}
	}
	return nil
}

func (b *Backfill) recoverPage(ctx context.Context, t *tally, box store.Sandbox, wallet solana.PublicKey, page []rpc.SignatureInfo) error {
	transactions, err := b.loadEntries(ctx, t, box.ID, page)
	if err != nil {
		return err
	}
	loaded := len(transactions)
	transactions = slices.DeleteFunc(transactions, func(tx transaction) bool { return actionOf(tx.trace, wallet) == uuid.Nil })
	t.skipped(loaded - len(transactions))

	// A withdrawal looks like a transfer on chain, so it counts as spend unless the backup has its row.
	actions := make([]unread, len(transactions))
	for i, tx := range transactions {
		actions[i] = unread{transaction: &transactions[i], id: actionOf(tx.trace, wallet), wallet: wallet, ours: true}
	}
	landings, err := b.read(ctx, t, actions)
	if err != nil {
		return err
	}
	var found []store.Recovered
	for i, tx := range transactions {
		if landings[i].Reading != nil {
			found = append(found, store.Recovered{
				Landing: landings[i], Owner: box.Owner, Signature: tx.signature, Action: sandbox.ActionInvoke, BlockTime: blockTimeOrNow(tx.trace.BlockTime),
			})
		}
	}
	recovered := len(found)
	if !b.DryRun {
		if recovered, err = b.Store.Recover(ctx, found); err != nil {
			return err
		}
	}
	for _, action := range found {
		b.reportViolation(t, action.ID, box.ID, action.Reading.Violation)
	}
	t.changed(recovered)
	t.unchanged(len(found) - recovered)
	return nil
}
