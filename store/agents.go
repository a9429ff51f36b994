package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"paddock/internal/base/acting"
	"paddock/sandbox"
)

const uniqueViolation = "23505"

const agentColumns = `id, name, created_at, archived_at IS NOT NULL`

func scanAgent(row pgx.CollectableRow) (sandbox.Agent, error) {
	var agent sandbox.Agent
	err := row.Scan(&agent.ID, &agent.Name, &agent.CreatedAt, &agent.Archived)
	inUTC(&agent.CreatedAt)
	return agent, err
}

// CreateAgent creates an agent, or gives ErrExists. The same name with the same key again returns the same agent.
func (s *Store) CreateAgent(ctx context.Context, owner, name string, keyHash [32]byte) (sandbox.Agent, error) {
	var agents []sandbox.Agent
	batch := &pgx.Batch{}
	batch.Queue(`
		WITH created AS (
			INSERT INTO agents (id, owner_address, name, key_hash, kept_to) VALUES (gen_random_uuid(), $1, $2, $3, $5) ON CONFLICT DO NOTHING RETURNING id)
		INSERT INTO owner_log (owner_address, agent_id, actor, operation) SELECT $1, id, $4, 'agent.create' FROM created`,
		owner, name, keyHash[:], acting.Actor(ctx, owner), acting.Labels(ctx))
	batch.Queue(`SELECT `+agentColumns+` FROM agents WHERE owner_address = $1 AND name = $2 AND key_hash = $3`, owner, name, keyHash[:]).
		Query(func(rows pgx.Rows) (err error) {
			agents, err = pgx.CollectRows(rows, scanAgent)
			return err
		})
	if err := s.commitBatch(ctx, batch); err != nil {
		return sandbox.Agent{}, fmt.Errorf("create an agent: %w", err)
	}
	if len(agents) == 0 {
		return sandbox.Agent{}, ErrExists
	}
	return agents[0], nil
}

// FindAgent returns one of an owner's agents, or ErrNotFound.
func (s *Store) FindAgent(ctx context.Context, owner string, ref Ref) (sandbox.Agent, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT `+agentColumns+` FROM agents WHERE owner_address = $1 AND name = $3
		UNION ALL
		SELECT `+agentColumns+` FROM (SELECT * FROM agents WHERE id = $2 LIMIT 1) a WHERE owner_address = $1`, owner, ref.ID, ref.Name)
	agent, err := pgx.CollectOneRow(rows, scanAgent)
	if errors.Is(err, pgx.ErrNoRows) {
		return agent, ErrNotFound
	}
	if err != nil {
		return agent, fmt.Errorf("find an agent: %w", err)
	}
	return agent, nil
}

// ListAgents returns up to limit of an owner's agents, in order of name. Archived ones are left out.
// For a token with labels it leaves out the agents that were only ever granted other sandboxes.
func (s *Store) ListAgents(ctx context.Context, owner, afterName string, limit int) ([]sandbox.Agent, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT `+agentColumns+` FROM agents a WHERE owner_address = $1 AND name > $2 AND archived_at IS NULL
		  AND (cardinality($4::text[]) = 0 OR coalesce(
		       (SELECT bool_or(s.labels @> $4) FROM grants g JOIN sandboxes s ON s.id = g.sandbox_id WHERE g.agent_id = a.id), true))
		ORDER BY name LIMIT $3`, owner, afterName, limit, acting.Labels(ctx))
	agents, err := pgx.CollectRows(rows, scanAgent)
	if err != nil {
		return nil, fmt.Errorf("list agents: %w", err)
	}
	return agents, nil
}

// Dropped is a queued action that a key rotation rejected.
type Dropped struct {
	SandboxID, ActionID uuid.UUID
}

// RotateKey replaces an agent's key and, under the signing lock of each of its sandboxes, rejects with the given refusal
// what was queued under the old one. A key that another agent holds gives ErrExists; the key in use changes nothing.
func (s *Store) RotateKey(ctx context.Context, agentID uuid.UUID, keyHash [32]byte, refusal *sandbox.Refusal) ([]Dropped, error) {
	var dropped []Dropped
	batch := &pgx.Batch{}
	batch.Queue(`SELECT FROM sandboxes WHERE id = ANY(ARRAY(SELECT sandbox_id FROM grants WHERE agent_id = $1)) ORDER BY id FOR NO KEY UPDATE`, agentID)
	batch.Queue(`
		SELECT FROM actions WHERE owner_address = (SELECT owner_address FROM agents WHERE id = $1) AND status = 'queued' AND agent_id = $1
		ORDER BY id FOR NO KEY UPDATE`, agentID)
	batch.Queue(`
		WITH rotated AS (
			UPDATE agents SET key_hash = $2, kept_to = '{}' WHERE id = $1 AND key_hash <> $2 AND archived_at IS NULL RETURNING owner_address
		), logged AS (
			INSERT INTO owner_log (owner_address, agent_id, actor, operation)
			SELECT owner_address, $1, `+actorSQL("$4")+`, 'agent.rotate' FROM rotated
		), refused AS (`+deleteQueuedSQL(`owner_address = (SELECT owner_address FROM rotated) AND agent_id = $1`, "$3")+`)`+rejectSQL+`
		RETURNING sandbox_id, id`, agentID, keyHash[:], refusal, acting.Name(ctx)).
		Query(func(rows pgx.Rows) (err error) {
			dropped, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Dropped])
			return err
		})
	err := s.commitBatch(ctx, batch)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == uniqueViolation {
		return nil, ErrExists
	}
	if err != nil {
		return nil, fmt.Errorf("rotate an agent's key: %w", err)
	}
	return dropped, nil
}
