package books

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/chain"
	"paddock/internal/base/panics"
	"paddock/internal/books/journal"
)

const (
	recordsPerCommit = 256
	// catchUpPatience bounds what a reader spends on a backlog, such as that of an upgrade.
	catchUpPatience = time.Second
)

// CatchUp posts the sandboxes' waiting records, and reports whether it got through them all. It asks the node nothing.
func (b *Books) CatchUp(ctx context.Context, sandboxIDs []uuid.UUID) (done bool, err error) {
	for started := time.Now(); time.Since(started) < catchUpPatience; {
		waiting, err := b.waiting(ctx, `sandbox_id = ANY($1)`, sandboxIDs)
		if err == nil {
			err = b.post(ctx, waiting)
		}
		if err != nil || len(waiting) < recordsPerCommit {
			return err == nil, err
		}
	}
	return false, nil
}

// Drain posts every waiting record.
func (b *Books) Drain(ctx context.Context) (err error) {
	for from := uuid.Nil; ; {
		if from, err = b.postFrom(ctx, from); err != nil || from == uuid.Nil {
			return err
		}
	}
}

// postFrom posts one batch of a round through the sandboxes. It gives the id to go on from, or nil at the round's end.
func (b *Books) postFrom(ctx context.Context, from uuid.UUID) (next uuid.UUID, err error) {
	waiting, err := b.waiting(ctx, `sandbox_id >= $1`, from)
	if err != nil {
		return uuid.Nil, err
	}
	if len(waiting) == recordsPerCommit {
		next = waiting[len(waiting)-1]
	}
	return next, b.post(ctx, waiting)
}

// waiting gives the sandbox of each of the first waiting records.
func (b *Books) waiting(ctx context.Context, condition string, value any) ([]uuid.UUID, error) {
	rows, _ := b.db.Query(ctx, `SELECT sandbox_id FROM book_queue WHERE `+condition+` ORDER BY sandbox_id LIMIT $2`, value, recordsPerCommit)
	waiting, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	if err != nil {
		return nil, fmt.Errorf("list the records that wait for the books: %w", err)
	}
	return waiting, nil
}

// post replaces the lines of one batch of the sandboxes' waiting records with what history now says of them.
func (b *Books) post(ctx context.Context, sandboxIDs []uuid.UUID) error {
	if len(sandboxIDs) == 0 {
		return nil
	}
	sandboxIDs = slices.Compact(slices.Clone(sandboxIDs))
	err := b.edit(ctx, sandboxIDs, func(e *edit) error {
		records, err := takeWaiting(ctx, e.tx, sandboxIDs)
		if err != nil {
			return err
		}
		var lines []*journal.Line
		for i := range records {
			lines = append(lines, b.linesOf(&records[i])...)
		}
		return e.replace(ctx, column(records, func(r record) journal.Origin { return r.Origin }), lines)
	})
	if err != nil {
		return fmt.Errorf("post records to the books: %w", err)
	}
	return nil
}

// record is a queued record as history now has it.
type record struct {
	journal.Origin
	// onChain is false for a landing that was taken back, and for one that rests on a file's word alone.
	onChain       bool
	wallet, owner string
	raw           []byte
}

// takeWaiting passes over a record that is gone without having been deleted. Retention dropped it, and its lines stay.
func takeWaiting(ctx context.Context, tx pgx.Tx, sandboxIDs []uuid.UUID) ([]record, error) {
	rows, _ := tx.Query(ctx, `
		WITH taken AS (
			DELETE FROM book_queue WHERE ctid = ANY(ARRAY(SELECT ctid FROM book_queue WHERE sandbox_id = ANY($1) ORDER BY sandbox_id, id LIMIT $2))
			RETURNING *)
		SELECT q.sandbox_id, q.action_id, q.at, coalesce(h.agent_id, $3), coalesce(h.slot, 0),
			coalesce(h.status IN ('landed', 'failed') AND (h.action <> 'external' OR h.raw IS NOT NULL), false),
			coalesce(s.wallet_address, ''), coalesce(s.owner_address, ''), h.raw
		FROM (SELECT sandbox_id, action_id, created_at, at, bool_or(removed) AS removed FROM taken GROUP BY 1, 2, 3, 4) q
		LEFT JOIN LATERAL (SELECT * FROM history WHERE id = q.action_id AND created_at = q.created_at OFFSET 0) h ON true
		LEFT JOIN LATERAL (SELECT * FROM sandboxes WHERE id = q.sandbox_id OFFSET 0) s ON true
		WHERE h.id IS NOT NULL OR q.removed`, sandboxIDs, recordsPerCommit, uuid.Nil)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (r record, err error) {
		err = row.Scan(&r.SandboxID, &r.ActionID, &r.At, &r.AgentID, &r.Slot, &r.onChain, &r.wallet, &r.owner, &r.raw)
		return r, err
	})
}

// linesOf gives a landing that cannot be read a line that says so, since it must not hold up the rest.
func (b *Books) linesOf(r *record) []*journal.Line {
	if !r.onChain {
		return nil
	}
	lines := []*journal.Line{{Kind: journal.Cash, Figures: journal.Figures{journal.Unread: 1}}}
	if r.raw != nil {
		if read, err := panics.Value(func() ([]*journal.Line, error) { return b.read(r) }); err == nil {
			lines = read
		} else {
			b.deps.Logger.Warn("landing left out of the books", "action", r.ActionID, "error", err)
		}
	}
	for _, line := range lines {
		line.Origin = r.Origin
		// Only the owner's side withdraws tokens. An agent that could would take a fallen holding out of its loss limit.
		if line.Kind == journal.Withdraw && r.AgentID != uuid.Nil {
			line.Kind = journal.Pay
		}
	}
	return lines
}

func (b *Books) read(r *record) ([]*journal.Line, error) {
	wallet, err := solana.PublicKeyFromBase58(r.wallet)
	if err != nil {
		return nil, fmt.Errorf("the sandbox's wallet: %w", err)
	}
	owner, err := solana.PublicKeyFromBase58(r.owner)
	if err != nil {
		return nil, fmt.Errorf("the sandbox's owner: %w", err)
	}
	raw, err := b.db.Unpack(r.raw)
	if err != nil {
		return nil, err
	}
	trace, err := chain.ParseTransaction(raw)
	if err != nil {
		return nil, err
	}
	return journal.Read(trace, b.deps.Registry, wallet, owner), nil
}
