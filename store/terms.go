package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// Access is the key under which terms and actions are kept: a sandbox, and an agent or, with a nil AgentID, its owner.
// It confers nothing. A [Principal] says who acts.
type Access struct {
	SandboxID uuid.UUID
	AgentID   uuid.UUID
}

// ByOwner reports whether the owner acts, rather than an agent.
//
// Deprecated: This holds for the zero value too. Use [Principal.IsOwner].
func (a Access) ByOwner() bool { return a.AgentID == uuid.Nil }

// Terms is what the owner currently allows one Access. Owner is empty when the sandbox does not exist.
type Terms struct {
	Owner string
	Name  string
	// Wallet is empty while the sandbox is provisioning.
	Wallet string
	Paused bool
	// ExitsOnly lets agents sell and withdraw although the sandbox is paused.
	ExitsOnly     bool
	RulesRevision int
	// RulesStamp changes whenever the revision's row is written, so a cache notices an edit.
	RulesStamp uint32
	// EverGranted holds for a revoked or expired grant too. Granted is nil for those, and empty for one that only reads.
	EverGranted bool
	Granted     []string
	// LastLandedSlot is the oldest state of the chain that shows all the sandbox's recorded landings.
	LastLandedSlot uint64
	// Budgets are the ids of the shared budgets that cap the sandbox's outflow.
	Budgets []uuid.UUID

	finalizedSlot uint64
}

// termsColumns and termsJoins read the Terms of a row named access.
const (
	termsColumns = `
		coalesce(s.owner_address, ''), coalesce(s.name, ''), coalesce(s.wallet_address, ''), coalesce(s.paused, false),
		coalesce(s.exits_only, false), coalesce(s.rules_revision, 0),
		coalesce((SELECT r.xmin FROM rule_revisions r WHERE r.sandbox_id = s.id AND r.revision = s.rules_revision), '0'),
		g.actions IS NOT NULL,
		CASE WHEN g.revoked_at IS NULL AND coalesce(g.expires_at > clock_timestamp(), true) THEN g.actions END,
		coalesce(activity.last_landed_slot, 0), coalesce(activity.finalized_slot, 0),
		(SELECT array_agg(b.id) FROM budgets b WHERE b.owner_address = s.owner_address AND b.labels <@ s.labels AND b.lamports IS NOT NULL)`
	// OFFSET 0 keeps each look-up on its index, whatever size the tables had when the plan was made.
	termsJoins = `
		LEFT JOIN LATERAL (SELECT * FROM sandboxes WHERE id = access.sandbox_id OFFSET 0) s ON true
		LEFT JOIN LATERAL (SELECT * FROM grants WHERE agent_id = access.agent_id AND sandbox_id = access.sandbox_id OFFSET 0) g ON true
		LEFT JOIN LATERAL (SELECT * FROM sandbox_activity WHERE sandbox_id = access.sandbox_id OFFSET 0) activity ON true`
)

func (t *Terms) targets() []any {
	return []any{&t.Owner, &t.Name, &t.Wallet, &t.Paused, &t.ExitsOnly, &t.RulesRevision, &t.RulesStamp, &t.EverGranted, &t.Granted,
		&t.LastLandedSlot, &t.finalizedSlot, &t.Budgets}
}

// Terms reads the terms of each access, without a lock.
func (s *Store) Terms(ctx context.Context, accesses []Access) ([]Terms, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT `+termsColumns+`
		FROM unnest($1::uuid[], $2::uuid[]) WITH ORDINALITY access (sandbox_id, agent_id, position)`+termsJoins+`
		ORDER BY position`,
		column(accesses, func(a Access) uuid.UUID { return a.SandboxID }),
		column(accesses, func(a Access) uuid.UUID { return a.AgentID }))
	terms, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (t Terms, err error) {
		err = row.Scan(t.targets()...)
		return t, err
	})
	if err != nil {
		return nil, fmt.Errorf("read terms: %w", err)
	}
	return terms, nil
}

// RulesToVerify reads one revision as stored. Nothing vouches for it until its signature is checked.
func (s *Store) RulesToVerify(ctx context.Context, sandboxID uuid.UUID, revision int) (sandbox.SignedRules, error) {
	signed := sandbox.SignedRules{Revision: revision}
	err := s.pool.QueryRow(ctx, `
		SELECT document, message, signature, signed_at, set_proof FROM rule_revisions WHERE sandbox_id = $1 AND revision = $2`,
		sandboxID, revision).Scan(&signed.Document, &signed.Message, &signed.Signature, &signed.SignedAt, &signed.Set)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNotFound
	}
	if err != nil {
		return signed, fmt.Errorf("read revision %d of the rules: %w", revision, err)
	}
	return signed, nil
}
