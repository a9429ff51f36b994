package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// SnapshotState says how current a sandbox's snapshot is.
type SnapshotState struct {
	SandboxID uuid.UUID
	// Wallet is empty until a worker has derived it.
	Wallet         string
	LastLandedSlot uint64
	Sol            sandbox.Amount
	// Slot and Age describe the whole snapshot, SolSlot and SolAge the wallet's balance. An age is nil if never read.
	Slot, SolSlot uint64
	Age, SolAge   *time.Duration
}

const (
	snapshotStateColumns = `s.id, coalesce(s.wallet_address, ''), coalesce(a.last_landed_slot, 0), coalesce(h.sol, 0),
		coalesce(h.slot, 0), coalesce(h.sol_slot, 0), now() - h.read_at, now() - h.sol_read_at`
	snapshotStateTables = ` FROM sandboxes s
		LEFT JOIN LATERAL (SELECT * FROM sandbox_activity WHERE sandbox_id = s.id OFFSET 0) a ON true
		LEFT JOIN LATERAL (SELECT * FROM holdings WHERE sandbox_id = s.id OFFSET 0) h ON true `
)

func (t *SnapshotState) fields() []any {
	return []any{(*[16]byte)(&t.SandboxID), &t.Wallet, &t.LastLandedSlot, (*uint64)(&t.Sol), &t.Slot, &t.SolSlot, &t.Age, &t.SolAge}
}

// SnapshotStates leaves out ids that it does not know.
func (s *Store) SnapshotStates(ctx context.Context, ids []uuid.UUID) ([]SnapshotState, error) {
	rows, _ := s.pool.Query(ctx, `SELECT `+snapshotStateColumns+snapshotStateTables+`WHERE s.id = ANY($1)`, ids)
	states, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (SnapshotState, error) {
		var state SnapshotState
		err := row.Scan(state.fields()...)
		return state, err
	})
	if err != nil {
		return nil, fmt.Errorf("read the state of snapshots: %w", err)
	}
	return states, nil
}

// StoredSnapshot is a sandbox's newest snapshot, and what a refresh needs to know.
type StoredSnapshot struct {
	SnapshotState
	Tokens    []sandbox.TokenHolding
	Positions []sandbox.Position
	Warnings  []string
	// Acquired lists, in order, the mints of which a buy has landed.
	Acquired []string
	// Programs holds those of the programs asked about that the sandbox has ever called, or that its rules name.
	Programs []string
}

// newestCallsSQL gives the newest records in a lane of the sandbox s that have a tag. It knows of a call whose
// landing has not been read, which sandbox_contacts does not.
func newestCallsSQL(limit string) string {
	return newestSQL("sandbox_key", "history_key(s.id::text, lane, tag)", "true", limit)
}

// Snapshot reads one sandbox's snapshot, or gives ErrNotFound when there is no such sandbox.
func (s *Store) Snapshot(ctx context.Context, id uuid.UUID, programs []string) (*StoredSnapshot, error) {
	stored := &StoredSnapshot{}
	err := s.pool.QueryRow(ctx, `
		SELECT `+snapshotStateColumns+`, coalesce(h.tokens, '[]'), coalesce(h.positions, '[]'), h.warnings,
			ARRAY(SELECT mint FROM acquired_tokens WHERE sandbox_id = s.id AND buys > 0 ORDER BY mint),
			ARRAY(SELECT program FROM unnest($2::text[], $3::bigint[]) asked (program, tag)
				WHERE EXISTS (SELECT FROM sandbox_contacts WHERE sandbox_id = s.id AND NOT is_mint AND address = program OFFSET 0)
				   OR EXISTS (SELECT FROM unnest($4::text[]) lane, LATERAL `+newestCallsSQL("1")+` called)
				   OR EXISTS (SELECT FROM rule_revisions WHERE sandbox_id = s.id AND revision = s.rules_revision AND strpos(document, program) > 0))
		`+snapshotStateTables+`WHERE s.id = $1`, id, programs, column(programs, programTag), landedLanes,
	).Scan(append(stored.fields(), &stored.Tokens, &stored.Positions, &stored.Warnings, &stored.Acquired, &stored.Programs)...)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("read a snapshot: %w", err)
	}
	return stored, nil
}

// Snapshot is what one look at the chain found.
type Snapshot struct {
	SandboxID uuid.UUID
	Sol       sandbox.Amount
	SolSlot   uint64
	// Rest is nil when only the wallet's balance was read.
	Rest *SnapshotRest
	// CoveredSlot is the newest landing that needs no other snapshot, or zero.
	CoveredSlot uint64
	// Started is when the look began, on this process's clock.
	Started time.Time
}

// SnapshotRest is a snapshot's tokens and positions. No field but Warnings may be nil.
type SnapshotRest struct {
	Slot      uint64
	Tokens    []sandbox.TokenHolding
	Positions []sandbox.Position
	Warnings  []string
	// Charted is the tokens that go into the sandbox's balance points.
	Charted map[string]sandbox.Amount
}

