package store

import (
	"context"
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"paddock/internal/base/approvals"
	"paddock/sandbox"
)

// settlement is what one landing added to the usage tables. Its row in in_flight keeps it, so that the indexer
// can take it back if the fork is dropped.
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

// inFlightsTx locks the flights' sandboxes, as every change to usage must, and reads the flights that still exist.
// It leaves out those of a sandbox that someone else keeps locked. They stay due, so the indexer comes back to them.
func (s *Store) inFlightsTx(ctx context.Context, keys []flightKey, plan func(reads *pgx.Batch, flights map[uuid.UUID]*lockedFlight, held map[uuid.UUID]bool) writeStep) error {
	sandboxes := column(keys, func(k flightKey) uuid.UUID { return k.sandboxID })
	return s.inTxSkippingHeld(ctx, sandboxes, func(reads *pgx.Batch, held map[uuid.UUID]bool) writeStep {
		free := slices.DeleteFunc(slices.Clone(keys), func(k flightKey) bool { return held[k.sandboxID] })
		return plan(reads, queueFlightReads(reads, free), held)
	})
}

func queueFlightReads(batch *pgx.Batch, keys []flightKey) map[uuid.UUID]*lockedFlight {
	flights := make(map[uuid.UUID]*lockedFlight, len(keys))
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

// usageChanges gathers one transaction's changes to usage_buckets and acquired_tokens.
type usageChanges struct {
	bucketEnd time.Time
	usages    usageBySandbox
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

// queueSettlementReads adds the reads that settling the landings needs: the acquired amounts and the time.
func queueSettlementReads(batch *pgx.Batch, landings []Landing) *usageChanges {
	c := &usageChanges{usages: usageBySandbox{}}
	var queries []UsageQuery
	for _, landing := range landings {
		if c.usages[landing.SandboxID] == nil {
			c.usages[landing.SandboxID] = &sandboxUsage{acquired: map[string]sandbox.Amount{}}
		}
		if reading := landing.Reading; reading != nil {
			mints := append([]string(nil), reading.Mints...)
			for mint := range reading.Disposed {
				mints = append(mints, mint)
			}
			queries = append(queries, UsageQuery{SandboxID: landing.SandboxID, Mints: mints})
		}
	}
	c.usages.queueAcquired(batch, queries)
	batch.Queue(`SELECT date_trunc('second', clock_timestamp()) + interval '1 second'`).
		QueryRow(func(row pgx.Row) error { return row.Scan(&c.bucketEnd) })
	return c
}

// settle turns a reservation into real spend. The spend is dated now, so it leaves a window no sooner than it should.
func (c *usageChanges) settle(sandboxID uuid.UUID, reading *Reading, reserved sandbox.Charges) *settlement {
	acquired := c.usages[sandboxID].acquired
	settled := &settlement{BucketEnd: c.bucketEnd, Charges: reading.charges(acquired, reserved), Bought: reading.Bought, Disposed: map[string]sandbox.Amount{}}
	if _, unapproved := reserved[approvals.MeterUnapproved]; unapproved && settled.Charges != nil {
		settled.Charges[approvals.MeterUnapproved] = settled.Charges[sandbox.MeterOutflow]
	}
	for mint, amount := range reading.Bought {
		acquired[mint] = acquired[mint].Plus(amount)
	}
	for mint, amount := range reading.Disposed {
		settled.Disposed[mint] = min(amount, acquired[mint].Minus(reading.Kept[mint]))
		acquired[mint] -= settled.Disposed[mint]
	}
	c.enter(sandboxID, settled, 1)
	return settled
}

// charges gives what a landing takes from each meter. A token's meter counts only units that the sandbox did not buy.
func (r *Reading) charges(acquired map[string]sandbox.Amount, reserved sandbox.Charges) sandbox.Charges {
	switch {
	case r.Spent != nil:
		charges := maps.Clone(r.Spent)
		for mint := range r.Disposed {
			charges[sandbox.TokenMeter(mint)] = charges[sandbox.TokenMeter(mint)].Minus(acquired[mint])
		}
		maps.DeleteFunc(charges, func(_ sandbox.Meter, amount sandbox.Amount) bool { return amount == 0 })
		return charges
	case r.Settle != nil:
		return r.Settle(acquired)
	}
	return reserved
}

// enter adds a settlement to the changes, or with a sign of -1 takes it back.
func (c *usageChanges) enter(sandboxID uuid.UUID, s *settlement, sign int64) {
	for meter, amount := range s.Charges {
		if amount > 0 {
			c.spend = append(c.spend, spendEntry{sandboxID, meter, s.BucketEnd, signedNumeric(amount, sign)})
		}
	}
	for mint, amount := range s.Bought {
		c.tokens = append(c.tokens, tokenEntry{sandboxID, mint, signedNumeric(amount, sign), sign})
	}
	for mint, amount := range s.Disposed {
		if amount > 0 {
			c.tokens = append(c.tokens, tokenEntry{sandboxID, mint, signedNumeric(amount, -sign), 0})
		}
	}
}

func signedNumeric(amount sandbox.Amount, sign int64) pgtype.Numeric {
	value := new(big.Int).SetUint64(uint64(amount))
	return pgtype.Numeric{Int: value.Mul(value, big.NewInt(sign)), Valid: true}
}

func (c *usageChanges) queue(batch *pgx.Batch) {
	if len(c.spend) > 0 {
		// Outflow also goes to each budget that covers the sandbox. Indexers share those rows, so they take them in order.
		batch.Queue(`
			WITH e (id, meter, ends_at, amount) AS (SELECT * FROM unnest($1::uuid[], $2::text[], $3::timestamptz[], $4::numeric[]))
			INSERT INTO usage_buckets AS old (sandbox_id, meter, ends_at, span_seconds, amount)
			SELECT id, meter, ends_at, 1, sum(amount) FROM (
				SELECT * FROM e
				UNION ALL
				SELECT b.usage_id, meter, ends_at, amount FROM e,
					LATERAL (SELECT owner_address, labels FROM sandboxes WHERE id = e.id OFFSET 0) s,
					LATERAL (SELECT usage_id FROM budgets WHERE owner_address = s.owner_address AND labels <@ s.labels OFFSET 0) b
				WHERE meter = 'outflow' AND EXISTS (SELECT FROM budgets)
			) spend GROUP BY id, meter, ends_at ORDER BY id, ends_at
			ON CONFLICT (sandbox_id, meter, ends_at, span_seconds) DO UPDATE SET amount = old.amount + excluded.amount`,
			column(c.spend, func(e spendEntry) uuid.UUID { return e.sandboxID }),
			column(c.spend, func(e spendEntry) string { return string(e.meter) }),
			column(c.spend, func(e spendEntry) time.Time { return e.bucketEnd }),
			column(c.spend, func(e spendEntry) pgtype.Numeric { return e.amount }))
	}
	if len(c.tokens) > 0 {
		batch.Queue(`
			INSERT INTO acquired_tokens AS old (sandbox_id, mint, amount, buys)
			SELECT id, mint, sum(amount), sum(buys)
			FROM unnest($1::uuid[], $2::text[], $3::numeric[], $4::bigint[]) e (id, mint, amount, buys) GROUP BY id, mint
			ON CONFLICT (sandbox_id, mint) DO UPDATE SET amount = greatest(old.amount + excluded.amount, 0), buys = old.buys + excluded.buys`,
			column(c.tokens, func(e tokenEntry) uuid.UUID { return e.sandboxID }),
			column(c.tokens, func(e tokenEntry) string { return e.mint }),
			column(c.tokens, func(e tokenEntry) pgtype.Numeric { return e.amount }),
			column(c.tokens, func(e tokenEntry) int64 { return e.buys }))
	}
}
