package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
	"paddock/store/internal/pack"
)

// LandingFilter picks among stored landings.
type LandingFilter struct {
	// SandboxID is nil for all. A zero time is no bound; Until is exclusive.
	SandboxID    uuid.UUID
	Since, Until time.Time
	// Incomplete picks those that lack their fee, changes or events, or rest on a file alone.
	// Otherwise it picks those whose transaction is stored.
	Incomplete bool
}

// StoredLanding is a landed or failed action as it is recorded.
type StoredLanding struct {
	ID            uuid.UUID
	SandboxID     uuid.UUID
	Owner, Wallet string
	Action        string
	Signature     string
	// Effects is JSON. It and Raw may be nil.
	Effects, Raw []byte
	Error        string
	// HasViolation means that the landing is already recorded as having broken the rules.
	HasViolation bool
}

// The indexer is still at work on a landing that is in flight and unread, so it is left out.
const storedLandingsSQL = `
	FROM history a
	WHERE a.id > $1 AND a.status IN ('landed', 'failed') AND a.signature IS NOT NULL
		AND ($2 = '00000000-0000-0000-0000-000000000000'::uuid OR a.sandbox_id = $2) AND a.created_at >= $3 AND a.created_at < $4
		AND CASE WHEN $5 THEN
			(a.network_fee IS NULL OR NOT a.decoded OR ` + fromFileSQL + `)
			AND (SELECT true FROM in_flight WHERE action_id = a.id) IS NULL
		ELSE a.raw IS NOT NULL END`

func (f LandingFilter) args(after uuid.UUID) []any {
	until := f.Until
	if until.IsZero() {
		until = endOfTime
	}
	return []any{after, f.SandboxID, f.Since, until, f.Incomplete}
}

// CountStoredLandings counts those that StoredLandings would go through.
func (s *Store) CountStoredLandings(ctx context.Context, filter LandingFilter, after uuid.UUID) (count int, err error) {
	if err := s.pool.QueryRow(ctx, `SELECT count(*)`+storedLandingsSQL, filter.args(after)...).Scan(&count); err != nil {
		return 0, fmt.Errorf("count stored landings: %w", err)
	}
	return count, nil
}

// StoredLandings reads the next page in order of id.
func (s *Store) StoredLandings(ctx context.Context, filter LandingFilter, after uuid.UUID, limit int) ([]StoredLanding, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT a.id, a.sandbox_id, a.owner_address, (SELECT wallet_address FROM sandboxes WHERE id = a.sandbox_id), a.action, a.signature,
			a.effects, a.raw, coalesce(a.error, ''), a.violation IS NOT NULL`+storedLandingsSQL+`
		ORDER BY a.id LIMIT $6`, append(filter.args(after), limit)...)
	landings, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (StoredLanding, error) {
		landing, err := pgx.RowToStructByPos[StoredLanding](row)
		// A value that does not unpack counts as missing, so that backfill replaces it.
		landing.Effects, _ = pack.Unpack(landing.Effects)
		landing.Raw, _ = pack.Unpack(landing.Raw)
		return landing, err
	})
	if err != nil {
		return nil, fmt.Errorf("read stored landings: %w", err)
	}
	return landings, nil
}

// Rewrite replaces what stored landings say with a new reading. It charges no limit. An action's first reading does
// credit the tokens that it bought, so that they can always be sold. A violation that is new pauses the sandbox.
func (s *Store) Rewrite(ctx context.Context, landings []Landing) error {
	if len(landings) == 0 {
		return nil
	}
	err := s.inPipelinedTx(ctx, func(reads *pgx.Batch) writeStep {
		reads.Queue(lockSandboxesSQL, column(landings, func(l Landing) uuid.UUID { return l.SandboxID }))
		unread := map[uuid.UUID]bool{}
		// A dropped fork may have taken a landing back since it was read.
		reads.Queue(`SELECT id, read_at IS NULL FROM history WHERE id = ANY($1) AND status IN ('landed', 'failed')`,
			column(landings, func(l Landing) uuid.UUID { return l.ID }),
		).Query(func(rows pgx.Rows) error {
			var (
				id    uuid.UUID
				first bool
			)
			_, err := pgx.ForEachRow(rows, []any{&id, &first}, func() error { unread[id] = first; return nil })
			return err
		})
		changes := queueSettlementReads(reads, landings)

		return func(writes *pgx.Batch) {
			var rows []landingRow
			for _, landing := range landings {
				if first, stands := unread[landing.ID]; stands {
					rows = append(rows, landingRow{Landing: landing})
					if first {
						changes.settle(landing.SandboxID, &Reading{Bought: landing.Reading.Bought, Disposed: landing.Reading.Disposed, Kept: landing.Reading.Kept}, nil)
					}
				}
			}
			queueRecords(writes, rows)
			changes.queue(writes)
		}
	})
	if err != nil {
		return fmt.Errorf("rewrite landings: %w", err)
	}
	return nil
}

// Checkpoint gives the last id that an unfinished backfill job has done, or nil.
func (s *Store) Checkpoint(ctx context.Context, job string) (last uuid.UUID, err error) {
	err = s.pool.QueryRow(ctx, `SELECT last_id FROM backfill_checkpoints WHERE job = $1`, job).Scan(&last)
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return last, fmt.Errorf("read the backfill's checkpoint: %w", err)
	}
	return last, nil
}

const setCheckpointSQL = `INSERT INTO backfill_checkpoints VALUES ($1, $2) ON CONFLICT (job) DO UPDATE SET last_id = $2`

// SetCheckpoint notes how far a job has come. A nil id says that it has finished.
func (s *Store) SetCheckpoint(ctx context.Context, job string, last uuid.UUID) (err error) {
	if last == uuid.Nil {
		_, err = s.pool.Exec(ctx, `DELETE FROM backfill_checkpoints WHERE job = $1`, job)
	} else {
		_, err = s.pool.Exec(ctx, setCheckpointSQL, job, last)
	}
	if err != nil {
		return fmt.Errorf("save the backfill's checkpoint: %w", err)
	}
	return nil
}

// AllSandboxes reads, across owners, a page of the sandboxes that have a wallet, in order of id.
// A ref that is not empty picks those with that id, name or wallet.
func (s *Store) AllSandboxes(ctx context.Context, ref string, after uuid.UUID, limit int) (page []Sandbox, remaining int, err error) {
	name, _ := sandbox.NormalizeName(ref)
	id, _ := uuid.Parse(ref)
	var box Sandbox
	rows, _ := s.pool.Query(ctx, `
		SELECT id, owner_address, name, wallet_address, created_at, count(*) OVER () FROM sandboxes
		WHERE id > $1 AND wallet_address IS NOT NULL AND ($3 = '' OR wallet_address = $3 OR name = $4 OR id = $5)
		ORDER BY id LIMIT $2`, after, limit, storableText(ref), name, id)
	_, err = pgx.ForEachRow(rows, []any{&box.ID, &box.Owner, &box.Name, &box.Wallet, &box.CreatedAt, &remaining}, func() error {
		page = append(page, box)
		return nil
	})
	if err != nil {
		return nil, 0, fmt.Errorf("list sandboxes: %w", err)
	}
	return page, remaining, nil
}
