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
	KeyHash []byte
	Owner   string
	// TokenName is set when the holder of a token asks for the owner.
	TokenName      string
	Action         string
	IdempotencyKey string
	RequestHash    []byte
	// Request is nil when the body was not JSON.
	Request  json.RawMessage
	Outline  sandbox.Effects
	Refusal  *sandbox.Refusal
	ValidFor time.Duration
	// DefaultDeadline means that the request named no validForSeconds, so a hold may lengthen ValidFor.
	DefaultDeadline bool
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
var acceptSQL = `
	WITH new AS (
		SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::uuid[], $5::text[], $6::text[], $7::bytea[], $8::json[], $9::bytea[],
			$10::json[], $11::interval[], $12::interval[], $13::text[], $14::bytea[], $15::text[], $16::text[], $17::boolean[])
			new (id, sandbox_id, owner_address, agent_id, action, key, hash, request, effects, refusal, valid_for, lease, queue, key_hash, tags, token_name, default_deadline)
	), keyed AS (
		INSERT INTO idempotency_keys (sandbox_id, agent_id, key, action_id, created_at, request_hash)
		SELECT sandbox_id, agent_id, key, id, now(), hash FROM new WHERE key <> '' ORDER BY sandbox_id, agent_id, key COLLATE "C", id
		ON CONFLICT DO NOTHING RETURNING action_id
	), added AS (
		SELECT id, sandbox_id, owner_address, nullif(agent_id, ` + noAgentSQL + `) agent_id, now() created_at, now() + valid_for deadline, action,
			nullif(key, '') idempotency_key, request, effects, tags::bigint[], refusal, lease, queue, key_hash, token_name, default_deadline
		FROM new WHERE key = '' OR id IN (SELECT action_id FROM keyed)
	), queued AS (
		INSERT INTO actions (id, sandbox_id, owner_address, agent_id, created_at, deadline, action, idempotency_key, request, effects, tags,
			status, next_attempt_at, queue, key_hash, default_deadline)
		SELECT id, sandbox_id, owner_address, agent_id, created_at, deadline, action, idempotency_key, request, effects, tags,
			'queued', now() + lease, queue, key_hash, default_deadline
		FROM added WHERE refusal IS NULL
	), logged AS (
		INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail)
		SELECT owner_address, sandbox_id, ` + actorSQL("token_name") + `, 'sandbox.withdraw', id::text FROM added
		WHERE agent_id IS NULL AND action = 'withdraw' AND refusal IS NULL AND NOT starts_with(coalesce(idempotency_key, ''), '` + SweepKeyPrefix + `')
	), refused AS (
		SELECT *, '{}' refusal_tags, NULL::timestamptz refused_started_at, '' refused_pipeline FROM added WHERE refusal IS NOT NULL
	), rejected AS (` + rejectSQL + `)
	SELECT id FROM added`

func (a NewAction) tags() string {
	var tags tagSet
	tags.addRequest(a.AgentID, a.Request)
	tags.addRefusal(a.Refusal)
	tags.addEffects(&sandbox.Effects{Programs: a.Outline.Programs[:min(len(a.Outline.Programs), maxRequestTags)], TokenDeltas: a.Outline.TokenDeltas})
	return tags.literal()
}

// Accept commits each action unless its idempotency key is taken.
func (s *Store) Accept(ctx context.Context, actions []NewAction) ([]Accepted, error) {
	if err := s.makePartitionsAhead(ctx); err != nil {
		return nil, err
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
		column(actions, func(a NewAction) []byte { return packEffects(&a.Outline) }),
		column(actions, func(a NewAction) []byte { return refusalJSON(a.ID, a.Refusal) }),
		column(actions, func(a NewAction) time.Duration { return a.ValidFor }),
		column(actions, func(a NewAction) time.Duration { return a.Lease }),
		column(actions, func(a NewAction) string { return a.Queue }),
		column(actions, func(a NewAction) []byte { return a.KeyHash }),
		column(actions, NewAction.tags),
		column(actions, func(a NewAction) string { return a.TokenName }),
		column(actions, func(a NewAction) bool { return a.DefaultDeadline }))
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
		SELECT action_id, coalesce((SELECT status = 'rejected' FROM history WHERE id = k.action_id AND created_at = k.created_at), false), request_hash
		FROM idempotency_keys k WHERE sandbox_id = $1 AND agent_id = $2 AND key = $3`,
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
