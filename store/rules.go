package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// ErrNotNextRevision means that a revision of rules is not the one after the revision in force.
var ErrNotNextRevision = errors.New("not the next revision")

// AddRules puts a revision in force, under the signing lock. The caller has verified its signature.
func (s *Store) AddRules(ctx context.Context, sandboxID uuid.UUID, signed sandbox.SignedRules) (sandbox.SignedRules, error) {
	err := s.pool.QueryRow(ctx, `
		WITH s AS (
			UPDATE sandboxes SET rules_revision = rules_revision + 1 WHERE id = $1 AND rules_revision + 1 = $2::bigint
			RETURNING id, owner_address, rules_revision
		), logged AS (
			INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail)
			SELECT owner_address, id, owner_address, 'rules.sign', 'revision ' || rules_revision FROM s
		)
		INSERT INTO rule_revisions (sandbox_id, revision, document, message, signature, set_proof) SELECT id, rules_revision, $3, $4, $5, $6 FROM s
		RETURNING signed_at`, sandboxID, signed.Revision, signed.Document, signed.Message, signed.Signature, signed.Set).Scan(&signed.SignedAt)
	if errors.Is(err, pgx.ErrNoRows) {
		return signed, ErrNotNextRevision
	}
	if err != nil {
		return signed, fmt.Errorf("store rules: %w", err)
	}
	inUTC(&signed.SignedAt)
	return signed, nil
}

// RuleRevisions returns up to limit revisions, from newest downwards.
func (s *Store) RuleRevisions(ctx context.Context, sandboxID uuid.UUID, newest, limit int) ([]sandbox.SignedRules, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT revision, document, message, signature, signed_at, set_proof FROM rule_revisions
		WHERE sandbox_id = $1 AND revision <= $2::bigint ORDER BY revision DESC LIMIT $3`, sandboxID, newest, limit)
	revisions, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (sandbox.SignedRules, error) {
		var signed sandbox.SignedRules
		err := row.Scan(&signed.Revision, &signed.Document, &signed.Message, &signed.Signature, &signed.SignedAt, &signed.Set)
		inUTC(&signed.SignedAt)
		return signed, err
	})
	if err != nil {
		return nil, fmt.Errorf("read rules: %w", err)
	}
	return revisions, nil
}
