package backfill

import (
	"context"
	"errors"
	"strings"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/indexer/landing"
	"paddock/jobs"
	"paddock/sandbox"
	"paddock/store"
)

var errUndecoded = errors.New("the decoder panicked, so the record lacks its details; the log has the cause")

func (b *Backfill) reader() *landing.Reader {
	b.makeReader.Do(func() {
		b.landings = landing.NewReader(jobs.Deps{Store: b.Store, Registry: b.Registry, Cluster: b.Cluster, Metrics: b.Metrics, Logger: b.Logger})
	})
	return b.landings
}

// unread is a loaded transaction, and the record that it is read for.
type unread struct {
	*transaction
	id     uuid.UUID
	wallet solana.PublicKey
	// ours means that Paddock sent the transaction, so that it is judged as well as decoded.
	ours bool
}

// read gives a landing for each transaction, judged as the indexer would have judged it.
// One that could not be judged has no reading, and is listed as failed.
func (b *Backfill) read(ctx context.Context, t *tally, page []unread) ([]store.Landing, error) {
	var sent []store.Sent
	for _, u := range page {
		if u.ours {
			sent = append(sent, store.Sent{ActionID: u.id, SandboxID: u.sandboxID, Signature: u.signature, BlockTime: blockTimeOrNow(u.trace.BlockTime)})
		}
	}
	signedUnder, err := b.Store.SignedUnder(ctx, sent)
	if err != nil {
		return nil, err
	}
	landings := make([]store.Landing, len(page))
	for i, u := range page {
		tx := landing.Transaction{ActionID: u.id, SandboxID: u.sandboxID, Trace: u.trace, Raw: u.raw}
		var err error
		if u.ours {
			landings[i], err = b.reader().Read(ctx, tx, signedUnder[0])
			signedUnder = signedUnder[1:]
		} else {
			landings[i] = b.reader().Decode(tx, u.wallet)
		}
		if err != nil {
			t.failed(u.sandboxID, u.signature, err)
		} else if landings[i].Reading.Undecoded {
			t.failed(u.sandboxID, u.signature, errUndecoded)
		}
	}
	return landings, ctx.Err()
}

// reportViolation tells of a violation that the job has recorded or, on a dry run, would record. It ignores nil.
func (b *Backfill) reportViolation(t *tally, actionID, sandboxID uuid.UUID, violation *sandbox.Refusal) {
	if violation == nil {
		return
	}
	t.violation(sandboxID, actionID, violation)
	if !b.DryRun {
		b.reader().ReportViolation(actionID, sandboxID, violation)
	}
}

// externalOf is the record of a landing that this database did not see being sent.
func externalOf(owner string, tx *transaction, read store.Landing) store.External {
	record := sandbox.Record{
		CreatedAt: blockTimeOrNow(tx.trace.BlockTime), Status: sandbox.StatusLanded, Signature: tx.signature, Slot: read.Slot,
		Effects: read.Reading.Effects, Error: read.Error,
	}
	if tx.trace.Err != nil {
		record.Status = sandbox.StatusFailed
	}
	return store.External{ID: read.ID, SandboxID: read.SandboxID, Owner: owner, Record: record, Raw: tx.raw, Violation: read.Reading.Violation}
}

// actionOf gives the id in a transaction that Paddock sent for the wallet, or nil. Anyone can write such a memo, so the
// wallet must have signed; and an agent can add memos too, so only the last, which is Paddock's own, counts.
func actionOf(trace *chain.Trace, wallet solana.PublicKey) uuid.UUID {
	if len(trace.Calls) == 0 || trace.Keys[0].Address != wallet {
		return uuid.Nil
	}
	last := trace.Calls[len(trace.Calls)-1]
	if trace.Tip(wallet).Lamports > 0 {
		last = trace.Calls[len(trace.Calls)-2] // A tip follows the memo.
	}
	text, ours := strings.CutPrefix(string(last.Data), jobs.MemoPrefix)
	if id, err := uuid.Parse(text); err == nil && ours && last.Program == baseline.Memo {
		return id
	}
	return uuid.Nil
}
