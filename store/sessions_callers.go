package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// Credential is an agent key or an owner's token, with the sandbox that its request names, if any.
type Credential struct {
	TokenHash [32]byte
	Sandbox   Ref
}

// Caller is who holds a credential, and how they stand with the sandbox that it names.
type Caller struct {
	Owner     string
	Principal Principal
	// AgentID is zero for the owner. Use it to look things up, and Principal to decide what the caller may do.
	AgentID uuid.UUID
	// SessionEnd is nil for an agent, and for a token that does not expire.
	SessionEnd *time.Time
	// Token is set when someone acts for the owner within a role. Principal is then the owner: check the role first.
	Token *sandbox.OwnerToken
	// Sandbox has a zero ID unless it is the owner's and, for an agent, is or was granted. For a token it has the token's labels.
	Sandbox Sandbox
	// Granted is true while an agent's grant, of Actions, is neither revoked nor expired.
	Granted bool
	Actions []string
}

// Callers identifies many credentials in one query. One that nobody holds gives nil.
func (s *Store) Callers(ctx context.Context, credentials []Credential) ([]*Caller, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT q.n, who.owner_address, who.agent_id, who.expires_at, who.token, coalesce(s.granted, false), s.actions,
		       s.id, coalesce(s.name, ''), coalesce(s.wallet_address, ''), coalesce(s.paused, false), coalesce(s.paused_reason, ''),
		       s.labels, coalesce(s.rules_revision, 0), coalesce(s.created_at, 'epoch'), s.archived_at IS NOT NULL,
		       coalesce(s.exits_only, false), coalesce(s.loss_stop, '')
		FROM unnest($1::bytea[], $2::uuid[], $3::text[]) WITH ORDINALITY q (hash, id, name, n)
		JOIN LATERAL (
			SELECT owner_address, id AS agent_id, NULL::timestamptz AS expires_at, NULL::json AS token, '{}'::text[] AS labels
			FROM agents WHERE key_hash = q.hash
			UNION ALL
			SELECT owner_address, NULL, expires_at, NULL, '{}' FROM owner_sessions WHERE token_hash = q.hash AND expires_at > now()
			UNION ALL
			SELECT owner_address, NULL, expires_at,
			       json_build_object('id', id, 'name', name, 'role', role, 'labels', labels, 'createdAt', created_at, 'expiresAt', expires_at), labels
			FROM owner_tokens WHERE token_hash = q.hash AND revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now())
			LIMIT 1) who ON true
		LEFT JOIN LATERAL (
			SELECT named.*, g.actions, g.agent_id IS NOT NULL AND `+grantStands+` AS granted
			FROM (SELECT * FROM sandboxes WHERE id = q.id
			      UNION ALL
			      SELECT * FROM sandboxes WHERE owner_address = who.owner_address AND name = q.name
			      LIMIT 1) named
			LEFT JOIN LATERAL (SELECT * FROM grants WHERE agent_id = who.agent_id AND sandbox_id = named.id LIMIT 1) g ON true
			WHERE named.owner_address = who.owner_address AND named.labels @> who.labels AND (who.agent_id IS NULL OR g.agent_id IS NOT NULL)
			LIMIT 1) s ON true`,
		column(credentials, func(c Credential) []byte { return c.TokenHash[:] }),
		column(credentials, func(c Credential) [16]byte { return c.Sandbox.ID }),
		column(credentials, func(c Credential) string { return c.Sandbox.Name }))
	callers := make([]*Caller, len(credentials))
	_, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (int, error) {
		var (
			position  int
			c         Caller
			agentID   uuid.NullUUID
			sandboxID *[16]byte
			box       = &c.Sandbox
		)
		if err := row.Scan(&position, &c.Owner, &agentID, &c.SessionEnd, &c.Token, &c.Granted, &c.Actions,
			&sandboxID, &box.Name, &box.Wallet, &box.Paused, &box.PausedReason, &box.Labels, &box.RulesRevision, &box.CreatedAt, &box.Archived,
			&box.ExitsOnly, &box.LossStop); err != nil {
			return 0, err
		}
		c.Principal, c.AgentID = principalOf(agentID), agentID.UUID
		if sandboxID != nil {
			box.ID, box.Owner = *sandboxID, c.Owner
		}
		callers[position-1] = &c
		return position, nil
	})
	if err != nil {
		return nil, fmt.Errorf("identify callers: %w", err)
	}
	return callers, nil
}
