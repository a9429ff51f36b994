package backfill

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/internal/baseline"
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
	for entries, err := range history(ctx, b.Node, wallet, floor{time: b.Scope.Since}) {
		if err != nil {
			return err
		}
		t.expect(len(entries))
		signatures := signatureTexts(entries)
		recorded, err := b.Store.RecordedActions(ctx, box.ID, signatures)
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
		t.unchanged(len(entries) - len(lost) + before)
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

	ids := make([]uuid.UUID, len(transactions))
	for i, tx := range transactions {
		ids[i] = actionOf(tx.trace, wallet)
	}
	withdrawals, err := b.Store.Withdrawals(ctx, ids)
	if err != nil {
		return err
	}
	accountant, err := b.accountant(box.Wallet, box.Owner)
	if err != nil {
		return err
	}
	found := make([]store.Recovered, len(transactions))
	for i := range transactions {
		tx := &transactions[i]
		// A withdrawal looks like a transfer on chain. Unless the backup knows better, it counts as spend.
		verdict := accountant.Judge(tx.trace, slices.Contains(withdrawals, ids[i]))
		found[i] = store.Recovered{
			Landing: b.landing(ids[i], tx, wallet), Owner: box.Owner, Signature: tx.signature,
			Action: sandbox.ActionInvoke, BlockTime: blockTimeOrNow(tx.trace.BlockTime),
		}
		reading := found[i].Reading
		reading.Bought, reading.Disposed, reading.Kept = verdict.Bought, verdict.Disposed, verdict.Kept
		reading.Settle = func(acquired map[string]sandbox.Amount) sandbox.Charges { return accountant.Settle(verdict, acquired) }
	}
	recovered := len(found)
	if !b.DryRun {
		if recovered, err = b.Store.Recover(ctx, found); err != nil {
			return err
		}
	}
	t.changed(recovered)
	t.unchanged(len(found) - recovered)
	return nil
}

// actionOf gives the id in a transaction that Paddock sent for the wallet, or nil. Anyone can write such a memo, so the
// wallet must have signed; and an agent can add memos too, so only the last, which is Paddock's own, counts.
func actionOf(trace *chain.Trace, wallet solana.PublicKey) uuid.UUID {
	if len(trace.Calls) == 0 || trace.Keys[0].Address != wallet {
		return uuid.Nil
	}
	last := trace.Calls[len(trace.Calls)-1]
	text, ours := strings.CutPrefix(string(last.Data), jobs.MemoPrefix)
	if id, err := uuid.Parse(text); err == nil && ours && last.Program == baseline.Memo {
		return id
	}
	return uuid.Nil
}
