package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Signings and landings of many sandboxes share a transaction. If it waited for one sandbox that a frozen process or a
// person's session has locked, the whole fleet would wait. But it cannot skip every locked row either, since a busy
// sandbox is locked for a few milliseconds many times a second. So it waits briefly, and leaves out what stays locked.

// lockPatienceSQL gives a lock far longer than any of our own batches holds it.
const lockPatienceSQL = `SET LOCAL lock_timeout = '250ms'`

func isLockTimeout(err error) bool {
	const lockNotAvailable = "55P03"
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == lockNotAvailable
}

// heldSandboxes remembers those that stayed locked, so that later batches do not wait for them again.
// A store's copies share it.
type heldSandboxes struct{ ids sync.Map }

// inTxSkippingHeld is inPipelinedTx under the locks of the sandboxes, less those that stay locked. It tells plan which
// those are, and may call it again with more, before any write step has run.
func (s *Store) inTxSkippingHeld(ctx context.Context, ids []uuid.UUID, plan func(reads *pgx.Batch, held map[uuid.UUID]bool) writeStep) error {
	suspects := slices.DeleteFunc(slices.Clone(ids), func(id uuid.UUID) bool {
		_, wasHeld := s.held.ids.Load(id)
		return !wasHeld
	})
	held := map[uuid.UUID]bool{}
	for {
		found, err := s.findHeld(ctx, suspects)
		if err != nil {
			return err
		}
		maps.Copy(held, found)
		free := slices.DeleteFunc(slices.Clone(ids), func(id uuid.UUID) bool { return held[id] })
		locked := false
		err = s.inPipelinedTx(ctx, func(reads *pgx.Batch) writeStep {
			reads.Queue(lockPatienceSQL)
			reads.Queue(lockSandboxesSQL, free)
			reads.Queue(`SET LOCAL lock_timeout TO DEFAULT`).Exec(func(pgconn.CommandTag) error { locked = true; return nil })
			return plan(reads, held)
		})
		if locked || !isLockTimeout(err) {
			return err
		}
		suspects = free
	}
}

// findHeld gives those of the sandboxes that are locked at this moment, and remembers which they are.
func (s *Store) findHeld(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]bool, error) {
	held := map[uuid.UUID]bool{}
	if len(ids) == 0 {
		return held, nil
	}
	var id uuid.UUID
	err := s.lease(ctx, `
		SELECT id FROM sandboxes WHERE id = ANY($1)
		EXCEPT SELECT * FROM (SELECT id FROM sandboxes WHERE id = ANY($1) FOR NO KEY UPDATE SKIP LOCKED) free`, []any{ids},
		func(rows pgx.Rows) error {
			_, err := pgx.ForEachRow(rows, []any{&id}, func() error { held[id] = true; return nil })
			return err
		})
	for _, id := range ids {
		if held[id] {
			s.held.ids.Store(id, true)
		} else {
			s.held.ids.Delete(id)
		}
	}
	return held, err
}
