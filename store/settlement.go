package store

import (
	"math/big"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"paddock/sandbox"
)

// settlement is what one landing added to the usage tables. It is stored in in_flight.
type settlement struct {
	BucketEnd time.Time                 `json:"bucketEnd"`
	Charges   sandbox.Charges           `json:"charges,omitempty"`
	Bought    map[string]sandbox.Amount `json:"bought,omitempty"`
	// Disposed counts only what came off the acquired amount.
	Disposed map[string]sandbox.Amount `json:"disposed,omitempty"`
}

type flightKey struct{ id, sandboxID uuid.UUID }

type lockedFlight struct {
	landedSlot uint64
	settled    bool
	reserved   sandbox.Charges
	settlement *settlement
}

// queueFlightLocks takes the sandboxes' locks, under which alone usage changes, and reads the flights that still exist.
func queueFlightLocks(batch *pgx.Batch, keys []flightKey) map[uuid.UUID]*lockedFlight {
	flights := make(map[uuid.UUID]*lockedFlight, len(keys))
	batch.Queue(lockSandboxesSQL, column(keys, func(k flightKey) uuid.UUID { return k.sandboxID }))
	batch.Queue(`
		SELECT action_id, coalesce(landed_slot, 0), settlement, reserved_meters, reserved_amounts
		FROM in_flight WHERE action_id = ANY($1)`, column(keys, func(k flightKey) uuid.UUID { return k.id }),
	).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			var (
				id      uuid.UUID
				meters  []string
				amounts []uint64
			)
			flight := &lockedFlight{reserved: sandbox.Charges{}}
			if err := rows.Scan(&id, &flight.landedSlot, &flight.settlement, &meters, &amounts); err != nil {
				return err
			}
			for i, meter := range meters {
				if !strings.HasPrefix(meter, balancePrefix) {
					flight.reserved[sandbox.Meter(meter)] = sandbox.Amount(amounts[i])
				}
			}
			flight.settled = flight.settlement != nil
			flights[id] = flight
		}
		return rows.Err()
	})
	return flights
}

// books gathers one transaction's changes to usage_buckets and acquired_tokens.
type books struct {
	bucketEnd time.Time
	ledgers   ledgers
	spend     []spendEntry
	tokens    []tokenEntry
}

type spendEntry struct {
	sandboxID uuid.UUID
	meter     sandbox.Meter
	bucketEnd time.Time
	amount    pgtype.Numeric
}

type tokenEntry struct {
	sandboxID uuid.UUID
	mint      string
	amount    pgtype.Numeric
	buys      int64
}

func queueSettlementReads(batch *pgx.Batch, landings []Landing) *books {
	b := &books{ledgers: ledgers{}}
	var queries []UsageQuery
	for _, landing := range landings {
		if b.ledgers[landing.SandboxID] == nil {
			b.ledgers[landing.SandboxID] = &ledger{acquired: map[string]sandbox.Amount{}}
		}
		if reading := landing.Reading; reading != nil {
			mints := append([]string(nil), reading.Mints...)
			for mint := range reading.Disposed {
				mints = append(mints, mint)
			}
			queries = append(queries, UsageQuery{SandboxID: landing.SandboxID, Mints: mints})
		}
	}
	b.ledgers.queueAcquired(batch, queries)
	batch.Queue(`SELECT date_trunc('second', clock_timestamp()) + interval '1 second'`).
		QueryRow(func(row pgx.Row) error { return row.Scan(&b.bucketEnd) })
	return b
}

// settle turns a reservation into real spend, as of now: never earlier than it happened.
func (b *books) settle(sandboxID uuid.UUID, reading *Reading, reserved sandbox.Charges) *settlement {
	acquired := b.ledgers[sandboxID].acquired
	settled := &settlement{BucketEnd: b.bucketEnd, Charges: reserved, Bought: reading.Bought, Disposed: map[string]sandbox.Amount{}}
	if reading.Settle != nil {
		settled.Charges = reading.Settle(acquired)
	}
	for mint, amount := range reading.Bought {
		acquired[mint] = acquired[mint].Plus(amount)
	}
	for mint, amount := range reading.Disposed {
		settled.Disposed[mint] = min(amount, acquired[mint].Minus(reading.Kept[mint]))
		acquired[mint] -= settled.Disposed[mint]
	}
	b.enter(sandboxID, settled, 1)
	return settled
}

// enter adds a settlement to the books, or with a sign of -1 takes it back.
func (b *books) enter(sandboxID uuid.UUID, s *settlement, sign int64) {
	for meter, amount := range s.Charges {
		if amount > 0 {
			b.spend = append(b.spend, spendEntry{sandboxID, meter, s.BucketEnd, signedNumeric(amount, sign)})
		}
	}
	for mint, amount := range s.Bought {
		b.tokens = append(b.tokens, tokenEntry{sandboxID, mint, signedNumeric(amount, sign), sign})
	}
	for mint, amount := range s.Disposed {
		if amount > 0 {
			b.tokens = append(b.tokens, tokenEntry{sandboxID, mint, signedNumeric(amount, -sign), 0})
		}
	}
}

func signedNumeric(amount sandbox.Amount, sign int64) pgtype.Numeric {
	value := new(big.Int).SetUint64(uint64(amount))
	return pgtype.Numeric{Int: value.Mul(value, big.NewInt(sign)), Valid: true}
}

func (b *books) queue(batch *pgx.Batch) {
	if len(b.spend) > 0 {
		batch.Queue(`
			INSERT INTO usage_buckets AS old (sandbox_id, meter, ends_at, span_seconds, amount)
			SELECT id, meter, ends_at, 1, sum(amount)
			FROM unnest($1::uuid[], $2::text[], $3::timestamptz[], $4::numeric[]) e (id, meter, ends_at, amount) GROUP BY id, meter, ends_at
			ON CONFLICT (sandbox_id, meter, ends_at, span_seconds) DO UPDATE SET amount = old.amount + excluded.amount`,
			column(b.spend, func(e spendEntry) uuid.UUID { return e.sandboxID }),
			column(b.spend, func(e spendEntry) string { return string(e.meter) }),
			column(b.spend, func(e spendEntry) time.Time { return e.bucketEnd }),
			column(b.spend, func(e spendEntry) pgtype.Numeric { return e.amount }))
	}
	if len(b.tokens) > 0 {
		batch.Queue(`
			INSERT INTO acquired_tokens AS old (sandbox_id, mint, amount, buys)
			SELECT id, mint, sum(amount), sum(buys)
			FROM unnest($1::uuid[], $2::text[], $3::numeric[], $4::bigint[]) e (id, mint, amount, buys) GROUP BY id, mint
			ON CONFLICT (sandbox_id, mint) DO UPDATE SET amount = greatest(old.amount + excluded.amount, 0), buys = old.buys + excluded.buys`,
			column(b.tokens, func(e tokenEntry) uuid.UUID { return e.sandboxID }),
			column(b.tokens, func(e tokenEntry) string { return e.mint }),
			column(b.tokens, func(e tokenEntry) pgtype.Numeric { return e.amount }),
			column(b.tokens, func(e tokenEntry) int64 { return e.buys }))
	}
}
