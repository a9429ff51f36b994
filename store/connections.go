package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"paddock/internal/base/priority"
	"paddock/store/internal/shares"
)

const (
	// readOnlyLife is how long a connection that cannot write is kept. It serves reads meanwhile.
	readOnlyLife = time.Second
	connectedAt  = "connected at"
)

func setUpConnection(ctx context.Context, conn *pgx.Conn) error {
	useBinaryUUIDs(conn.TypeMap())
	_, err := conn.Exec(ctx, sessionSettings)
	conn.PgConn().CustomData()[connectedAt] = time.Now()
	return err
}

// prepareConnection runs before each use of a connection. One that it turns down is closed, and another is taken.
// A failover can leave connections to a server that is now a standby, and only a new connection finds the primary.
func prepareConnection(ctx context.Context, conn *pgx.Conn) (usable bool, err error) {
	server := conn.PgConn()
	readOnly := server.ParameterStatus("default_transaction_read_only") == "on" || server.ParameterStatus("in_hot_standby") == "on"
	if since, _ := server.CustomData()[connectedAt].(time.Time); readOnly && time.Since(since) > readOnlyLife {
		return false, nil
	}
	return shares.LimitTime(ctx, conn) == nil, ctx.Err()
}

// CheckWrites reports whether Postgres can commit a write. It changes no data of Paddock's.
func (s *Store) CheckWrites(ctx context.Context) error {
	if _, err := s.pool.Exec(priority.WithTier(ctx, priority.Owner), `SELECT probe_write()`); err != nil {
		return fmt.Errorf("commit a write: %w", err)
	}
	return nil
}
