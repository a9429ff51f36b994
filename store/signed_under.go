package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// SignedUnder is what an action was signed under, and so what its landing is judged by.
type SignedUnder struct {
	// Terms holds the sandbox's owner and wallet, and the revision and stamp of the rules.
	Terms      Terms
	Withdrawal bool
	// Worst is the most that the guard found the action able to cost. It is nil if that was not stored.
	Worst sandbox.Debits
	// ProgramSet names the programs that the worker had loaded. It is zero if that was not stored.
	ProgramSet int64
	// Inferred means that no revision was stored, so Terms names the one in force at the time, or zero if there was none.
	Inferred bool
}

// signedUnderColumns needs the action's row as a, and a row f with its sandbox_id, rules_revision and withdrawal.
const signedUnderColumns = `
	(SELECT owner_address FROM sandboxes WHERE id = f.sandbox_id), (SELECT wallet_address FROM sandboxes WHERE id = f.sandbox_id),
	f.rules_revision, coalesce((SELECT r.xmin FROM rule_revisions r WHERE r.sandbox_id = f.sandbox_id AND r.revision = f.rules_revision), '0'),
	f.withdrawal, a.worst_case, coalesce(a.program_set, 0)`

func (u *SignedUnder) targets() []any {
	return []any{&u.Terms.Owner, &u.Terms.Wallet, &u.Terms.RulesRevision, &u.Terms.RulesStamp, &u.Withdrawal, &u.Worst, &u.ProgramSet}
}

// Sent is a transaction that Paddock sent, as the chain shows it. The database may have no row for its action.
type Sent struct {
	ActionID, SandboxID uuid.UUID
	Signature           string
	BlockTime           time.Time
}

// SignedUnder gives, in order, what each transaction was signed under. For one that has no stored revision it infers
// the revision from the time of signing or, where that is lost too, from the block's time.
func (s *Store) SignedUnder(ctx context.Context, sent []Sent) ([]SignedUnder, error) {
	if len(sent) == 0 {
		return nil, nil
	}
	// A block's time is cut to the second, so rules signed later in that second may already have been in force.
	rows, _ := s.pool.Query(ctx, `
		SELECT `+signedUnderColumns+`, a.rules_revision IS NULL
		FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::timestamptz[]) WITH ORDINALITY sent (id, sandbox_id, signature, block_time, position)
		LEFT JOIN LATERAL (
			SELECT * FROM records WHERE id = sent.id AND sandbox_id = sent.sandbox_id AND coalesce(signature = sent.signature, true) OFFSET 0) a ON true
		CROSS JOIN LATERAL (
			SELECT sent.sandbox_id, coalesce(a.action = 'withdraw', false) withdrawal, coalesce(a.rules_revision, (
				SELECT max(revision) FROM rule_revisions
				WHERE sandbox_id = sent.sandbox_id AND signed_at <= coalesce(a.signed_at, sent.block_time + interval '1 second')), 0) rules_revision
			OFFSET 0) f
		ORDER BY position`,
		column(sent, func(s Sent) uuid.UUID { return s.ActionID }), column(sent, func(s Sent) uuid.UUID { return s.SandboxID }),
		column(sent, func(s Sent) string { return s.Signature }), column(sent, func(s Sent) time.Time { return s.BlockTime }))
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (under SignedUnder, err error) {
		err = row.Scan(append(under.targets(), &under.Inferred)...)
		return under, err
	})
	if err != nil {
		return nil, fmt.Errorf("read what actions were signed under: %w", err)
	}
	return all, nil
}
