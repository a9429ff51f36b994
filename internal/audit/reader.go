package audit

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/auditlog"
	"paddock/internal/base/database"
	"paddock/store"
)

const (
	factsPerPage = 1000
	// A page of the log ends with the leaf that takes it past leafBytesPerPage.
	leavesPerPage    = 20_000
	leafBytesPerPage = 2 << 20
)

// Reader reads one owner's log and facts, and nothing of another's.
type Reader struct {
	db    database.DB
	owner string
}

func NewReader(s *store.Store, owner string) Reader { return Reader{db: database.Of(s), owner: owner} }

// Log gives leaves from a position on. One statement reads them with the checkpoint and with what waits, so all three agree.
func (r Reader) Log(ctx context.Context, from int64) (*auditlog.AuditLeaves, error) {
	page := &auditlog.AuditLeaves{Owner: r.owner, Leaves: []auditlog.AuditLeaf{}}
	var (
		positions []int64
		leaves    [][]byte
	)
	err := r.db.QueryRow(ctx, `
		WITH log AS (SELECT * FROM audit_logs WHERE owner_address = $1),
		page AS (
			SELECT position, leaf FROM (
				SELECT position, leaf, sum(octet_length(leaf)) OVER (ORDER BY position ROWS UNBOUNDED PRECEDING) - octet_length(leaf) AS before
				FROM audit_leaves WHERE log_id = (SELECT id FROM log) AND position >= $2 ORDER BY position LIMIT $3) sized
			WHERE before < $4)
		SELECT coalesce((SELECT key FROM log), ''), coalesce((SELECT checkpoint FROM log), ''), now(),
			(SELECT min(noted_at) FROM unsealed WHERE owner_address = $1),
			array_agg(position ORDER BY position), array_agg(leaf ORDER BY position),
			coalesce(max(position) < (SELECT max(position) FROM audit_leaves WHERE log_id = (SELECT id FROM log)), false)
		FROM page`, r.owner, from, leavesPerPage, leafBytesPerPage,
	).Scan(&page.Key, &page.Checkpoint, &page.Now, &page.WaitingSince, &positions, &leaves, &page.More)
	if err != nil {
		return nil, fmt.Errorf("read the audit log: %w", err)
	}
	for i, position := range positions {
		page.Leaves = append(page.Leaves, auditlog.AuditLeaf{Position: position, Data: leaves[i]})
	}
	page.Now = page.Now.UTC()
	// A month that has a partition again holds only what was read back or imported since that was made.
	rows, _ := r.db.Query(ctx, `
		SELECT greatest(e.starts_at, '0001-01-01'), least(e.ends_at, '9999-01-01'), coalesce(p.made_at, now()), e.file
		FROM history_exports e LEFT JOIN history_partitions p USING (starts_at)
		WHERE p.made_at IS NULL OR e.exported_at < p.made_at ORDER BY e.exported_at DESC`)
	if page.Retired, err = pgx.CollectRows(rows, pgx.RowToStructByPos[auditlog.AuditRetirement]); err != nil {
		return nil, fmt.Errorf("read what retention has exported: %w", err)
	}
	return page, nil
}

// Position is how far a listing has come. It goes through the operations, and then through each lane of history's index.
type Position struct {
	Operation int64 `json:"o,omitempty"`
	// Lane counts from 1. It is zero while the listing is among the operations.
	Lane      int        `json:"l,omitempty"`
	CreatedAt *time.Time `json:"t,omitempty"`
	Record    uuid.UUID  `json:"r,omitzero"`
}

// List gives a page of facts, and where the next begins, which is nil after the last.
func (r Reader) List(ctx context.Context, at Position) (facts []auditlog.AuditFacts, next *Position, err error) {
	for ; at.Lane >= 0 && at.Lane <= len(r.db.Lanes); at = (Position{Lane: at.Lane + 1}) {
		rows, next, err := r.listLane(ctx, at, factsPerPage-len(facts))
		if err != nil {
			return nil, nil, fmt.Errorf("read the facts of records: %w", err)
		}
		if facts = append(facts, factsOf(rows)...); next != nil {
			return facts, next, nil
		}
	}
	return facts, nil, nil
}

