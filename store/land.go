package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
	"paddock/store/internal/pack"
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
	// Skipped means that someone else keeps the sandbox locked. Nothing changed, and the flight is still to be landed.
	Skipped bool
}

// Land records landings, in order, in one commit. For each that has a reading it replaces the reservation with the real spend.
func (s *Store) Land(ctx context.Context, landings []Landing) ([]Landed, error) {
	results := make([]Landed, len(landings))
	keys := column(landings, func(l Landing) flightKey { return flightKey{l.ID, l.SandboxID} })
	err := s.inFlightsTx(ctx, keys, func(reads *pgx.Batch, flights map[uuid.UUID]*lockedFlight, held map[uuid.UUID]bool) writeStep {
		changes := queueSettlementReads(reads, landings)

		return func(writes *pgx.Batch) {
			var changed []landingRow
			for i, landing := range landings {
				flight := flights[landing.ID]
				results[i].Skipped = held[landing.SandboxID]
				if flight == nil || flight.settled || (landing.Reading == nil && flight.landedSlot == landing.Slot) {
					continue
				}
				results[i] = Landed{Seen: flight.landedSlot == 0, Read: landing.Reading != nil}
				row := landingRow{Landing: landing, sent: flight.landedSlot == 0}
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
	// sent is set when the action is known to be still in actions, which saves looking for it in history.
	sent bool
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

func (r *Reading) packedEffects() []byte {
	if r.Undecoded {
		return nil
	}
	return packEffects(&r.Effects)
}

func (r landingRow) tags() string {
	var tags tagSet
	if r.Reading != nil && !r.Reading.Undecoded {
		tags.addEffects(&r.Reading.Effects)
	}
	return tags.literal()
}

const (
	landingsSQL = `unnest($1::uuid[], $2::bigint[], $3::text[], $4::bytea[], $5::bigint[], $6::boolean[], $7::bytea[], $8::boolean[], $9::text[])
		l (action_id, new_slot, new_error, new_effects, fee, read, new_raw, new_decoded, new_tags)`
	landedStatusSQL = `CASE WHEN new_error = '' THEN 'landed' ELSE 'failed' END`
)

// firstLandingSQL moves sent actions to history. For nearly every action it is the only write of its record.
var firstLandingSQL = `
	WITH landed AS (DELETE FROM actions a USING ` + landingsSQL + ` WHERE a.id = l.action_id AND a.id = ANY($1) RETURNING a.*, l.*)
	INSERT INTO history (` + carriedColumns + `, status, slot, error, effects, decoded, network_fee, raw, tags, landed_at, read_at)
	SELECT ` + carriedColumns + `, ` + landedStatusSQL + `, new_slot, nullif(new_error, ''), coalesce(new_effects, effects), new_decoded, fee, new_raw,
		` + mergedTags("tags", "new_tags") + `, now(), CASE WHEN read THEN now() END
	FROM landed`

// laterLandingSQL corrects records that are in history already. What the new reading lacks stays as it was.
var laterLandingSQL = `
	UPDATE history h SET status = ` + landedStatusSQL + `, slot = new_slot, error = nullif(new_error, ''), network_fee = fee,
		effects = coalesce(new_effects, effects), decoded = CASE WHEN new_effects IS NULL THEN decoded ELSE new_decoded END,
		raw = coalesce(new_raw, raw), tags = ` + mergedTags("tags", "new_tags") + `,
		landed_at = coalesce(landed_at, now()), read_at = CASE WHEN read THEN coalesce(read_at, now()) END
	FROM ` + landingsSQL + ` WHERE h.id = l.action_id AND h.id = ANY($1)`

// queueRecords writes what history shows of each landing, and pauses the sandbox of any that broke the rules.
func queueRecords(batch *pgx.Batch, rows []landingRow) {
	slots := column(rows, func(r landingRow) uint64 { return r.Slot })
	landings := []any{
		column(rows, func(r landingRow) uuid.UUID { return r.ID }), slots,
		column(rows, func(r landingRow) string { return storableText(r.Error) }),
		ofReading(rows, (*Reading).packedEffects),
		ofReading(rows, func(r *Reading) *uint64 { return (*uint64)(r.Effects.NetworkFeeLamports) }),
		ofReading(rows, func(*Reading) bool { return true }),
		ofReading(rows, func(r *Reading) []byte { return pack.Pack(r.Raw) }),
		ofReading(rows, func(r *Reading) bool { return !r.Undecoded && isDecoded(&r.Effects) }),
		column(rows, landingRow.tags),
	}
	if slices.ContainsFunc(rows, func(r landingRow) bool { return !r.sent }) {
		batch.Queue(laterLandingSQL, landings...)
	}
	batch.Queue(firstLandingSQL, landings...)
	batch.Queue(`
		INSERT INTO sandbox_activity AS old (sandbox_id, last_landed_slot)
		SELECT id, max(slot) FROM unnest($1::uuid[], $2::bigint[]) l (id, slot) GROUP BY id
		ON CONFLICT (sandbox_id) DO UPDATE SET last_landed_slot = excluded.last_landed_slot
		WHERE old.last_landed_slot < excluded.last_landed_slot`,
		column(rows, func(r landingRow) uuid.UUID { return r.SandboxID }), slots)

	contacts := contactSet{}
	for _, row := range rows {
		if row.Reading != nil && !row.Reading.Undecoded {
			contacts.add(row.SandboxID, &row.Reading.Effects)
		}
	}
	contacts.queue(batch)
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
		WITH flagged AS (UPDATE history SET violation = $2 WHERE id = $1 AND violation IS NULL RETURNING sandbox_id),
		paused AS (UPDATE sandboxes SET paused = true, exits_only = false, paused_reason = $3 WHERE id = (SELECT sandbox_id FROM flagged) RETURNING id, owner_address)
		INSERT INTO owner_log (owner_address, sandbox_id, actor, operation, detail)
		SELECT owner_address, id, 'guard', 'sandbox.pause', $3 FROM paused`, actionID, jsonOrNull(violation), reason)
}
