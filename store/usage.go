package store

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// A reservation lists balances among its meters, under this prefix.
const balancePrefix = "balance:"

// unreleased is the released_slot of a reservation that is still open.
const unreleased = math.MaxInt64

// UsageQuery says which part of a sandbox's usage a decision needs.
type UsageQuery struct {
	SandboxID uuid.UUID
	Windows   []sandbox.Window
	// Mints lists those whose acquired amount is needed.
	Mints []string
	// TrialSlot is the slot of the balances that the decision starts from. They do not show later landings, so those
	// count as in flight.
	TrialSlot uint64
}

// Usage reads the sums of the windows, all open reservations and the acquired amounts of the mints.
func (s *Store) Usage(ctx context.Context, sandboxID uuid.UUID, windows []sandbox.Window, mints []string) (sandbox.Usage, error) {
	query := UsageQuery{SandboxID: sandboxID, Windows: windows, Mints: mints, TrialSlot: unreleased - 1}
	batch := &pgx.Batch{}
	usages := queueUsageReads(batch, []UsageQuery{query})
	if err := s.pool.SendBatch(ctx, batch).Close(); err != nil {
		return sandbox.Usage{}, fmt.Errorf("read usage: %w", err)
	}
	return usages[sandboxID].forQuery(query), nil
}

