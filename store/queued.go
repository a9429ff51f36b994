package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// Job is a queued action and its terms, read without a lock.
type Job struct {
	ID uuid.UUID
	// Principal is who asked for it.
	Principal Principal
	Access
	Terms
	Request json.RawMessage
	Attempt int
	// Age and TimeLeft, until the deadline, are by the database's clock.
	Age      time.Duration
	TimeLeft time.Duration
}

// Jobs reads each action, or gives nil for one that is not queued.
func (s *Store) Jobs(ctx context.Context, ids []uuid.UUID) ([]*Job, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT position, access.id, access.sandbox_id, access.agent_id,
			access.request, access.attempt, now() - access.created_at, access.deadline - now(),`+termsColumns+`
		FROM unnest($1::uuid[]) WITH ORDINALITY wanted (id, position)
		CROSS JOIN LATERAL (SELECT * FROM actions WHERE id = wanted.id OFFSET 0) access`+termsJoins+`
		WHERE access.status = 'queued'`, ids)
	defer rows.Close()
	jobs := make([]*Job, len(ids))
	for rows.Next() {
		var (
			position int
			agentID  uuid.NullUUID
		)
		job := &Job{}
		targets := []any{&position, &job.ID, &job.SandboxID, &agentID, (*[]byte)(&job.Request), &job.Attempt, &job.Age, &job.TimeLeft}
		if err := rows.Scan(append(targets, job.targets()...)...); err != nil {
			return nil, fmt.Errorf("read queued actions: %w", err)
		}
		job.Principal, job.AgentID = principalOf(agentID), agentID.UUID
		jobs[position-1] = job
	}
	if err := rows.Err(); err != nil {
		return nil, fmt.Errorf("read queued actions: %w", err)
	}
	return jobs, nil
}

// Rejection refuses a queued action.
type Rejection struct {
	ID        uuid.UUID
	Refusal   *sandbox.Refusal
	StartedAt time.Time
	// Pipeline is empty if the action never reached the guard.
	Pipeline string
}

const lockActionsSQL = `SELECT FROM actions WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE`

// Reject records each refusal, and reports for each whether its action was still queued.
func (s *Store) Reject(ctx context.Context, rejections []Rejection) ([]bool, error) {
	ids := column(rejections, func(r Rejection) uuid.UUID { return r.ID })
	rejected := make([]bool, len(rejections))
	batch := &pgx.Batch{}
	batch.Queue(lockActionsSQL, ids)
	batch.Queue(`
		WITH refused AS (
			DELETE FROM actions a
			USING unnest($1::uuid[], $2::json[], $3::timestamptz[], $4::text[], $5::text[]) WITH ORDINALITY
				r (action_id, refusal, refused_started_at, refused_pipeline, refusal_tags, position)
			WHERE a.id = r.action_id AND a.id = ANY($1) AND a.status = 'queued'
			RETURNING a.*, r.*
		), rejected AS (`+rejectSQL+`)
		SELECT position FROM refused`, ids,
		column(rejections, func(r Rejection) []byte { return refusalJSON(r.ID, r.Refusal) }),
		column(rejections, func(r Rejection) time.Time { return r.StartedAt }),
		column(rejections, func(r Rejection) string { return r.Pipeline }),
		column(rejections, func(r Rejection) string { return refusalTags(r.Refusal) }),
	).Query(func(rows pgx.Rows) error {
		var position int
		_, err := pgx.ForEachRow(rows, []any{&position}, func() error { rejected[position-1] = true; return nil })
		return err
	})
	if err := s.commitBatch(ctx, batch); err != nil {
		return nil, fmt.Errorf("reject actions: %w", err)
	}
	return rejected, nil
}

// Postponement gives a queued action back to the sweeper.
type Postponement struct {
	ID    uuid.UUID
	Delay time.Duration
	// Queue is shown to the route of [Store.ClaimDueInto]. It should name no real queue, whose wait would delay the claim.
	Queue string
}

// Postpone sets when each action is tried next: after its delay, or at its deadline if that is sooner.
func (s *Store) Postpone(ctx context.Context, postponements []Postponement) error {
	ids := column(postponements, func(p Postponement) uuid.UUID { return p.ID })
	batch := &pgx.Batch{}
	batch.Queue(lockActionsSQL, ids)
	batch.Queue(`
		UPDATE actions a SET next_attempt_at = least(now() + p.delay, a.deadline), queue = nullif(p.queue, '')
		FROM unnest($1::uuid[], $2::interval[], $3::text[]) p (id, delay, queue)
		WHERE a.id = p.id AND a.id = ANY($1) AND a.status = 'queued'`,
		ids, column(postponements, func(p Postponement) time.Duration { return p.Delay }),
		column(postponements, func(p Postponement) string { return p.Queue }))
	if err := s.commitBatch(ctx, batch); err != nil {
		return fmt.Errorf("postpone actions: %w", err)
	}
	return nil
}
