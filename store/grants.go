package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/acting"
	"paddock/sandbox"
)

// grantStands is the condition that the grant g is in force.
const grantStands = `g.revoked_at IS NULL AND (g.expires_at IS NULL OR g.expires_at > now())`

// SetGrant gives an agent these terms on a sandbox in place of any that it had, under the signing lock.
// It returns when the terms were granted.
func (s *Store) SetGrant(ctx context.Context, sandboxID, agentID uuid.UUID, terms sandbox.GrantTerms) (time.Time, error) {
	detail := "read only"
	if len(terms.Actions) > 0 {
		detail = strings.Join(terms.Actions, ", ")
	}
	if terms.ExpiresAt != nil {
		detail += " until " + terms.ExpiresAt.UTC().Format(time.RFC3339)
	}
	var grantedAt time.Time
	batch := &pgx.Batch{}
	batch.Queue(lockSandboxesSQL, []uuid.UUID{sandboxID})
	batch.Queue(`
		WITH granted AS (
			INSERT INTO grants AS g (sandbox_id, agent_id, actions, expires_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (agent_id, sandbox_id) DO UPDATE SET actions = $3, expires_at = $4, granted_at = now(), revoked_at = NULL
			WHERE (g.actions, g.expires_at) IS DISTINCT FROM ($3, $4) OR g.revoked_at IS NOT NULL
			RETURNING sandbox_id)
		INSERT INTO owner_log (owner_address, sandbox_id, agent_id, actor, operation, detail)
		SELECT owner_address, id, $2, `+actorSQL("$6")+`, 'grant.set', $5 FROM sandboxes WHERE id = (SELECT sandbox_id FROM granted)`,
		sandboxID, agentID, neverNil(terms.Actions), terms.ExpiresAt, detail, acting.Name(ctx))
	batch.Queue(`SELECT granted_at FROM grants WHERE sandbox_id = $1 AND agent_id = $2`, sandboxID, agentID).
		QueryRow(func(row pgx.Row) error { return row.Scan(&grantedAt) })
	if err := s.commitBatch(ctx, batch); err != nil {
		return grantedAt, fmt.Errorf("store a grant: %w", err)
	}
	return grantedAt.UTC(), nil
}

// RevokeGrant ends an agent's grant, if it has one, under the signing lock.
func (s *Store) RevokeGrant(ctx context.Context, sandboxID, agentID uuid.UUID) error {
	batch := &pgx.Batch{}
	batch.Queue(lockSandboxesSQL, []uuid.UUID{sandboxID})
	batch.Queue(`
		WITH revoked AS (
			UPDATE grants SET revoked_at = now() WHERE sandbox_id = $1 AND agent_id = $2 AND revoked_at IS NULL RETURNING sandbox_id)
		INSERT INTO owner_log (owner_address, sandbox_id, agent_id, actor, operation)
		SELECT owner_address, id, $2, `+actorSQL("$3")+`, 'grant.revoke' FROM sandboxes WHERE id = (SELECT sandbox_id FROM revoked)`,
		sandboxID, agentID, acting.Name(ctx))
	if err := s.commitBatch(ctx, batch); err != nil {
		return fmt.Errorf("revoke a grant: %w", err)
	}
	return nil
}

// GrantQuery asks for a page of an owner's grants that are not revoked, in order of sandbox name and then agent name.
// A zero id matches everything.
type GrantQuery struct {
	Owner                    string
	SandboxID, AgentID       uuid.UUID
	AfterSandbox, AfterAgent string
	Limit                    int
}

// ListGrants returns up to Limit grants, expired ones included. It keeps to the labels of the token in use.
func (s *Store) ListGrants(ctx context.Context, query GrantQuery) ([]sandbox.Grant, error) {
	filters := ""
	if query.SandboxID != uuid.Nil {
		filters += ` AND s.id = @sandbox`
	}
	if query.AgentID != uuid.Nil {
		filters += ` AND g.agent_id = @agent`
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT s.id, s.name, a.id, a.name, g.actions, g.expires_at, g.granted_at
		FROM sandboxes s JOIN grants g ON g.sandbox_id = s.id JOIN agents a ON a.id = g.agent_id
		WHERE s.owner_address = @owner AND s.labels @> @labels AND g.revoked_at IS NULL`+filters+`
		  AND s.name >= @after_sandbox AND (s.name > @after_sandbox OR a.name > @after_agent)
		ORDER BY s.name, a.name LIMIT @rows`, pgx.NamedArgs{
		"owner": query.Owner, "sandbox": query.SandboxID, "agent": query.AgentID, "labels": acting.Labels(ctx),
		"after_sandbox": query.AfterSandbox, "after_agent": query.AfterAgent, "rows": query.Limit,
	})
	grants, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (sandbox.Grant, error) {
		var g sandbox.Grant
		err := row.Scan(&g.SandboxID, &g.SandboxName, &g.AgentID, &g.AgentName, &g.Actions, &g.ExpiresAt, &g.CreatedAt)
		inUTC(g.ExpiresAt, &g.CreatedAt)
		return g, err
	})
	if err != nil {
		return nil, fmt.Errorf("list grants: %w", err)
	}
	return grants, nil
}
