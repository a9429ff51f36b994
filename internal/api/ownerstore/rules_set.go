package ownerstore

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// AddRulesSet puts one revision in force on each sandbox of a set, under their signing locks, or on none of them.
// The caller has verified the signature. proofs are in the order of set.Sandboxes.
//
// It gives the index of a sandbox that does not take its revision next, or -1. A set that is in force already passes.
func (s *Store) AddRulesSet(ctx context.Context, set sandbox.SignedRulesSet, proofs []sandbox.RulesSetProof) (conflict int, err error) {
	ids, revisions, encoded := make([]uuid.UUID, len(proofs)), make([]int, len(proofs)), make([][]byte, len(proofs))
	for i, member := range set.Sandboxes {
		ids[i], revisions[i] = uuid.MustParse(member.ID), member.Revision
		if encoded[i], err = json.Marshal(proofs[i]); err != nil {
			return -1, err
		}
	}
	err = pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockSandboxesSQL, ids); err != nil {
			return err
		}
		var inForce bool
		err := tx.QueryRow(ctx, `
			SELECT coalesce(min(m.position - 1) FILTER (WHERE s.rules_revision + 1 <> m.revision), -1),
			       bool_and(s.rules_revision = m.revision AND EXISTS (SELECT FROM rule_revisions WHERE sandbox_id = m.id AND revision = m.revision AND message = $3))
			FROM unnest($1::uuid[], $2::bigint[]) WITH ORDINALITY m (id, revision, position), LATERAL (SELECT * FROM sandboxes WHERE id = m.id OFFSET 0) s`,
			ids, revisions, set.Message).Scan(&conflict, &inForce)
		if inForce {
			conflict = -1
		}
		if err != nil || inForce || conflict >= 0 {
			return err
		}
		_, err = tx.Exec(ctx, `
			WITH s AS (
				UPDATE sandboxes SET rules_revision = rules_revision + 1 WHERE id = ANY($1) RETURNING id, owner_address, rules_revision
			), logged AS (
				INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail)
				SELECT owner_address, id, owner_address, 'rules.sign', 'revision ' || rules_revision || ', in a set of ' || cardinality($1) FROM s)
			INSERT INTO rule_revisions (sandbox_id, revision, document, message, signature, set_proof)
			SELECT id, revision, $4, $5, $6, proof FROM unnest($1::uuid[], $2::bigint[], $3::json[]) m (id, revision, proof)`,
			ids, revisions, encoded, set.Document, set.Message, set.Signature)
		return err
	})
	if err != nil {
		return -1, fmt.Errorf("store a set of rules: %w", err)
	}
	return conflict, nil
}
