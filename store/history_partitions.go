package store

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// partitionCheckInterval is how often a store that accepts actions checks that the coming months have partitions.
const partitionCheckInterval = time.Hour

// partitionCheck says when the next check is due, in Unix seconds. A store's copies share it.
type partitionCheck struct{ dueAt atomic.Int64 }

// makePartitionsAhead makes sure of this month's partition and the next one's, by the database's clock.
// An action is filed under the month in which it was accepted, so its outcome always has a partition to go to.
func (s *Store) makePartitionsAhead(ctx context.Context) error {
	if time.Now().Unix() < s.partitions.dueAt.Load() {
		return nil
	}
	if _, err := s.pool.Exec(ctx, `SELECT make_history_partitions(ARRAY[now(), now() + interval '1 month'])`); err != nil {
		return fmt.Errorf("make the coming months' partitions: %w", err)
	}
	s.partitions.dueAt.Store(time.Now().Add(partitionCheckInterval).Unix())
	return nil
}

// makePartitionsFor makes the partitions for records that bring their own times. It commits by itself, so that the
// transaction which writes the records holds no lock that others would wait for.
func (s *Store) makePartitionsFor(ctx context.Context, times []time.Time) error {
	if _, err := s.pool.Exec(ctx, `SELECT make_history_partitions($1)`, times); err != nil {
		return fmt.Errorf("make partitions for older records: %w", err)
	}
	return nil
}
