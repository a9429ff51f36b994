package store

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// NewAction is a request to record: as queued or, with a Refusal, as rejected.
type NewAction struct {
	ID uuid.UUID
	Access
	KeyHash        []byte
	Owner          string
	Action         string
	IdempotencyKey string
	RequestHash    []byte
	// Request is nil when the body was not JSON.
	Request  json.RawMessage
	Outline  sandbox.Effects
	Refusal  *sandbox.Refusal
	ValidFor time.Duration
	// Queue is where the caller will put the task. The sweeper steps in if nothing has come of it after Lease.
	Queue string
	Lease time.Duration
}

// Accepted names the action that holds an idempotency key: the new one, or the one that used the key first.
type Accepted struct {
	ID       uuid.UUID
	Replayed bool
	Rejected bool
	// OtherRequest means that the key was first used for a different request.
	OtherRequest bool
}

// Rows go in by key, so that two servers given the same keys wait for each other in one order.
const acceptSQL = `
	WITH added AS (
		INSERT INTO actions (id, sandbox_id, owner_address, agent_id, created_at, action, idempotency_key, request_hash,
			request, effects, refusal, status, deadline, next_attempt_at, queue, key_hash)
		SELECT id, sandbox_id, owner, nullif(agent_id, '00000000-0000-0000-0000-000000000000'), now(), action, nullif(key, ''), hash,
			request, effects, refusal, CASE WHEN refusal IS NULL THEN 'queued' ELSE 'rejected' END, now() + valid_for,
			CASE WHEN refusal IS NULL THEN now() + lease END, CASE WHEN refusal IS NULL THEN queue END, key_hash
		FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::uuid[], $5::text[], $6::text[], $7::bytea[], $8::json[], $9::json[],
			$10::json[], $11::interval[], $12::interval[], $13::text[], $14::bytea[])
			new (id, sandbox_id, owner, agent_id, action, key, hash, request, effects, refusal, valid_for, lease, queue, key_hash)
		ORDER BY sandbox_id, agent_id, key COLLATE "C", id
		ON CONFLICT (sandbox_id, coalesce(agent_id, '00000000-0000-0000-0000-000000000000'), idempotency_key)
			WHERE idempotency_key IS NOT NULL DO NOTHING
		RETURNING id, sandbox_id, owner_address, created_at
	), tagged AS (
		INSERT INTO action_tags (sandbox_id, owner_address, tag, created_at, action_id)
		SELECT sandbox_id, owner_address, tag, created_at, id FROM added JOIN unnest($15::uuid[], $16::text[]) tags (id, tag) USING (id)
	)
	SELECT id FROM added`

// Accept commits each action unless its idempotency key is taken.
func (s *Store) Accept(ctx context.Context, actions []NewAction) ([]Accepted, error) {
	var tags tagList
	for _, a := range actions {
		tags.add(a.ID, &a.Outline)
	}
	rows, _ := s.pool.Query(ctx, acceptSQL,
		column(actions, func(a NewAction) uuid.UUID { return a.ID }),
		column(actions, func(a NewAction) uuid.UUID { return a.SandboxID }),
		column(actions, func(a NewAction) string { return a.Owner }),
		column(actions, func(a NewAction) uuid.UUID { return a.AgentID }),
		column(actions, func(a NewAction) string { return a.Action }),
		column(actions, func(a NewAction) string { return a.IdempotencyKey }),
		column(actions, func(a NewAction) []byte { return a.RequestHash }),
		column(actions, func(a NewAction) []byte { return a.Request }),
		column(actions, func(a NewAction) []byte { return jsonOrNull(&a.Outline) }),
		column(actions, func(a NewAction) []byte { return refusalJSON(a.ID, a.Refusal) }),
		column(actions, func(a NewAction) time.Duration { return a.ValidFor }),
		column(actions, func(a NewAction) time.Duration { return a.Lease }),
		column(actions, func(a NewAction) string { return a.Queue }),
		column(actions, func(a NewAction) []byte { return a.KeyHash }),
		tags.ids, tags.tags)
	added, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	if err != nil {
		return nil, fmt.Errorf("accept actions: %w", err)
	}
	s.metrics.Commit()

	accepted := make([]Accepted, len(actions))
	replays := &pgx.Batch{}
	for i, a := range actions {
		accepted[i] = Accepted{ID: a.ID, Rejected: a.Refusal != nil}
		if len(added) < len(actions) && !slices.Contains(added, a.ID) {
			queueReplay(replays, a, &accepted[i])
		}
	}
	if replays.Len() > 0 {
		if err := s.pool.SendBatch(ctx, replays).Close(); err != nil {
			return nil, fmt.Errorf("read the first use of an idempotency key: %w", err)
		}
	}
	return accepted, nil
}

func queueReplay(batch *pgx.Batch, action NewAction, first *Accepted) {
	batch.Queue(`
		SELECT id, status = 'rejected', request_hash FROM actions
		WHERE sandbox_id = $1 AND coalesce(agent_id, '00000000-0000-0000-0000-000000000000') = $2 AND idempotency_key = $3`,
		action.SandboxID, action.AgentID, action.IdempotencyKey,
	).QueryRow(func(row pgx.Row) error {
		var hash []byte
		err := row.Scan(&first.ID, &first.Rejected, &hash)
		first.Replayed = true
		// A record recovered from the chain has no hash, so any request under its key counts as a repeat.
		first.OtherRequest = hash != nil && !bytes.Equal(hash, action.RequestHash)
		return err
	})
}

// refusalJSON is a refusal as its action keeps it. The refused action holds its key, so a retry needs a new one.
func refusalJSON(actionID uuid.UUID, refusal *sandbox.Refusal) []byte {
	if refusal == nil {
		return nil
	}
	recorded := *refusal
	recorded.ActionID = actionID.String()
	if recorded.Retryable {
		recorded.RetryWith = sandbox.RetryNewKey
	}
	return jsonOrNull(&recorded)
}
