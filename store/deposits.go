package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// Watched is a wallet or token account that is watched for deposits.
type Watched struct {
	Address  string
	IsWallet bool
	// Balance is as last polled, or nil.
	Balance *uint64
	// ScannedSlot is how far its history is recorded.
	ScannedSlot uint64
}

// WatchedAddresses reads a page in order of address. It leaves out the addresses of archived sandboxes.
func (s *Store) WatchedAddresses(ctx context.Context, after string, limit int) ([]Watched, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT address, is_wallet, balance, scanned_slot FROM watched_addresses w
		WHERE address > $1 AND (SELECT archived_at IS NULL FROM sandboxes WHERE id = w.sandbox_id) ORDER BY address LIMIT $2`, after, limit)
	page, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Watched])
	if err != nil {
		return nil, fmt.Errorf("list watched addresses: %w", err)
	}
	return page, nil
}

// NoteBalances stores balances that have changed, and puts their addresses first for a scan.
// Where the sandbox's own landings may be the cause, the scan waits a minute, so that it covers many of them.
func (s *Store) NoteBalances(ctx context.Context, changed []Watched) error {
	if len(changed) == 0 {
		return nil
	}
	err := s.lease(ctx, `
		UPDATE watched_addresses w SET balance = new.balance, changed = true, scan_at = CASE
			WHEN w.is_wallet AND w.scanned_slot = 0 THEN least(w.scan_at, now())
			WHEN (SELECT last_landed_slot <= w.scanned_slot FROM sandbox_activity WHERE sandbox_id = w.sandbox_id) IS NOT FALSE THEN least(w.scan_at, now())
			-- Any other time tells a scan under way that the balance has changed again.
			WHEN w.changed THEN w.scan_at + interval '1 microsecond'
			ELSE now() + interval '1 minute' END
		FROM unnest($1::text[], $2::numeric[]) new (address, balance)
		WHERE w.address = new.address AND w.address = ANY(ARRAY(SELECT address FROM watched_addresses WHERE address = ANY($1) FOR UPDATE SKIP LOCKED))`,
		[]any{column(changed, func(w Watched) string { return w.Address }), column(changed, func(w Watched) *uint64 { return w.Balance })},
		func(pgx.Rows) error { return nil })
	if err != nil {
		return fmt.Errorf("note changed balances: %w", err)
	}
	return nil
}

// Scan is a watched address that is due, with its sandbox's id, owner, wallet and time of creation.
type Scan struct {
	Watched
	Sandbox Sandbox
	claimed time.Time
}

// ClaimScan leases the next address to scan, or gives nil when none is due.
func (s *Store) ClaimScan(ctx context.Context, lease time.Duration) (*Scan, error) {
	return s.claimScan(ctx, lease, true)
}

// ClaimChangedScan is ClaimScan for the addresses whose balance has changed.
func (s *Store) ClaimChangedScan(ctx context.Context, lease time.Duration) (*Scan, error) {
	return s.claimScan(ctx, lease, false)
}

func (s *Store) claimScan(ctx context.Context, lease time.Duration, unchangedToo bool) (*Scan, error) {
	var scan Scan
	const due = `(SELECT address FROM watched_addresses WHERE scan_at <= now() AND changed = `
	const first = ` ORDER BY scan_at LIMIT 1 FOR UPDATE SKIP LOCKED)`
	err := s.lease(ctx, `
		UPDATE watched_addresses w SET scan_at = now() + $1::interval FROM sandboxes s
		WHERE s.id = w.sandbox_id AND w.address = coalesce(`+due+`true`+first+`, `+due+`false AND $2`+first+`)
		RETURNING w.address, w.is_wallet, w.scanned_slot, w.scan_at, s.id, s.owner_address, s.wallet_address, s.created_at`, []any{lease, unchangedToo},
		func(rows pgx.Rows) error {
			box := &scan.Sandbox
			_, err := pgx.ForEachRow(rows, []any{&scan.Address, &scan.IsWallet, &scan.ScannedSlot, &scan.claimed, &box.ID, &box.Owner, &box.Wallet, &box.CreatedAt},
				func() error { return nil })
			return err
		})
	if err != nil {
		return nil, fmt.Errorf("claim an address to scan: %w", err)
	}
	if scan.Address == "" {
		return nil, nil
	}
	return &scan, nil
}

// FinishScan notes how far an address's history is recorded, and when to look again. One that is unfinished stays
// first, and so does one whose balance changed during the scan. An archived sandbox's address is not due again.
func (s *Store) FinishScan(ctx context.Context, scan *Scan, again time.Duration, unfinished bool) error {
	err := s.lease(ctx, `
		UPDATE watched_addresses w SET scanned_slot = greatest(scanned_slot, $2), changed = $4 OR scan_at <> $5,
			scan_at = CASE
				WHEN scan_at <> $5 THEN scan_at
				WHEN NOT $4 AND (SELECT archived_at IS NOT NULL FROM sandboxes WHERE id = w.sandbox_id) THEN 'infinity'
				ELSE now() + $3::interval END
		WHERE address = $1`, []any{scan.Address, scan.ScannedSlot, again, unfinished, scan.claimed}, func(pgx.Rows) error { return nil })
	if err != nil {
		return fmt.Errorf("finish a scan: %w", err)
	}
	return nil
}

// WatchTokenAccounts makes these the sandbox's watched token accounts. One that has gone stays until its last scan is done.
func (s *Store) WatchTokenAccounts(ctx context.Context, sandboxID uuid.UUID, addresses []string) error {
	batch := &pgx.Batch{}
	batch.Queue(`
		DELETE FROM watched_addresses WHERE sandbox_id = $1 AND NOT is_wallet AND NOT changed AND balance = 0 AND address <> ALL(coalesce($2::text[], '{}'))`,
		sandboxID, addresses)
	batch.Queue(`
		INSERT INTO watched_addresses (address, sandbox_id, is_wallet) SELECT address, $1, false FROM unnest($2::text[]) address ORDER BY 1
		ON CONFLICT DO NOTHING`, sandboxID, addresses)
	if err := s.commitBatch(ctx, batch); err != nil {
		return fmt.Errorf("watch token accounts: %w", err)
	}
	return nil
}
