package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/acting"
)

// stateChange is a state to put sandboxes in. Each differs in its reason too, by which streams notice a change.
type stateChange struct {
	paused, exitsOnly bool
	reason            string
	// from is a condition on the sandboxes that may change.
	from string
}

// SetPaused pauses fully, or resumes, an owner's sandboxes in one commit, and returns those whose state changed.
// It waits for each one's signing lock, so nothing is signed for a sandbox after its pause returns.
// For the holder of a token it resumes none that a loss limit has stopped.
func (s *Store) SetPaused(ctx context.Context, owner string, ids []uuid.UUID, paused bool) ([]uuid.UUID, error) {
	change := stateChange{from: `paused`}
	switch {
	case paused:
		change = stateChange{paused: true, reason: "Paused by " + pauser(ctx) + ".", from: `NOT paused OR exits_only`}
	case acting.Name(ctx) != "":
		change.from = `paused AND loss_stop = ''`
	}
	return s.changeState(ctx, owner, ids, change)
}

// SetExitsOnly is a pause under which agents may still sell and withdraw. From a full pause that is a resume, so
// without mayResume a sandbox in one stays as it is.
func (s *Store) SetExitsOnly(ctx context.Context, owner string, ids []uuid.UUID, mayResume bool) ([]uuid.UUID, error) {
	change := stateChange{paused: true, exitsOnly: true, reason: "Kept to exits only by " + pauser(ctx) + ".", from: `NOT paused`}
	if mayResume {
		change.from = `NOT exits_only`
	}
	return s.changeState(ctx, owner, ids, change)
}

func pauser(ctx context.Context) string { return cmp.Or(acting.Name(ctx), "the owner") }

func (s *Store) changeState(ctx context.Context, owner string, ids []uuid.UUID, to stateChange) (changed []uuid.UUID, err error) {
	batch := &pgx.Batch{}
	batch.Queue(lockSandboxesSQL, ids)
	batch.Queue(`
		WITH was AS (
			SELECT id, NOT $3 OR paused AND $4 AS resumes, NOT $3 AND loss_stop <> '' AS lifts FROM sandboxes
			WHERE id = ANY($2) AND owner_address = $1 AND archived_at IS NULL AND (`+to.from+`)
		), changed AS (
			UPDATE sandboxes SET paused = $3, exits_only = $4, loss_stop = CASE WHEN $3 THEN loss_stop ELSE '' END,
				paused_reason = CASE WHEN $3 THEN rtrim($5 || ' ' || loss_stop) ELSE '' END
			WHERE id = ANY(ARRAY(SELECT id FROM was)))
		INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail)
		SELECT $1, id, $6, CASE WHEN resumes THEN 'sandbox.resume' ELSE 'sandbox.pause' END,
			CASE WHEN $4 THEN 'exits only' WHEN lifts THEN 'lifts a loss stop' ELSE '' END
		FROM was RETURNING sandbox_id`, owner, ids, to.paused, to.exitsOnly, to.reason, acting.Actor(ctx, owner)).
		Query(func(rows pgx.Rows) (err error) {
			changed, err = pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
			return err
		})
	if err := s.commitBatch(ctx, batch); err != nil {
		return nil, fmt.Errorf("change sandboxes' state: %w", err)
	}
	return changed, nil
}