// SaveSnapshots stores snapshots of different sandboxes in one commit. Nothing replaces what was read at a later
// slot. A sandbox whose balances changed gets a balance point.
func (s *Store) SaveSnapshots(ctx context.Context, snapshots []Snapshot) error {
	snapshots = slices.SortedFunc(slices.Values(snapshots), func(a, b Snapshot) int { return bytes.Compare(a.SandboxID[:], b.SandboxID[:]) })
	ids := column(snapshots, func(n Snapshot) uuid.UUID { return n.SandboxID })
	batch := &pgx.Batch{}
	// This locks every row, in id order.
	batch.Queue(`
		INSERT INTO holdings AS old (sandbox_id, sol, sol_slot, sol_read_at, covered_slot)
		SELECT id, sol, slot, now() - age, covered
		FROM unnest($1::uuid[], $2::numeric[], $3::bigint[], $4::interval[], $5::bigint[]) n (id, sol, slot, age, covered)
		ON CONFLICT (sandbox_id) DO UPDATE SET
			sol = CASE WHEN excluded.sol_slot >= old.sol_slot THEN excluded.sol ELSE old.sol END,
			sol_slot = greatest(excluded.sol_slot, old.sol_slot),
			sol_read_at = greatest(excluded.sol_read_at, old.sol_read_at),
			covered_slot = greatest(excluded.covered_slot, old.covered_slot)`,
		ids, column(snapshots, func(n Snapshot) uint64 { return uint64(n.Sol) }),
		column(snapshots, func(n Snapshot) uint64 { return n.SolSlot }),
		column(snapshots, func(n Snapshot) time.Duration { return time.Since(n.Started) }),
		column(snapshots, func(n Snapshot) uint64 { return n.CoveredSlot }))
	for _, snapshot := range snapshots {
		if rest := snapshot.Rest; rest != nil {
			batch.Queue(`
				UPDATE holdings SET slot = $2, read_at = greatest(read_at, now() - $3::interval), tokens = $4, positions = $5, warnings = $6, charted = $7
				WHERE sandbox_id = $1 AND slot <= $2`,
				snapshot.SandboxID, rest.Slot, time.Since(snapshot.Started), rest.Tokens, rest.Positions, neverNil(rest.Warnings), rest.Charted)
		}
	}
	batch.Queue(`
		INSERT INTO balance_points (sandbox_id, at, slot, sol, tokens)
		SELECT sandbox_id, clock_timestamp(), greatest(slot, sol_slot), sol, charted FROM holdings h
		WHERE sandbox_id = ANY($1) AND NOT EXISTS (
			SELECT FROM (SELECT slot, sol, tokens FROM balance_points WHERE sandbox_id = h.sandbox_id ORDER BY at DESC LIMIT 1) last
			WHERE last.sol = h.sol AND last.tokens = h.charted OR last.slot > greatest(h.slot, h.sol_slot))
		ON CONFLICT DO NOTHING`, ids)
	if err := s.commitBatch(ctx, batch); err != nil {
		return fmt.Errorf("save snapshots: %w", err)
	}
	return nil
}

// DueSnapshot is a sandbox with a landing that its snapshot does not cover.
type DueSnapshot struct {
	SnapshotState
	// Called is true when a landing since the snapshot may have called one of the programs asked about.
	Called bool
}

// ClaimSnapshots takes up to limit sandboxes that are due, and keeps every indexer from them for the interval.
func (s *Store) ClaimSnapshots(ctx context.Context, limit int, interval time.Duration, programs []string) ([]DueSnapshot, error) {
	// Records are in order of acceptance, not of landing, so a few of the newest are looked at.
	rows, _ := s.pool.Query(ctx, `
		WITH due AS (
			SELECT sandbox_id FROM sandbox_activity a LEFT JOIN holdings h USING (sandbox_id)
			WHERE a.last_landed_slot > coalesce(h.covered_slot, 0) AND coalesce(h.next_at <= now(), true)
			ORDER BY h.next_at NULLS FIRST LIMIT $1
		), claimed AS (
			INSERT INTO holdings AS old (sandbox_id, next_at) SELECT sandbox_id, now() + $2::interval FROM due ORDER BY sandbox_id
			ON CONFLICT (sandbox_id) DO UPDATE SET next_at = excluded.next_at WHERE old.next_at <= now()
			RETURNING sandbox_id
		)
		SELECT `+snapshotStateColumns+`, EXISTS (
			SELECT FROM unnest($3::bigint[]) tag, unnest($4::text[]) lane, LATERAL `+newestCallsSQL("32")+` called
			WHERE (SELECT slot FROM history WHERE id = called.id AND created_at = called.created_at) > coalesce(h.slot, 0))
		`+snapshotStateTables+`WHERE s.id = ANY(ARRAY(SELECT sandbox_id FROM claimed))`, limit, interval, column(programs, programTag), landedLanes)
	due, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (DueSnapshot, error) {
		var due DueSnapshot
		err := row.Scan(append(due.fields(), &due.Called)...)
		return due, err
	})
	if err != nil {
		return nil, fmt.Errorf("claim snapshots: %w", err)
	}
	return due, nil
}
