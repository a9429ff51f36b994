package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	finalityPollInterval = 250 * time.Millisecond
	finalityPatience     = 10 * time.Minute
)

// diskUse is the size of all tables, with their indexes, and the position of the write-ahead log.
type diskUse struct{ tables, log float64 }

// readDisk measures the database. With settle, it first waits until every landing is final, and clears dead rows.
func (r *run) readDisk(ctx context.Context, settle bool) (use diskUse, err error) {
	ctx, cancel := context.WithTimeout(ctx, finalityPatience)
	defer cancel()
	conn, err := pgx.Connect(ctx, r.stack.DatabaseURL)
	if err != nil {
		return use, err
	}
	defer func() { _ = conn.Close(ctx) }()
	for inFlight := settle; inFlight; time.Sleep(finalityPollInterval) {
		if err := conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM in_flight)`).Scan(&inFlight); err != nil {
			return use, fmt.Errorf("wait for the landings to be final: %w", err)
		}
	}
	if settle {
		if _, err := conn.Exec(ctx, `VACUUM`); err != nil {
			return use, err
		}
	}
	err = conn.QueryRow(ctx, `
		SELECT sum(pg_total_relation_size(oid))::float8, (pg_current_wal_lsn() - '0/0')::float8
		FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace`).Scan(&use.tables, &use.log)
	return use, err
}
