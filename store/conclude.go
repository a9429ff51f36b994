package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
	"paddock/store/internal/pack"
)

// Finalize ends flights whose landing is final. It passes over any that another indexer has moved on since it was read.
// One that was never read is charged its whole reservation, and its record is left for backfill.
func (s *Store) Finalize(ctx context.Context, flights []Flight) ([]Flight, error) {
	return s.conclude(ctx, "finalize", flights, func(writes *pgx.Batch, changes *usageChanges, flights []Flight, locked map[uuid.UUID]*lockedFlight) {
		for _, flight := range flights {
			if row := locked[flight.ID]; !row.settled {
				changes.enter(flight.SandboxID, &settlement{BucketEnd: changes.bucketEnd, Charges: row.reserved}, 1)
			}
		}
		writes.Queue(`
			WITH ended AS (DELETE FROM in_flight WHERE action_id = ANY($1) RETURNING sandbox_id, landed_slot)
			INSERT INTO sandbox_activity AS old (sandbox_id, finalized_slot)
			SELECT sandbox_id, max(landed_slot) FROM ended GROUP BY sandbox_id
			ON CONFLICT (sandbox_id) DO UPDATE SET finalized_slot = greatest(old.finalized_slot, excluded.finalized_slot)`, flightIDs(flights))
	})
}

// Expire ends flights that are proven unable to land, and frees their reservations.
// It passes over any that has been seen on chain since it was read.
func (s *Store) Expire(ctx context.Context, flights []Flight) ([]Flight, error) {
	return s.conclude(ctx, "expire", flights, func(writes *pgx.Batch, _ *usageChanges, flights []Flight, _ map[uuid.UUID]*lockedFlight) {
		writes.Queue(`
			WITH ended AS (DELETE FROM in_flight WHERE action_id = ANY($1) AND landed_slot IS NULL RETURNING action_id),
			expired AS (DELETE FROM actions WHERE id = ANY(ARRAY(SELECT action_id FROM ended)) RETURNING *)
			INSERT INTO history (`+carriedColumns+`, effects, tags, status, error)
			SELECT `+carriedColumns+`, effects, tags, 'expired', 'The transaction was not included before its blockhash ran out. Nothing was spent.'
			FROM expired`, flightIDs(flights))
	})
}

// Unland takes back landings whose fork was dropped. Each action is sent again, under its reservation.
func (s *Store) Unland(ctx context.Context, flights []Flight) ([]Flight, error) {
	outlines, err := s.outlinesOf(ctx, flightIDs(flights))
	if err != nil {
		return nil, fmt.Errorf("take back actions in flight: %w", err)
	}
	return s.conclude(ctx, "take back", flights, func(writes *pgx.Batch, changes *usageChanges, flights []Flight, locked map[uuid.UUID]*lockedFlight) {
		for _, flight := range flights {
			if row := locked[flight.ID]; row.settled {
				changes.enter(flight.SandboxID, row.settlement, -1)
			}
		}
		ids := flightIDs(flights)
		writes.Queue(`
			UPDATE in_flight SET landed_slot = NULL, landed_at = NULL, released_slot = DEFAULT, settlement = NULL, resend_at = now(), check_at = now()
			WHERE action_id = ANY($1)`, ids)
		writes.Queue(`
			WITH reopened AS (DELETE FROM history WHERE id = ANY($1) RETURNING *)
			INSERT INTO actions (`+carriedColumns+`, status, effects, tags)
			SELECT `+carriedColumns+`, 'sent', outline.packed, outline.tags::bigint[]
			FROM reopened JOIN unnest($1::uuid[], $2::bytea[], $3::text[]) outline (id, packed, tags) USING (id)`, ids,
			column(ids, func(id uuid.UUID) []byte { return outlines[id].packed }),
			column(ids, func(id uuid.UUID) string { return outlines[id].tags.literal() }))
	})
}

// outline is what a record keeps when its landing is taken back: the calls, which are in the signed bytes, but not what they did.
type outline struct {
	packed []byte
	tags   tagSet
}

func (s *Store) outlinesOf(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]outline, error) {
	outlines := make(map[uuid.UUID]outline, len(ids))
	if len(ids) == 0 {
		return outlines, nil
	}
	var (
		id              uuid.UUID
		agentID         uuid.NullUUID
		request, packed []byte
	)
	rows, _ := s.pool.Query(ctx, `SELECT id, agent_id, request, effects FROM records WHERE id = ANY($1)`, ids)
	_, err := pgx.ForEachRow(rows, []any{&id, &agentID, &request, &packed}, func() error {
		// Effects that no longer read must not keep a landing that is gone.
		var effects sandbox.Effects
		text, _ := pack.Unpack(packed)
		_ = readStored(text, &effects)
		calls := &sandbox.Effects{Programs: effects.Programs, Instructions: effects.Instructions}
		kept := outline{packed: packEffects(calls)}
		kept.tags.addRequest(agentID.UUID, request)
		kept.tags.addEffects(calls)
		outlines[id] = kept
		return nil
	})
	return outlines, err
}

// conclude applies a change to those flights that nobody else has moved since they were read, and returns them.
// It passes over those of a sandbox that someone else keeps locked.
func (s *Store) conclude(ctx context.Context, verb string, flights []Flight, change func(*pgx.Batch, *usageChanges, []Flight, map[uuid.UUID]*lockedFlight)) ([]Flight, error) {
	if len(flights) == 0 {
		return nil, nil
	}
	var unmoved []Flight
	keys := column(flights, func(f Flight) flightKey { return flightKey{f.ID, f.SandboxID} })
	err := s.inFlightsTx(ctx, keys, func(reads *pgx.Batch, locked map[uuid.UUID]*lockedFlight, _ map[uuid.UUID]bool) writeStep {
		changes := queueSettlementReads(reads, nil)
		return func(writes *pgx.Batch) {
			for _, flight := range flights {
				if row := locked[flight.ID]; row != nil && row.landedSlot == flight.LandedSlot && row.settled == flight.Settled {
					unmoved = append(unmoved, flight)
				}
			}
			change(writes, changes, unmoved, locked)
			changes.queue(writes)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("%s actions in flight: %w", verb, err)
	}
	return unmoved, nil
}

func flightIDs(flights []Flight) []uuid.UUID {
	return column(flights, func(f Flight) uuid.UUID { return f.ID })
}
