// Package approvals holds the queries that take an action from queued to held, and on to queued or rejected.
// New rules, a revoke and a new key end held actions too, by triggers in the database.
package approvals

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/acting"
	"paddock/internal/base/database"
	"paddock/sandbox"
)

// MeterUnapproved counts the outflow that went without approval, while the rules asked for approvals.
const MeterUnapproved sandbox.Meter = "unapproved"

// The reasons for which an action is not held after all.
var (
	ErrFull    = errors.New("the sandbox has as many held actions as it may")
	ErrChanged = errors.New("the action or its terms changed during the trial")
)

// Table reads and writes the approvals of one database.
type Table struct{ db database.DB }

// In gives the approvals of a *store.Store.
func In(store any) Table { return Table{database.Of(store)} }

// Hold is a queued action that is to wait for its owner.
type Hold struct {
	ActionID, SandboxID uuid.UUID
	Approval            sandbox.Approval
	// Lengthened is the request with the validForSeconds that it gets if it named none.
	Lengthened json.RawMessage
	Pipeline   string
}

// Hold makes an action wait, and tells the owner's webhooks. Under the signing lock it checks that the rules, grant and
// key are still those of the trial, since an action that is held after they change would outlive them.
func (t Table) Hold(ctx context.Context, hold Hold) error {
	var held, full bool
	batch := &pgx.Batch{}
	batch.Queue(`SELECT FROM sandboxes WHERE id = $1 FOR NO KEY UPDATE`, hold.SandboxID)
	batch.Queue(`
		WITH room AS (SELECT count(*) < $3 free FROM actions WHERE sandbox_id = $2 AND status = 'held'),
		fresh AS (SELECT NOT EXISTS (SELECT FROM approvals WHERE action_id = $1) never_held),
		held AS (
			UPDATE actions a SET status = 'held', next_attempt_at = NULL, queue = NULL, pipeline = $7,
				deadline = CASE WHEN default_deadline THEN created_at + $5 * interval '1 second' ELSE deadline END,
				request = CASE WHEN default_deadline THEN $6::json ELSE request END
			WHERE id = $1 AND sandbox_id = $2 AND status = 'queued' AND (SELECT free AND never_held FROM room, fresh)
				AND (SELECT rules_revision = $4 FROM sandboxes WHERE id = $2)
				AND (SELECT revoked_at IS NULL AND 'invoke' = ANY(actions) FROM grants WHERE agent_id = a.agent_id AND sandbox_id = $2)
				AND (SELECT coalesce(key_hash = a.key_hash, true) FROM agents WHERE id = a.agent_id)
			RETURNING id, owner_address, deadline
		), asked AS (
			INSERT INTO approvals (action_id, deadline, rules_revision, reason, worst_case, expected)
			SELECT id, deadline, $4, $8, $9::json, $10::json FROM held
		), announced AS (
			INSERT INTO webhook_deliveries (webhook_id, event, sandbox_id, action_id)
			SELECT w.id, 'action.held', $2, $1 FROM held JOIN webhooks w USING (owner_address) WHERE 'action.held' = ANY(w.events)
		)
		SELECT EXISTS (SELECT FROM held), never_held AND NOT free FROM room, fresh`,
		hold.ActionID, hold.SandboxID, sandbox.MaxHeldActions, hold.Approval.RulesRevision, sandbox.DefaultHeldForSeconds,
		[]byte(hold.Lengthened), hold.Pipeline, hold.Approval.Reason, hold.Approval.WorstCase, hold.Approval.Expected,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&held, &full) })
	switch err := t.db.SendBatch(ctx, batch).Close(); {
	case err != nil:
		return fmt.Errorf("hold an action: %w", err)
	case full:
		return ErrFull
	case !held:
		return ErrChanged
	}
	return nil
}

// ToVerify reads the approval of an action that is not yet signed, with the deadline that signing goes by. Nothing vouches
// for it until its signature is checked. It gives nil for an action that was never held.
func (t Table) ToVerify(ctx context.Context, actionID uuid.UUID) (*sandbox.Approval, error) {
	rows, _ := t.db.Query(ctx, `
		SELECT p.worst_case, a.deadline, coalesce(p.signature, '') FROM approvals p JOIN actions a ON a.id = p.action_id WHERE a.id = $1`, actionID)
	found, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (a sandbox.Approval, err error) {
		err = row.Scan(&a.WorstCase, &a.Deadline, &a.Signature)
		return a, err
	})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// Approve stores the owner's signature, which the caller has verified, and makes the action due. It reports whether
// the action was still held and in time.
func (t Table) Approve(ctx context.Context, actionID uuid.UUID, signature string) (bool, error) {
	tag, err := t.db.Exec(ctx, `
		WITH released AS (
			UPDATE actions SET status = 'queued', next_attempt_at = now(), attempt = attempt + 1
			WHERE id = $1 AND status = 'held' AND deadline > now() RETURNING owner_address, sandbox_id, agent_id
		), signed AS (
			UPDATE approvals SET signature = $2, approved_at = now() WHERE action_id = $1 AND EXISTS (SELECT FROM released)
		)
		INSERT INTO owner_log (owner_address, sandbox_id, agent_id, actor, operation, detail)
		SELECT owner_address, sandbox_id, agent_id, owner_address, 'action.approve', $1::text FROM released`, actionID, signature)
	if err != nil {
		return false, fmt.Errorf("approve an action: %w", err)
	}
	return tag.RowsAffected() > 0, nil
}

// Deny rejects an action that is held, or approved and not yet signed, and reports whether it was. detail is for the log.
func (t Table) Deny(ctx context.Context, owner string, actionID uuid.UUID, refusal *sandbox.Refusal, detail string) (bool, error) {
	tag, err := t.db.Exec(ctx, `
		INSERT INTO owner_log (owner_address, sandbox_id, agent_id, actor, operation, detail)
		SELECT $3, sandbox, (SELECT agent_id FROM actions WHERE id = $1), $4, 'action.deny', $5 FROM end_held_actions(ARRAY[$1::uuid], $2)`,
		actionID, refusal, owner, acting.Actor(ctx, owner), detail)
	if err != nil {
		return false, fmt.Errorf("deny an action: %w", err)
	}
	return tag.RowsAffected() > 0, nil
}

// Lapsed is a held action that nobody approved in time.
type Lapsed struct{ SandboxID, ActionID uuid.UUID }

// Lapse rejects up to limit held actions whose deadline has passed.
func (t Table) Lapse(ctx context.Context, refusal *sandbox.Refusal, limit int) ([]Lapsed, error) {
	rows, _ := t.db.Query(ctx, `
		SELECT * FROM end_held_actions(ARRAY(SELECT action_id FROM approvals WHERE signature IS NULL AND deadline <= now() ORDER BY deadline LIMIT $2), $1)`,
		refusal, limit)
	lapsed, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Lapsed])
	if err != nil {
		return nil, fmt.Errorf("end lapsed actions: %w", err)
	}
	return lapsed, nil
}
