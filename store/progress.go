package store

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/sandbox"
)

// Progress is how far an action has come.
type Progress struct {
	ID     uuid.UUID
	Status sandbox.Status
	// Done means that the status is final and the landing, if there is one, has been read.
	Done bool
}

// ProgressOf is a cheap look at many actions. It leaves out ids that it does not know.
func (s *Store) ProgressOf(ctx context.Context, ids []uuid.UUID) ([]Progress, error) {
	rows, _ := s.pool.Query(ctx, `SELECT id, status, action_is_done(status, network_fee) FROM records WHERE id = ANY($1)`, ids)
	progress, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Progress])
	if err != nil {
		return nil, fmt.Errorf("read actions' progress: %w", err)
	}
	return progress, nil
}

// ProgressSince looks at the actions created since a time, and at older ones that are queued, held or sent, oldest first.
// Of each status it gives the newest, up to limit.
func (s *Store) ProgressSince(ctx context.Context, scope HistoryScope, since time.Time, limit int) ([]Progress, error) {
	in, value := scope.sql()
	progress, err := walkIndex(ctx, s, pgx.RowToStructByPos[Progress], `
		SELECT id, status, done FROM (
			SELECT *, row_number() OVER (PARTITION BY status ORDER BY created_at DESC, id DESC) AS place FROM (
				SELECT newest.* FROM unnest(ARRAY['queued', 'held', 'sent']) live_status, LATERAL (
					SELECT created_at, id, status, false AS done FROM actions WHERE `+in.column+` = $1::text`+in.cast+` AND status = live_status
					ORDER BY created_at DESC FETCH FIRST ($4::integer) ROWS WITH TIES) newest
				UNION ALL
				SELECT newest.*, h.* FROM unnest($2::text[]) lane,
					LATERAL `+newestSQL(in.keyColumn, "history_key($1, lane, 0)", "created_at >= $3", "$4")+` newest,
					LATERAL (SELECT status, action_is_done(status, network_fee) FROM history
						WHERE id = newest.id AND created_at = newest.created_at AND `+in.column+`::text = $1 OFFSET 0) h
			) recent
		) placed WHERE place <= $4 ORDER BY created_at, id`, value, everyLane, since, limit)
	if err != nil {
		return nil, fmt.Errorf("read recent actions' progress: %w", err)
	}
	return progress, nil
}
