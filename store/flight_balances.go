package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// WalletBalance is a wallet's lamports at the end of a slot.
type WalletBalance struct {
	Slot, Lamports uint64
}

// FlightBalances is what is known of a wallet's balance during one flight. An expiry has to account for all of it.
type FlightBalances struct {
	Wallet string
	// Trial is the balance that the action was tried on. It is zero if an earlier release signed the action.
	Trial WalletBalance
	Seen  []WalletBalance
}

// FlightBalances gives, in order, what is known of each flight's wallet.
func (s *Store) FlightBalances(ctx context.Context, flights []Flight) ([]FlightBalances, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT coalesce((SELECT wallet_address FROM sandboxes WHERE id = wanted.sandbox_id), ''), coalesce(f.trial_slot, 0), coalesce(f.trial_lamports, 0),
			(SELECT json_agg(seen) FROM (SELECT slot, lamports FROM flight_balances WHERE action_id = wanted.id) seen)
		FROM unnest($1::uuid[], $2::uuid[]) WITH ORDINALITY wanted (id, sandbox_id, position)
		LEFT JOIN LATERAL (SELECT trial_slot, trial_lamports FROM in_flight WHERE action_id = wanted.id OFFSET 0) f ON true
		ORDER BY position`, flightIDs(flights), column(flights, func(f Flight) uuid.UUID { return f.SandboxID }))
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (known FlightBalances, err error) {
		err = row.Scan(&known.Wallet, &known.Trial.Slot, &known.Trial.Lamports, &known.Seen)
		return known, err
	})
	if err != nil {
		return nil, fmt.Errorf("read the balances known of actions in flight: %w", err)
	}
	return all, nil
}

// unseenFlightSQL picks flights that are not seen on chain.
const unseenFlightSQL = `released_slot = 9223372036854775807 AND landed_slot IS NULL`

// WalletsOfUnseenFlights gives the sandboxes, and their wallets, that have a flight of at least that age which may
// still land. Of more than limit, it picks at random.
func (s *Store) WalletsOfUnseenFlights(ctx context.Context, age time.Duration, limit int) (sandboxIDs []uuid.UUID, wallets []string, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT array_agg(sandbox_id), array_agg((SELECT coalesce(wallet_address, '') FROM sandboxes WHERE id = sandbox_id)) FROM (
			SELECT sandbox_id FROM in_flight WHERE `+unseenFlightSQL+` AND dead_slot IS NULL AND signed_at < now() - $1::interval
			GROUP BY sandbox_id ORDER BY random() LIMIT $2) slow`, age, limit).Scan(&sandboxIDs, &wallets)
	if err != nil {
		return nil, nil, fmt.Errorf("list the wallets of unseen actions: %w", err)
	}
	return sandboxIDs, wallets, nil
}

// NoteFlightBalances adds each sandbox's finalized balance to what is known of its unseen flights.
// It also drops what was noted for flights that have ended.
func (s *Store) NoteFlightBalances(ctx context.Context, bySandbox map[uuid.UUID]WalletBalance) error {
	ids := slices.Collect(maps.Keys(bySandbox))
	batch := &pgx.Batch{}
	batch.Queue(`
		DELETE FROM flight_balances WHERE ctid = ANY(ARRAY(
			SELECT ctid FROM flight_balances b WHERE NOT EXISTS (SELECT FROM in_flight WHERE action_id = b.action_id) FOR UPDATE SKIP LOCKED))`)
	batch.Queue(`
		INSERT INTO flight_balances (action_id, lamports, slot)
		SELECT action_id, lamports, slot FROM unnest($1::uuid[], $2::bigint[], $3::numeric[]) seen (sandbox_id, slot, lamports) JOIN in_flight USING (sandbox_id)
		WHERE `+unseenFlightSQL+` AND slot > greatest(signing_slot, trial_slot) AND lamports IS DISTINCT FROM trial_lamports
		ORDER BY action_id ON CONFLICT DO NOTHING`, ids,
		column(ids, func(id uuid.UUID) uint64 { return bySandbox[id].Slot }), column(ids, func(id uuid.UUID) uint64 { return bySandbox[id].Lamports }))
	if err := s.commitBatch(ctx, batch); err != nil {
		return fmt.Errorf("note the balances of wallets with actions in flight: %w", err)
	}
	return nil
}
