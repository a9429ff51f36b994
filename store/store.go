// Package store keeps Paddock's state in Postgres. It holds the migrations, every query and every
// transaction boundary. Its methods take many rows at once, so that callers can share a commit.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"paddock/internal/base/metrics"
	"paddock/store/internal/shares"
)

const defaultMaxConns = 16

// sessionSettings apply to every connection.
//   - A frozen process or a lost host must not hold a sandbox's lock for long.
//   - Signed bytes are sent as soon as their commit returns, so commits must be durable.
//   - Planning costs more than most statements, so each is planned once. That may be while its tables are small,
//     so plans are kept on their indexes.
//   - Only what Paddock itself writes is queued for the audit log.
const sessionSettings = `
	SET idle_in_transaction_session_timeout = '5s';
	SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3; SET tcp_user_timeout = '15s';
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
	SET default_transaction_isolation = 'read committed';
	SET plan_cache_mode = force_generic_plan;
	SET enable_seqscan = off;
	SET jit = off;
	SET paddock.sealing = on;
	SET TIME ZONE 'UTC'`

// ErrNotFound means that no row matches.
var ErrNotFound = errors.New("not found")

// Config says how to reach Postgres.
type Config struct {
	URL string
	// MaxConns bounds the pool. The default is 16.
	MaxConns int
	// Metrics may be nil.
	Metrics *metrics.Metrics
	// Logger is told of a long migration's progress, and of what retention moves. It may be nil.
	Logger *slog.Logger
}

// Store is a pool of connections to Paddock's database.
type Store struct {
	pool    *pgxpool.Pool
	metrics *metrics.Metrics
	logger  *slog.Logger
	// programs is set in a worker's store, by SigningWith.
	programs   *programSet
	partitions *partitionCheck
	held       *heldSandboxes
}

// Open connects and brings the schema up to date. Several services may do so at once.
func Open(ctx context.Context, config Config) (*Store, error) {
	s, err := Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	if err = s.migrate(ctx); err == nil {
		err = s.makePartitionsAhead(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Connect connects without changing the schema.
func Connect(ctx context.Context, config Config) (*Store, error) {
	poolConfig, err := pgxpool.ParseConfig(config.URL)
	if err != nil {
		// The parser's error quotes the URL, and cannot always find the password to hide it.
		return nil, errors.New("the database URL does not parse: write postgres://user:password@host:port/database")
	}
	poolConfig.MaxConns = defaultMaxConns
	if config.MaxConns > 0 {
		poolConfig.MaxConns = int32(min(config.MaxConns, 10_000))
	}
	poolConfig.AfterConnect, poolConfig.PrepareConn = setUpConnection, prepareConnection
	poolConfig.ConnConfig.Tracer = shares.New(int(poolConfig.MaxConns))
	pool, err := pgxpool.NewWithConfig(ctx, poolConfig)
	if err != nil {
		return nil, fmt.Errorf("connect to Postgres: %w", err)
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("connect to Postgres: %w", err)
	}
	logger := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	return &Store{pool: pool, metrics: config.Metrics, logger: logger, partitions: &partitionCheck{}, held: &heldSandboxes{}}, nil
}

// Close waits for queries under way and closes the pool.
func (s *Store) Close() { s.pool.Close() }

// Ping reports whether Postgres answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// PoolStat describes the pool's connections.
func (s *Store) PoolStat() *pgxpool.Stat { return s.pool.Stat() }

// IsBadRow reports whether Postgres refused a value, so that the rest of a batch can succeed without that row.
func IsBadRow(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (strings.HasPrefix(pgErr.Code, "22") || strings.HasPrefix(pgErr.Code, "23") || strings.HasPrefix(pgErr.Code, "54"))
}

// inTx commits if work returns nil. After an error the caller cannot know whether the commit happened.
func (s *Store) inTx(ctx context.Context, work func(pgx.Tx) error) error {
	if err := pgx.BeginFunc(ctx, s.pool, work); err != nil {
		return err
	}
	s.metrics.Commit()
	return nil
}

// commitBatch runs statements in one round trip and one implicit transaction.
func (s *Store) commitBatch(ctx context.Context, batch *pgx.Batch) error {
	if err := s.pool.SendBatch(ctx, batch).Close(); err != nil {
		return err
	}
	s.metrics.Commit()
	return nil
}

// Locks are taken in id order, and before any other row, so that no two transactions wait for each other.
const lockSandboxesSQL = `SELECT FROM sandboxes WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE`

// lockSandboxes takes the signing lock of each sandbox until the transaction ends.
func lockSandboxes(ctx context.Context, tx pgx.Tx, ids ...uuid.UUID) error {
	_, err := tx.Exec(ctx, lockSandboxesSQL, ids)
	return err
}

// column picks one value from each row, to pass as an array.
func column[Row, Value any](rows []Row, pick func(Row) Value) []Value {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = pick(row)
	}
	return values
}
