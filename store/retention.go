package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"paddock/internal/base/exportfile"
)

const (
	// readBackGrace is how long a month stays after it has been read back, or has had other records added since its export.
	readBackGrace = 7 * 24 * time.Hour
	keysPerCommit = 2000

	// While retention waits for a table's lock, every action waits behind it. So it waits briefly, and tries again.
	tableLockPatienceSQL = `SET LOCAL lock_timeout = '200ms'`
	tableLockTries       = 20
	tableLockPause       = 2 * time.Second
)

// partition is a row of history_partitions.
type partition struct {
	Name string
	// ExportFile is empty unless an export has begun and the partition has not changed since.
	ExportFile string
}

func (p partition) table(parent string) string {
	return pgx.Identifier{parent + "_" + p.Name}.Sanitize()
}

// RetireHistory moves each month of history that ended more than keep ago into a file in dir, and then drops it, with its
// idempotency keys. It leaves a month while one of its actions is under way. Each step can be repeated, so a run that is
// cut short loses nothing. While one process does this, it does nothing in the others.
func (s *Store) RetireHistory(ctx context.Context, keep time.Duration, dir string) error {
	// The lock lasts as long as this connection, which is not the pool's because an export can take hours.
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return fmt.Errorf("retire history: %w", err)
	}
	defer conn.Close(context.WithoutCancel(ctx))
	var alone bool
	if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock('history_partitions'::regclass::bigint)`).Scan(&alone); err != nil {
		return fmt.Errorf("retire history: %w", err)
	}
	if !alone {
		return nil
	}
	rows, _ := s.pool.Query(ctx, `
		SELECT name, coalesce(export_file, '') FROM history_partitions p
		WHERE ends_at < now() - $1::interval AND `+isSettledSQL+`
			AND NOT EXISTS (SELECT FROM history_exports e WHERE e.starts_at = p.starts_at AND e.exported_at < p.made_at AND p.made_at > now() - $2::interval)
		ORDER BY starts_at`, keep, readBackGrace)
	due, err := pgx.CollectRows(rows, pgx.RowToStructByPos[partition])
	if err != nil {
		return fmt.Errorf("list the months of history to retire: %w", err)
	}
	for _, month := range due {
		if failure := s.retire(ctx, month, dir); failure != nil {
			err = errors.Join(err, fmt.Errorf("retire the history of %s: %w", month.Name, failure))
		}
	}
	return err
}

// isSettledSQL holds for a partition p that no queued or unfinalized action belongs to, and that is all in the books.
const isSettledSQL = `
	NOT EXISTS (SELECT FROM book_queue WHERE created_at >= p.starts_at AND created_at < p.ends_at) AND
	NOT EXISTS (SELECT FROM actions WHERE created_at >= p.starts_at AND created_at < p.ends_at)
	AND NOT EXISTS (SELECT FROM in_flight f WHERE (
		SELECT true FROM history WHERE id = f.action_id AND created_at >= p.starts_at AND created_at < p.ends_at))`

func (s *Store) retire(ctx context.Context, month partition, dir string) error {
	exported, err := s.isExported(ctx, month, dir)
	if err == nil && !exported {
		month.ExportFile = fmt.Sprintf("history-%s-%s.jsonl.gz", month.Name, uuid.Must(uuid.NewV7()))
		err = s.export(ctx, month, dir)
	}
	if err != nil {
		return err
	}
	if err := s.forgetKeys(ctx, month); err != nil {
		return err
	}
	if err := s.dropPartition(ctx, month); err != nil {
		return err
	}
	s.logger.InfoContext(ctx, "history retired", "month", month.Name)
	return nil
}

// isExported reports whether an earlier run, which did not get to drop the month, left a file that still holds all of it.
func (s *Store) isExported(ctx context.Context, month partition, dir string) (bool, error) {
	var records int
	err := s.pool.QueryRow(ctx, `SELECT records FROM history_exports WHERE file = $1`, month.ExportFile).Scan(&records)
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	inFile, fileErr := exportfile.Count(filepath.Join(dir, month.ExportFile))
	return fileErr == nil && inFile == records, err
}

func (s *Store) export(ctx context.Context, month partition, dir string) error {
	// The lock waits out the writers that began too soon to see the mark. Every later one clears it.
	err := s.underTableLock(ctx, month.table("history")+` IN SHARE MODE`, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE history_partitions SET export_file = $2 WHERE name = $1`, month.Name, month.ExportFile)
		return err
	})
	if err != nil {
		return err
	}
	var records int
	if err := s.pool.QueryRow(ctx, `SELECT count(*) FROM `+month.table("history")).Scan(&records); err != nil || records == 0 {
		return err
	}
	path := filepath.Join(dir, month.ExportFile)
	written, err := exportfile.Write(path, filepath.Join(dir, "history-"+month.Name+".partial"), s.exportedRecords(ctx, month))
	if err != nil {
		return err
	}
	noted, err := s.pool.Exec(ctx, `
		INSERT INTO history_exports (file, starts_at, ends_at, records)
		SELECT export_file, starts_at, ends_at, $2 FROM history_partitions WHERE export_file = $1 AND $3`, month.ExportFile, records, written == records)
	if err != nil {
		return err
	}
	if noted.RowsAffected() == 0 {
		return errors.Join(errChanged, os.Remove(path))
	}
	s.logger.InfoContext(ctx, "history exported", "month", month.Name, "file", path, "records", records)
	return nil
}

var errChanged = errors.New("it changed during its export, and will be exported again")

// forgetKeys frees the month's idempotency keys. It comes before the drop, so that no key names a record that is gone.
func (s *Store) forgetKeys(ctx context.Context, month partition) error {
	for after := &(uuid.UUID{}); after != nil; {
		err := s.pool.QueryRow(ctx, `
			WITH page AS (SELECT id, sandbox_id, agent_id, idempotency_key FROM `+month.table("history")+` WHERE id > $1 ORDER BY id LIMIT $2),
			forgotten AS (
				DELETE FROM idempotency_keys WHERE ctid = ANY(ARRAY(
					SELECT (SELECT k.ctid FROM idempotency_keys k WHERE `+keyOfRecordSQL+`) FROM page h)))
			SELECT (SELECT id FROM page ORDER BY id DESC LIMIT 1)`, *after, keysPerCommit).Scan(&after)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) dropPartition(ctx context.Context, month partition) error {
	return s.underTableLock(ctx, `history, history_index`, func(tx pgx.Tx) error {
		unchanged, err := tx.Exec(ctx, `DELETE FROM history_partitions p WHERE name = $1 AND export_file = $2 AND `+isSettledSQL, month.Name, month.ExportFile)
		if err != nil {
			return err
		}
		if unchanged.RowsAffected() == 0 {
			return errChanged
		}
		_, err = tx.Exec(ctx, `DROP TABLE `+month.table("history")+`, `+month.table("history_index"))
		return err
	})
}

// underTableLock runs work in a transaction that begins with LOCK and the given words.
func (s *Store) underTableLock(ctx context.Context, lock string, work func(pgx.Tx) error) error {
	for try := 1; ; try++ {
		err := s.inTx(ctx, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, tableLockPatienceSQL+`; LOCK `+lock); err != nil {
				return err
			}
			return work(tx)
		})
		if !isLockTimeout(err) || try == tableLockTries {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(tableLockPause):
		}
	}
}
