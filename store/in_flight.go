package store

import (
	"context"
	"fmt"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
)

// resendInterval is how long committed bytes are given to land before they are sent again.
const resendInterval = 2 * time.Second

// A lease's commit does not wait for the disk. If a crash loses it, work is repeated that is safe to repeat.
const skipDiskWaitSQL = `SET LOCAL synchronous_commit = off`

// Resend is committed bytes that are due to be sent again.
type Resend struct {
	ID    uuid.UUID
	Bytes []byte
	// TimeLeft runs to the action's deadline.
	TimeLeft time.Duration
}

// ClaimResends takes up to limit transactions that have not been seen on chain and may still be sent:
// before their deadline, and not held back by a pause. None holds back the owner's side, and exits only no way out.
func (s *Store) ClaimResends(ctx context.Context, limit int) ([]Resend, error) {
	var resends []Resend
	err := s.lease(ctx, `
		UPDATE in_flight SET resend_at = now() + $2::interval WHERE action_id = ANY(ARRAY(
			SELECT action_id FROM in_flight f
			WHERE released_slot = 9223372036854775807 AND landed_slot IS NULL AND resend_at <= now() AND deadline > now()
				AND (rules_revision = 0 OR (SELECT NOT paused OR exits_only AND (f.is_exit OR f.withdrawal) FROM sandboxes WHERE id = f.sandbox_id)
					OR (SELECT agent_id IS NULL FROM actions WHERE id = f.action_id))
			ORDER BY resend_at LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED))
		RETURNING action_id, signed_bytes, deadline - now()`, []any{limit, resendInterval},
		func(rows pgx.Rows) (err error) {
			resends, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Resend])
			return err
		})
	if err != nil {
		return nil, fmt.Errorf("claim transactions to send again: %w", err)
	}
	return resends, nil
}

// Flight is a signed action that is neither finalized nor expired. A worker makes its row when it signs. An indexer
// settles the row when it reads the landing, and deletes it once the landing is final or the action has expired.
type Flight struct {
	ID        uuid.UUID
	SandboxID uuid.UUID
	Signature solana.Signature
	// Age runs from the signing, by the database's clock.
	Age             time.Duration
	SigningSlot     uint64
	LastValidHeight uint64
	// LandedSlot is zero until the transaction is seen on chain.
	LandedSlot uint64
	// LandedFor runs from when it was first seen there.
	LandedFor time.Duration
	// Settled means that the reservation has been replaced by real spend.
	Settled bool
}

// DueFlights reads, in order of id, the next flights that the indexer should ask the chain about: those not settled,
// and those that landed at or before finalizedSlot. It takes no lease, since asking for their statuses is cheap.
func (s *Store) DueFlights(ctx context.Context, after uuid.UUID, limit int, finalizedSlot uint64) ([]Flight, error) {
	flights, err := walkIndex(ctx, s, scanFlight, `
		SELECT `+flightColumns+`
		FROM in_flight WHERE action_id > $1 AND check_at <= now() AND (released_slot = 9223372036854775807 OR released_slot <= $3)
		ORDER BY action_id LIMIT $2`, after, limit, finalizedSlot)
	if err != nil {
		return nil, fmt.Errorf("read actions in flight: %w", err)
	}
	return flights, nil
}

const flightColumns = `action_id, sandbox_id, signature, now() - signed_at, signing_slot, last_valid_height, coalesce(landed_slot, 0),
	coalesce(now() - landed_at, '0'), released_slot <> 9223372036854775807`

func scanFlight(row pgx.CollectableRow) (Flight, error) {
	var (
		f         Flight
		signature []byte
	)
	err := row.Scan(&f.ID, &f.SandboxID, &signature, &f.Age, &f.SigningSlot, &f.LastValidHeight, &f.LandedSlot, &f.LandedFor, &f.Settled)
	copy(f.Signature[:], signature)
	return f, err
}

