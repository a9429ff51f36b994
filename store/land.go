package store

import (
	"context"
	"fmt"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// Landing says that a flight's transaction is on chain.
type Landing struct {
	ID        uuid.UUID
	SandboxID uuid.UUID
	Slot      uint64
	// Error is empty unless the transaction failed.
	Error string
	// Reading is nil while the transaction cannot be read. The reservation then stays open.
	Reading *Reading
}

// Reading is what a landed transaction did.
type Reading struct {
	Effects sandbox.Effects
	// Undecoded means that only the fee of Effects is stored. The record keeps the rest as it was, for backfill to complete.
	Undecoded bool
	Raw       []byte
	// Violation pauses the sandbox.
	Violation *sandbox.Refusal
	// Bought and Disposed are by mint.
	Bought   map[string]sandbox.Amount
	Disposed map[string]sandbox.Amount
	// Kept is set for a withdrawal, which takes deposited units first: it is how many bought units of each mint can remain.
	Kept map[string]sandbox.Amount
	// Spent is the real spend, counted as if the sandbox had bought nothing before. The store takes the units that it
	// had bought off the meter of each disposed mint, since only the store knows them under the sandbox's lock.
	Spent sandbox.Charges
	// Settle is another way to give the real spend, from the acquired amounts of Mints. It is called only if Spent is
	// nil. With neither, the whole reservation is charged.
	Settle func(acquired map[string]sandbox.Amount) sandbox.Charges
	Mints  []string
}

// Landed says what recording one landing changed. Recording it again changes nothing.
type Landed struct {
	// Seen means that the action left the status sent.
	Seen bool
	// Read means that the reading was stored and the reservation settled.
	Read bool
}

// Land records landings, in order, in one commit. For each that has a reading it replaces the reservation with the real spend.
func (s *Store) Land(ctx context.Context, landings []Landing) ([]Landed, error) {
	results := make([]Landed, len(landings))
	err := s.inPipelinedTx(ctx, func(reads *pgx.Batch) writeStep {
		flights := queueFlightLocks(reads, column(landings, func(l Landing) flightKey { return flightKey{l.ID, l.SandboxID} }))
		changes := queueSettlementReads(reads, landings)

		return func(writes *pgx.Batch) {
			var changed []landingRow
			for i, landing := range landings {
				flight := flights[landing.ID]
				if flight == nil || flight.settled || (landing.Reading == nil && flight.landedSlot == landing.Slot) {
					continue
				}
				results[i] = Landed{Seen: flight.landedSlot == 0, Read: landing.Reading != nil}
				row := landingRow{Landing: landing}
				if landing.Reading != nil {
					row.settlement = changes.settle(landing.SandboxID, landing.Reading, flight.reserved)
				}
				delete(flights, landing.ID)
				changed = append(changed, row)
			}
			if len(changed) > 0 {
				queueRecords(writes, changed)
				queueFlights(writes, changed)
				changes.queue(writes)
			}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("record landings: %w", err)
	}
	return results, nil
}

type landingRow struct {
	Landing
	settlement *settlement
}

// ofReading picks a value that is null until the landing is read.
func ofReading[Value any](rows []landingRow, pick func(*Reading) Value) []Value {
	return column(rows, func(row landingRow) (value Value) {
		if row.Reading != nil {
			value = pick(row.Reading)
		}
		return value
	})
}

func (r *Reading) effectsJSON() []byte {
	if r.Undecoded {
		return nil
	}
	return jsonOrNull(&r.Effects)
}

// queueRecords writes what history shows of each landing, and pauses the sandbox of any that broke the rules.
func queueRecords(batch *pgx.Batch, rows []landingRow) {
	ids := column(rows, func(r landingRow) uuid.UUID { return r.ID })
	slots := column(rows, func(r landingRow) uint64 { return r.Slot })
	batch.Queue(`
		UPDATE actions a SET status = CASE WHEN l.error = '' THEN 'landed' ELSE 'failed' END, slot = l.slot, error = nullif(l.error, ''),
			effects = coalesce(l.effects, a.effects), network_fee = l.fee,
			landed_at = coalesce(a.landed_at, now()), read_at = CASE WHEN l.read THEN coalesce(a.read_at, now()) END
		FROM unnest($1::uuid[], $2::bigint[], $3::text[], $4::json[], $5::bigint[], $6::boolean[]) l (id, slot, error, effects, fee, read)
		WHERE a.id = l.id AND a.id = ANY($1)`, ids, slots,
		column(rows, func(r landingRow) string { return storableText(r.Error) }),
		ofReading(rows, (*Reading).effectsJSON),
		ofReading(rows, func(r *Reading) *uint64 { return (*uint64)(r.Effects.NetworkFeeLamports) }),
		ofReading(rows, func(*Reading) bool { return true }))
	batch.Queue(`
		INSERT INTO action_transactions (action_id, raw)
		SELECT * FROM unnest($1::uuid[], $2::bytea[]) l (id, raw) WHERE raw IS NOT NULL
		ON CONFLICT (action_id) DO UPDATE SET raw = excluded.raw`, ids, ofReading(rows, func(r *Reading) []byte { return r.Raw }))
	batch.Queue(`
		INSERT INTO sandbox_activity AS old (sandbox_id, last_landed_slot)
		SELECT id, max(slot) FROM unnest($1::uuid[], $2::bigint[]) l (id, slot) GROUP BY id
		ON CONFLICT (sandbox_id) DO UPDATE SET last_landed_slot = excluded.last_landed_slot
		WHERE old.last_landed_slot < excluded.last_landed_slot`,
		column(rows, func(r landingRow) uuid.UUID { return r.SandboxID }), slots)

	var tags tagList
	for _, row := range rows {
		if row.Reading != nil && !row.Reading.Undecoded {
			tags.add(row.ID, &row.Reading.Effects)
		}
	}
	batch.Queue(addTagsSQL, tags.ids, tags.tags)
	for _, row := range rows {
		if row.Reading != nil && row.Reading.Violation != nil {
			queueViolation(batch, row.ID, row.Reading.Violation)
		}
	}
}

// queueFlights notes each landing on its row in in_flight. A settlement also releases the reservation.
func queueFlights(batch *pgx.Batch, rows []landingRow) {
	batch.Queue(`
		UPDATE in_flight f SET landed_slot = l.slot, landed_at = coalesce(f.landed_at, now()), settlement = l.settlement,
			released_slot = CASE WHEN l.settlement IS NULL THEN f.released_slot ELSE l.slot END,
			check_at = CASE WHEN l.settlement IS NULL THEN f.check_at ELSE now() END
		FROM unnest($1::uuid[], $2::bigint[], $3::json[]) l (id, slot, settlement)
		WHERE f.action_id = l.id AND f.action_id = ANY($1)`,
		column(rows, func(r landingRow) uuid.UUID { return r.ID }), column(rows, func(r landingRow) uint64 { return r.Slot }),
		column(rows, func(r landingRow) []byte { return jsonOrNull(r.settlement) }))
}

// queueViolation puts a violation on an action's record and pauses its sandbox, whose lock the caller holds.
// A record that has one already is left alone, so that reading it again does not undo the owner's resume.
func queueViolation(batch *pgx.Batch, actionID uuid.UUID, violation *sandbox.Refusal) {
	reason := storableText(fmt.Sprintf("Action %s broke the rules when it landed: %s", actionID, violation.Message))
	batch.Queue(`
		WITH flagged AS (UPDATE actions SET violation = $2 WHERE id = $1 AND violation IS NULL RETURNING sandbox_id),
		paused AS (UPDATE sandboxes SET paused = true, paused_reason = $3 WHERE id = (SELECT sandbox_id FROM flagged) RETURNING id, owner_address)
		INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail)
		SELECT owner_address, id, 'guard', 'sandbox.pause', $3 FROM paused`, actionID, jsonOrNull(violation), reason)
}