// AcquiredMints lists the mints of which a buy has landed.
func (s *Store) AcquiredMints(ctx context.Context, sandboxID uuid.UUID) ([]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT mint FROM acquired_tokens WHERE sandbox_id = $1 AND buys > 0 ORDER BY mint`, sandboxID)
	mints, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, fmt.Errorf("read acquired mints: %w", err)
	}
	return mints, nil
}

// MeteredMints lists the mints that the sandbox has bought or spent, which a limit on every mint applies to.
func (s *Store) MeteredMints(ctx context.Context, sandboxID uuid.UUID) ([]string, error) {
	// The recursion steps from one meter to the next without reading the buckets in between.
	rows, _ := s.pool.Query(ctx, `
		WITH RECURSIVE meters (meter) AS (
			SELECT min(meter) FROM usage_buckets WHERE sandbox_id = $1
			UNION ALL
			SELECT (SELECT min(meter) FROM usage_buckets b WHERE sandbox_id = $1 AND b.meter > meters.meter) FROM meters WHERE meter IS NOT NULL
		)
		SELECT DISTINCT split_part(meter, ':', 2) FROM meters WHERE split_part(meter, ':', 1) IN ('buy', 'token') ORDER BY 1`, sandboxID)
	mints, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, fmt.Errorf("read metered mints: %w", err)
	}
	return mints, nil
}

// sandboxUsage is one sandbox's usage as read under its lock. A batch adds each signing to it, so that the next one sees it.
type sandboxUsage struct {
	settled     map[sandbox.Window]sandbox.Amount
	reserved    sandbox.Charges
	debits      []debit
	acquired    map[string]sandbox.Amount
	holdsBought bool
}

type debit struct {
	mint         string
	amount       sandbox.Amount
	releasedSlot uint64
}

func (u *sandboxUsage) forQuery(query UsageQuery) sandbox.Usage {
	usage := sandbox.Usage{Settled: sandbox.Charges{}, Reserved: u.reserved, InFlight: sandbox.Debits{}, Acquired: u.acquired, HoldsBought: u.holdsBought}
	for _, window := range query.Windows {
		usage.Settled[window.Meter] = u.settled[window]
	}
	for _, d := range u.debits {
		if d.releasedSlot > query.TrialSlot {
			usage.InFlight[d.mint] = usage.InFlight[d.mint].Plus(d.amount)
		}
	}
	return usage
}

// hold counts one entry of a reservation. A meter's entry counts until the landing is settled into the buckets.
// A balance's entry counts for every trial that is older than the landing.
func (u *sandboxUsage) hold(meter string, amount sandbox.Amount, releasedSlot uint64) {
	if mint, isBalance := strings.CutPrefix(meter, balancePrefix); isBalance {
		u.debits = append(u.debits, debit{mint, amount, releasedSlot})
	} else if releasedSlot == unreleased {
		u.reserved[sandbox.Meter(meter)] = u.reserved[sandbox.Meter(meter)].Plus(amount)
	}
}

type usageBySandbox map[uuid.UUID]*sandboxUsage

// queueUsageReads adds the reads that fill in each sandbox's usage. They agree with each other only under the sandboxes' locks.
func queueUsageReads(batch *pgx.Batch, queries []UsageQuery) usageBySandbox {
	all := usageBySandbox{}
	oldestTrial := map[uuid.UUID]uint64{}
	for _, query := range queries {
		if all[query.SandboxID] == nil {
			all[query.SandboxID] = &sandboxUsage{settled: map[sandbox.Window]sandbox.Amount{}, reserved: sandbox.Charges{}, acquired: map[string]sandbox.Amount{}}
			oldestTrial[query.SandboxID] = unreleased - 1
		}
		oldestTrial[query.SandboxID] = min(oldestTrial[query.SandboxID], query.TrialSlot)
	}
	all.queueReservations(batch, oldestTrial)
	all.queueWindows(batch, queries)
	all.queueAcquired(batch, queries)
	all.queueHoldsBought(batch)
	return all
}

const holdsBoughtSQL = `
	SELECT id FROM unnest($1::uuid[]) wanted (id) WHERE (SELECT true FROM acquired_tokens WHERE sandbox_id = wanted.id AND amount > 0 LIMIT 1)`

func (all usageBySandbox) queueHoldsBought(batch *pgx.Batch) {
	batch.Queue(holdsBoughtSQL, slices.Collect(maps.Keys(all))).Query(func(rows pgx.Rows) error {
		var id uuid.UUID
		_, err := pgx.ForEachRow(rows, []any{&id}, func() error {
			all[id].holdsBought = true
			return nil
		})
		return err
	})
}

func (all usageBySandbox) queueReservations(batch *pgx.Batch, oldestTrial map[uuid.UUID]uint64) {
	ids, slots := make([]uuid.UUID, 0, len(all)), make([]uint64, 0, len(all))
	for id, slot := range oldestTrial {
		ids, slots = append(ids, id), append(slots, slot)
	}
	batch.Queue(`
		SELECT wanted.id, held.meter, held.released_slot, least(held.amount, 18446744073709551615)
		FROM unnest($1::uuid[], $2::bigint[]) wanted (id, slot), LATERAL (
			SELECT meter, CASE WHEN starts_with(meter, '`+balancePrefix+`') THEN least(released_slot, dead_slot) ELSE released_slot END released_slot,
				sum(amount) amount
			FROM (
				SELECT unnest(reserved_meters) COLLATE "C" meter, unnest(reserved_amounts) amount, released_slot, dead_slot
				FROM in_flight WHERE sandbox_id = wanted.id AND released_slot > wanted.slot
			) entries GROUP BY 1, 2
		) held`, ids, slots,
	).Query(func(rows pgx.Rows) error {
		var (
			id           uuid.UUID
			meter        string
			slot, amount uint64
		)
		_, err := pgx.ForEachRow(rows, []any{&id, &meter, &slot, &amount}, func() error {
			all[id].hold(meter, sandbox.Amount(amount), slot)
			return nil
		})
		return err
	})
}

// The query names every span that the table allows, so that Postgres reads one range of the primary key for each.
const windowSumsSQL = `
	SELECT id, meter, seconds, (
		SELECT least(greatest(coalesce(sum(amount), 0), 0), 18446744073709551615) FROM usage_buckets b
		WHERE b.sandbox_id = wanted.id AND b.meter = wanted.meter AND b.span_seconds IN (1, 60, 3600)
			AND b.ends_at > now() - wanted.seconds * interval '1 second')
	FROM unnest($1::uuid[], $2::text[], $3::bigint[]) wanted (id, meter, seconds)`

func (all usageBySandbox) queueWindows(batch *pgx.Batch, queries []UsageQuery) {
	var (
		ids     []uuid.UUID
		meters  []string
		seconds []int64
	)
	for _, query := range queries {
		for _, window := range query.Windows {
			if _, asked := all[query.SandboxID].settled[window]; !asked {
				all[query.SandboxID].settled[window] = 0
				ids, meters, seconds = append(ids, query.SandboxID), append(meters, string(window.Meter)), append(seconds, window.Seconds)
			}
		}
	}
	if len(ids) == 0 {
		return
	}
	batch.Queue(windowSumsSQL, ids, meters, seconds).Query(func(rows pgx.Rows) error {
		var (
			id     uuid.UUID
			window sandbox.Window
			sum    uint64
		)
		_, err := pgx.ForEachRow(rows, []any{&id, &window.Meter, &window.Seconds, &sum}, func() error {
			all[id].settled[window] = sandbox.Amount(sum)
			return nil
		})
		return err
	})
}

func (all usageBySandbox) queueAcquired(batch *pgx.Batch, queries []UsageQuery) {
	var (
		ids   []uuid.UUID
		mints []string
	)
	for _, query := range queries {
		for _, mint := range query.Mints {
			ids, mints = append(ids, query.SandboxID), append(mints, mint)
		}
	}
	if len(ids) == 0 {
		return
	}
	batch.Queue(`
		SELECT id, mint, coalesce((SELECT least(amount, 18446744073709551615) FROM acquired_tokens a WHERE a.sandbox_id = wanted.id AND a.mint = wanted.mint), 0)
		FROM unnest($1::uuid[], $2::text[]) wanted (id, mint)`, ids, mints,
	).Query(func(rows pgx.Rows) error {
		var (
			id     uuid.UUID
			mint   string
			amount uint64
		)
		_, err := pgx.ForEachRow(rows, []any{&id, &mint, &amount}, func() error {
			all[id].acquired[mint] = sandbox.Amount(amount)
			return nil
		})
		return err
	})
}