// LeaseFlights takes those of the flights that are unsettled and that no other indexer is reading.
func (s *Store) LeaseFlights(ctx context.Context, ids []uuid.UUID, lease time.Duration) (map[uuid.UUID]SignedUnder, error) {
	leased := make(map[uuid.UUID]SignedUnder, len(ids))
	err := s.lease(ctx, `
		WITH f AS (
			UPDATE in_flight SET check_at = now() + $2::interval WHERE action_id = ANY(ARRAY(
				SELECT action_id FROM in_flight WHERE action_id = ANY($1) AND check_at <= now() AND settlement IS NULL FOR NO KEY UPDATE SKIP LOCKED))
			RETURNING action_id, sandbox_id, rules_revision, withdrawal
		)
		SELECT `+signedUnderColumns+`, f.action_id
		FROM f LEFT JOIN LATERAL (SELECT worst_case, program_set FROM records WHERE id = f.action_id LIMIT 1) a ON true`, []any{ids, lease},
		func(rows pgx.Rows) error {
			for rows.Next() {
				var (
					id    uuid.UUID
					under SignedUnder
				)
				if err := rows.Scan(append(under.targets(), &id)...); err != nil {
					return err
				}
				leased[id] = under
			}
			return rows.Err()
		})
	if err != nil {
		return nil, fmt.Errorf("lease actions in flight: %w", err)
	}
	return leased, nil
}

// NextLook says when a flight that had no news is next due.
type NextLook struct {
	ID    uuid.UUID
	Delay time.Duration
	// DeadSlot, unless zero, is a finalized slot by which the transaction has either landed or can no longer land.
	// Balances read from that slot on include anything that it spent, so the flight stops holding balances for them.
	DeadSlot uint64
}

// ReleaseFlights sets when each flight is next due, which ends any lease on it.
func (s *Store) ReleaseFlights(ctx context.Context, next []NextLook) error {
	if len(next) == 0 {
		return nil
	}
	err := s.lease(ctx, `
		UPDATE in_flight f SET check_at = now() + p.delay, dead_slot = least(f.dead_slot, nullif(p.dead_slot, 0))
		FROM unnest($1::uuid[], $2::interval[], $3::bigint[]) p (id, delay, dead_slot)
		WHERE f.action_id = p.id AND f.action_id = ANY(ARRAY(
			SELECT action_id FROM in_flight WHERE action_id = ANY($1) FOR NO KEY UPDATE SKIP LOCKED))`,
		[]any{column(next, func(n NextLook) uuid.UUID { return n.ID }), column(next, func(n NextLook) time.Duration { return n.Delay }),
			column(next, func(n NextLook) uint64 { return n.DeadSlot })},
		func(pgx.Rows) error { return nil })
	if err != nil {
		return fmt.Errorf("release actions in flight: %w", err)
	}
	return nil
}

// lease runs one statement in a commit that does not wait for the disk.
func (s *Store) lease(ctx context.Context, sql string, args []any, read func(pgx.Rows) error) error {
	batch := &pgx.Batch{}
	batch.Queue(`BEGIN`)
	batch.Queue(skipDiskWaitSQL)
	batch.Queue(sql, args...).Query(read)
	batch.Queue(`COMMIT`)
	return s.pool.SendBatch(ctx, batch).Close()
}

// MayStillLand lists the sandboxes' actions that are signed and not yet seen on chain.
func (s *Store) MayStillLand(ctx context.Context, sandboxIDs []uuid.UUID) ([]uuid.UUID, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT action_id FROM in_flight WHERE sandbox_id = ANY($1) AND landed_slot IS NULL ORDER BY action_id`, sandboxIDs)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
	if err != nil {
		return nil, fmt.Errorf("list actions that may still land: %w", err)
	}
	return ids, nil
}

// FlightSummary describes all the actions in flight.
type FlightSummary struct {
	Count int
	// OldestSent is the age of the oldest that has not been seen on chain.
	OldestSent time.Duration
	// Unread counts landings whose transaction has not been read.
	Unread int
}

// SummarizeFlights describes all the actions in flight.
func (s *Store) SummarizeFlights(ctx context.Context) (FlightSummary, error) {
	var summary FlightSummary
	err := s.pool.QueryRow(ctx, `
		SELECT count(*), coalesce(now() - min(signed_at) FILTER (WHERE landed_slot IS NULL), '0'),
			count(*) FILTER (WHERE landed_slot IS NOT NULL AND released_slot = 9223372036854775807)
		FROM in_flight`).Scan(&summary.Count, &summary.OldestSent, &summary.Unread)
	if err != nil {
		return summary, fmt.Errorf("summarize actions in flight: %w", err)
	}
	return summary, nil
}
