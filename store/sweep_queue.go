package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// Claim is one more attempt at a queued action.
type Claim struct {
	ID        uuid.UUID
	SandboxID uuid.UUID
	Attempt   int
	Queue     string
}

// AnyDue reports whether some queued action's time for another attempt has come.
func (s *Store) AnyDue(ctx context.Context) (bool, error) {
	var due bool
	if err := s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM actions WHERE next_attempt_at <= now())`).Scan(&due); err != nil {
		return false, fmt.Errorf("look for due actions: %w", err)
	}
	return due, nil
}

// ClaimDue leases up to limit due actions for a new attempt, in the queue that route picks.
// waits gives the age of each queue's oldest task: a task younger than that is still waiting, and is not lost.
func (s *Store) ClaimDue(ctx context.Context, limit int, lease time.Duration, waits map[string]time.Duration, route func(sandboxID uuid.UUID) string) ([]Claim, error) {
	return s.ClaimDueInto(ctx, limit, lease, waits, func(last Claim) string { return route(last.SandboxID) })
}

// ClaimDueInto is [Store.ClaimDue] with a route that is shown the Queue which the action had last.
func (s *Store) ClaimDueInto(ctx context.Context, limit int, lease time.Duration, waits map[string]time.Duration, route func(last Claim) string) ([]Claim, error) {
	var (
		queues []string
		ages   []time.Duration
		claims []Claim
	)
	for queue, age := range waits {
		queues, ages = append(queues, queue), append(ages, age)
	}
	err := s.inTx(ctx, func(tx pgx.Tx) (err error) {
		rows, _ := tx.Query(ctx, `
			SELECT id, sandbox_id, attempt + 1, coalesce(queue, '') FROM actions
			WHERE next_attempt_at <= now()
				AND next_attempt_at <= now() - coalesce(($3::interval[])[array_position($2::text[], queue)], '0')
			ORDER BY next_attempt_at LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED`, limit, queues, ages)
		claims, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (c Claim, err error) {
			err = row.Scan(&c.ID, &c.SandboxID, &c.Attempt, &c.Queue)
			c.Queue = route(c)
			return c, err
		})
		if err != nil || len(claims) == 0 {
			return err
		}
		_, err = tx.Exec(ctx, `
			UPDATE actions a SET attempt = a.attempt + 1, next_attempt_at = now() + $3::interval, queue = c.queue
			FROM unnest($1::uuid[], $2::text[]) c (id, queue) WHERE a.id = c.id AND a.id = ANY($1)`,
			column(claims, func(c Claim) uuid.UUID { return c.ID }), column(claims, func(c Claim) string { return c.Queue }), lease)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("claim due actions: %w", err)
	}
	return claims, nil
}

// Backlog describes the queued actions.
type Backlog struct {
	Depth     int
	Oldest    time.Duration
	BySandbox map[uuid.UUID]int
	Lines     []BacklogLine
}

// BacklogLine counts the queued actions that one sandbox has in one queue.
type BacklogLine struct {
	Owner     string
	SandboxID uuid.UUID
	Queue     string
	Count     int
}

// Backlog counts the queued actions.
func (s *Store) Backlog(ctx context.Context) (Backlog, error) {
	backlog := Backlog{BySandbox: map[uuid.UUID]int{}}
	var (
		line BacklogLine
		age  time.Duration
	)
	rows, _ := s.pool.Query(ctx, `
		SELECT owner_address, sandbox_id, coalesce(queue, ''), count(*), now() - min(created_at)
		FROM (SELECT owner_address, sandbox_id, queue, created_at FROM actions WHERE next_attempt_at IS NOT NULL ORDER BY next_attempt_at OFFSET 0) queued
		GROUP BY sandbox_id, owner_address, queue`)
	_, err := pgx.ForEachRow(rows, []any{&line.Owner, &line.SandboxID, &line.Queue, &line.Count, &age}, func() error {
		backlog.BySandbox[line.SandboxID] += line.Count
		backlog.Lines = append(backlog.Lines, line)
		backlog.Depth += line.Count
		backlog.Oldest = max(backlog.Oldest, age)
		return nil
	})
	if err != nil {
		return Backlog{}, fmt.Errorf("count queued actions: %w", err)
	}
	return backlog, nil
}
