package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const rollbackTimeout = 2 * time.Second

// writeStep queues a transaction's writes, once its reads have been answered.
type writeStep func(writes *pgx.Batch)

// inPipelinedTx runs a transaction in two round trips, which is as briefly as it can hold its locks:
// BEGIN with the reads, then the writes with COMMIT.
func (s *Store) inPipelinedTx(ctx context.Context, plan func(reads *pgx.Batch) writeStep) error {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	defer rollbackIfOpen(ctx, conn.Conn())

	reads := &pgx.Batch{}
	reads.Queue(`BEGIN`)
	write := plan(reads)
	if err := conn.SendBatch(ctx, reads).Close(); err != nil {
		return err
	}
	writes := &pgx.Batch{}
	write(writes)
	writes.Queue(`COMMIT`)
	if err := conn.SendBatch(ctx, writes).Close(); err != nil {
		return err
	}
	s.metrics.Commit()
	return nil
}

// A failed rollback needs no handling: the pool closes a connection that is released inside a transaction.
func rollbackIfOpen(ctx context.Context, conn *pgx.Conn) {
	if conn.IsClosed() || conn.PgConn().TxStatus() == 'I' {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer cancel()
	_, _ = conn.Exec(ctx, `ROLLBACK`)
}