func (r Reader) listLane(ctx context.Context, at Position, limit int) ([]row, *Position, error) {
	if at.Lane == 0 {
		rows, err := operations.read(ctx, r.db, r.db, "false",
			`FROM owner_log a WHERE a.owner_address = $1 AND a.id > $2 ORDER BY a.id LIMIT $3`, r.owner, at.Operation, limit)
		if len(rows) < limit {
			return rows, nil, err
		}
		at.Operation, _ = rows[limit-1].id.Operation()
		return rows, &at, err
	}
	// The index orders only by time, so it gives all that share the last time, and they are then ordered by id.
	var (
		ids   [][16]byte
		times []time.Time
	)
	batch := &pgx.Batch{}
	batch.Queue(`SELECT set_config('enable_bitmapscan', 'off', true)`)
	batch.Queue(`
		SELECT array_agg(action_id ORDER BY created_at, action_id), array_agg(created_at ORDER BY created_at, action_id) FROM (
			SELECT * FROM (
				SELECT created_at, action_id FROM history_index
				WHERE owner_key = history_key($1, $2, 0) AND created_at >= coalesce($3::timestamptz, '-infinity')
					AND (created_at > coalesce($3, '-infinity') OR action_id > $4)
				ORDER BY created_at FETCH FIRST ($5::integer) ROWS WITH TIES) oldest
			ORDER BY created_at, action_id LIMIT $5) page`, r.owner, r.db.Lanes[at.Lane-1], at.CreatedAt, at.Record, limit,
	).QueryRow(func(row pgx.Row) error { return row.Scan(&ids, &times) })
	if err := r.db.SendBatch(ctx, batch).Close(); err != nil || len(ids) == 0 {
		return nil, nil, err
	}
	rows, err := records.read(ctx, r.db, r.db, "false", `
		FROM history a WHERE a.id = ANY($2) AND a.created_at BETWEEN $3 AND $4 AND a.owner_address = $1`, r.owner, ids, times[0], times[len(times)-1])
	if len(ids) < limit {
		return rows, nil, err
	}
	at.CreatedAt, at.Record = &times[limit-1], ids[limit-1]
	return rows, &at, err
}

// hiddenSQL holds for a record with an outcome that history's index lacks.
const hiddenSQL = `a.status <> 'sent' AND NOT EXISTS (
	SELECT FROM history_index WHERE owner_key = history_key(a.owner_address, history_lane(a.status, a.action, a.agent_id), 0)
		AND created_at = a.created_at AND action_id = a.id)`

// Look gives the facts under these ids, also of an action that a dropped fork has sent back.
func (r Reader) Look(ctx context.Context, ids []auditlog.ID) ([]auditlog.AuditFacts, error) {
	var (
		recordIDs [][16]byte
		numbers   []int64
	)
	for _, id := range ids {
		if number, isOperation := id.Operation(); isOperation {
			numbers = append(numbers, number)
		} else {
			recordIDs = append(recordIDs, id)
		}
	}
	found, err := records.read(ctx, r.db, r.db, hiddenSQL,
		`FROM records a WHERE a.id = ANY($2) AND a.owner_address = $1 ORDER BY a.created_at`, r.owner, recordIDs)
	if err != nil {
		return nil, fmt.Errorf("read the facts of records: %w", err)
	}
	logged, err := operations.read(ctx, r.db, r.db, "false", `FROM owner_log a WHERE a.id = ANY($2) AND a.owner_address = $1`, r.owner, numbers)
	if err != nil {
		return nil, fmt.Errorf("read the facts of operations: %w", err)
	}
	return factsOf(append(found, logged...)), nil
}
