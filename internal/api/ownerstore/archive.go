package ownerstore

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/acting"
	"paddock/sandbox"
	"paddock/store"
)

// ArchiveSandbox pauses a sandbox for good and revokes its grants. The caller saw it empty on a chain that showed its
// landings up to seenSlot. If it has landed anything since, or has an action under way, the error is ErrBusy.
func (s *Store) ArchiveSandbox(ctx context.Context, box store.Sandbox, seenSlot uint64, detail string) error {
	actor := acting.Actor(ctx, box.Owner)
	err := pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockSandboxesSQL, []uuid.UUID{box.ID}); err != nil {
			return err
		}
		var busy bool
		err := tx.QueryRow(ctx, `
			SELECT EXISTS (SELECT FROM actions WHERE sandbox_id = $1)
			    OR EXISTS (SELECT FROM sandbox_activity WHERE sandbox_id = $1 AND last_landed_slot > $2)`, box.ID, seenSlot).Scan(&busy)
		if err != nil {
			return err
		}
		if busy {
			return ErrBusy
		}
		// Its addresses are scanned once more, so that its history is whole, and are then left alone.
		_, err = tx.Exec(ctx, `
			WITH archived AS (
				UPDATE sandboxes SET archived_at = now(), paused = true, exits_only = false, paused_reason = 'Archived.' WHERE id = $1 AND archived_at IS NULL RETURNING id
			), scanned AS (
				UPDATE watched_addresses SET changed = true, scan_at = now() WHERE sandbox_id = (SELECT id FROM archived)
			), revoked AS (
				UPDATE grants SET revoked_at = now() WHERE sandbox_id = $1 AND revoked_at IS NULL RETURNING agent_id)
			INSERT INTO owner_log (owner_address, sandbox_id, agent_id, actor, operation, detail)
			SELECT $2::text, $1, agent_id, $3::text, 'grant.revoke', '' FROM revoked
			UNION ALL SELECT $2, id, NULL, $3, 'sandbox.archive', $4::text FROM archived`, box.ID, box.Owner, actor, detail)
		return err
	})
	if err != nil {
		return fmt.Errorf("archive a sandbox: %w", err)
	}
	return nil
}

// ScanOnce has the indexer look for the deposits of an archived sandbox one more time.
func (s *Store) ScanOnce(ctx context.Context, sandboxID uuid.UUID) error {
	if _, err := s.db.Exec(ctx, `UPDATE watched_addresses SET changed = true, scan_at = now() WHERE sandbox_id = $1`, sandboxID); err != nil {
		return fmt.Errorf("ask for a scan: %w", err)
	}
	return nil
}

// UnarchiveSandbox brings a sandbox back as paused, with no grants, and has its deposits caught up on.
func (s *Store) UnarchiveSandbox(ctx context.Context, box store.Sandbox) error {
	_, err := s.db.Exec(ctx, `
		WITH back AS (
			UPDATE sandboxes SET archived_at = NULL, paused_reason = 'Brought back from the archive.' WHERE id = $1 AND archived_at IS NOT NULL RETURNING id
		), watched AS (
			UPDATE watched_addresses SET changed = true, scan_at = now() WHERE sandbox_id = (SELECT id FROM back))
		INSERT INTO owner_log (owner_address, sandbox_id, actor, operation) SELECT $2, id, $3, 'sandbox.unarchive' FROM back`,
		box.ID, box.Owner, acting.Actor(ctx, box.Owner))
	if err != nil {
		return fmt.Errorf("bring a sandbox back: %w", err)
	}
	return nil
}

// ArchiveAgent gives an agent a key that nobody holds, and revokes its grants. It returns their sandboxes.
func (s *Store) ArchiveAgent(ctx context.Context, owner string, agentID uuid.UUID) (sandboxes []uuid.UUID, err error) {
	actor := acting.Actor(ctx, owner)
	// This commits first. No grant can follow it, so the locks below are those of all its sandboxes.
	_, err = s.db.Exec(ctx, `
		WITH archived AS (
			UPDATE agents SET archived_at = now(), key_hash = sha256(uuid_send(gen_random_uuid())) WHERE id = $1 AND archived_at IS NULL RETURNING id)
		INSERT INTO owner_log (owner_address, agent_id, actor, operation) SELECT $2, id, $3, 'agent.archive' FROM archived`, agentID, owner, actor)
	if err != nil {
		return nil, fmt.Errorf("archive an agent: %w", err)
	}
	batch := &pgx.Batch{}
	batch.Queue(`SELECT FROM sandboxes WHERE id = ANY(ARRAY(SELECT sandbox_id FROM grants WHERE agent_id = $1)) ORDER BY id FOR NO KEY UPDATE`, agentID)
	batch.Queue(`
		WITH revoked AS (UPDATE grants SET revoked_at = now() WHERE agent_id = $1 AND revoked_at IS NULL RETURNING sandbox_id)
		INSERT INTO owner_log (owner_address, sandbox_id, agent_id, actor, operation) SELECT $2, sandbox_id, $1, $3, 'grant.revoke' FROM revoked
		RETURNING sandbox_id`, agentID, owner, actor).
		Query(func(rows pgx.Rows) (err error) {
			sandboxes, err = pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
			return err
		})
	if err := s.db.SendBatch(ctx, batch).Close(); err != nil {
		return nil, fmt.Errorf("revoke an archived agent's grants: %w", err)
	}
	return sandboxes, nil
}

// UnarchiveAgent brings an agent back with no grants. It has no key until one is rotated in.
func (s *Store) UnarchiveAgent(ctx context.Context, owner string, agentID uuid.UUID) error {
	_, err := s.db.Exec(ctx, `
		WITH back AS (UPDATE agents SET archived_at = NULL WHERE id = $1 AND archived_at IS NOT NULL RETURNING id)
		INSERT INTO owner_log (owner_address, agent_id, actor, operation) SELECT $2, id, $3, 'agent.unarchive' FROM back`,
		agentID, owner, acting.Actor(ctx, owner))
	if err != nil {
		return fmt.Errorf("bring an agent back: %w", err)
	}
	return nil
}

// ArchivedAgents is [store.Store.ListAgents] for those that are archived.
func (s *Store) ArchivedAgents(ctx context.Context, owner, afterName string, limit int) ([]sandbox.Agent, error) {
	rows, _ := s.db.Query(ctx, `
		SELECT id::text, name, created_at FROM agents a WHERE owner_address = $1 AND name > $2 AND archived_at IS NOT NULL
		  AND (cardinality($4::text[]) = 0 OR EXISTS (SELECT FROM grants g JOIN sandboxes s ON s.id = g.sandbox_id WHERE g.agent_id = a.id AND s.labels @> $4))
		ORDER BY name LIMIT $3`, owner, afterName, limit, acting.Labels(ctx))
	agents, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (sandbox.Agent, error) {
		agent := sandbox.Agent{Archived: true}
		err := row.Scan(&agent.ID, &agent.Name, &agent.CreatedAt)
		agent.CreatedAt = agent.CreatedAt.UTC()
		return agent, err
	})
	if err != nil {
		return nil, fmt.Errorf("list archived agents: %w", err)
	}
	return agents, nil
}
