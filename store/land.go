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
	Raw     []byte
	// Violation pauses the sandbox.
	Violation *sandbox.Refusal
	// Bought and Disposed are by mint.
	Bought   map[string]sandbox.Amount
	Disposed map[string]sandbox.Amount
	// Kept is set for a withdrawal, which takes deposited units first: it is how many bought units of each mint can remain.
	Kept map[string]sandbox.Amount
	// Settle gives the real spend from the acquired amounts of Mints. When it is nil, the whole reservation is charged.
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

// Land records landings, in order, in one commit.
func (s *Store) Land(ctx context.Context, landings []Landing) ([]Landed, error) {
	results := make([]Landed, len(landings))
	err := s.inPipelinedTx(ctx, func(reads *pgx.Batch) writeStep {
		flights := queueFlightLocks(reads, column(landings, func(l Landing) flightKey { return flightKey{l.ID, l.SandboxID} }))
		books := queueSettlementReads(reads, landings)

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
					row.settlement = books.settle(landing.SandboxID, landing.Reading, flight.reserved)
				}
				delete(flights, landing.ID)
				changed = append(changed, row)
			}
			if len(changed) > 0 {
				queueRecords(writes, changed)
				queueFlights(writes, changed)
				queueViolations(writes, changed)
				books.queue(writes)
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

// queueRecords writes what history shows of each landing.
func queueRecords(batch *pgx.Batch, rows []landingRow) {
	ids := column(rows, func(r landingRow) uuid.UUID { return r.ID })
	slots := column(rows, func(r landingRow) uint64 { return r.Slot })
	batch.Queue(`
		UPDATE actions a SET status = CASE WHEN l.error = '' THEN 'landed' ELSE 'failed' END, slot = l.slot, error = nullif(l.error, ''),
			effects = coalesce(l.effects, a.effects), network_fee = l.fee, violation = coalesce(l.violation, a.violation),
			landed_at = coalesce(a.landed_at, now()), read_at = CASE WHEN l.effects IS NOT NULL THEN coalesce(a.read_at, now()) END
		FROM unnest($1::uuid[], $2::bigint[], $3::text[], $4::json[], $5::bigint[], $6::json[]) l (id, slot, error, effects, fee, violation)
		WHERE a.id = l.id AND a.id = ANY($1)`, ids, slots,
		column(rows, func(r landingRow) string { return storableText(r.Error) }),
		ofReading(rows, func(r *Reading) []byte { return jsonOrNull(&r.Effects) }),
		ofReading(rows, func(r *Reading) *uint64 { return (*uint64)(r.Effects.NetworkFeeLamports) }),
		ofReading(rows, func(r *Reading) []byte { return jsonOrNull(r.Violation) }))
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
		if row.Reading != nil {
			tags.add(row.ID, &row.Reading.Effects)
		}
	}
	batch.Queue(addTagsSQL, tags.ids, tags.tags)
}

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

func queueViolations(batch *pgx.Batch, rows []landingRow) {
	for _, row := range rows {
		if row.Reading == nil || row.Reading.Violation == nil {
			continue
		}
		reason := storableText(fmt.Sprintf("Action %s broke the rules when it landed: %s", row.ID, row.Reading.Violation.Message))
		batch.Queue(`
			WITH paused AS (UPDATE sandboxes SET paused = true, paused_reason = $2 WHERE id = $1 RETURNING owner_address)
			INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail)
			SELECT owner_address, $1, 'guard', 'sandbox.pause', $2 FROM paused`, row.SandboxID, reason)
	}
}
