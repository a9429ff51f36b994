package store

import (
	"context"
	"fmt"
	"time"

	"paddock/sandbox"
)

// Old buckets merge into wider ones, so that summing a window costs the same however many actions it holds.
// As a result, spend can stay in a window for up to a minute too long, or an hour in a window of more than a day.
var bucketTiers = []struct {
	spanSeconds, intoSeconds int
	after                    time.Duration
}{
	{1, 60, 10 * time.Minute},
	{60, 3600, 25 * time.Hour},
}

const compactionRows = 5000

// CompactUsage merges old usage buckets and drops those that no window can reach.
// Its conditions on meter are always true. They are there because Postgres uses the partial index by age only with them.
func (s *Store) CompactUsage(ctx context.Context) error {
	for _, tier := range bucketTiers {
		for moved := compactionRows; moved == compactionRows; {
			err := s.pool.QueryRow(ctx, `
				WITH moved AS (
					DELETE FROM usage_buckets WHERE ctid = ANY(ARRAY(
						SELECT ctid FROM usage_buckets WHERE meter <> '' AND span_seconds = $1 AND ends_at < now() - $3::interval
						LIMIT $4 FOR UPDATE SKIP LOCKED))
					RETURNING sandbox_id, meter, to_timestamp(ceil(extract(epoch FROM ends_at) / $2::integer) * $2::integer) ends_at, amount
				), merged AS (
					INSERT INTO usage_buckets AS old (sandbox_id, meter, ends_at, span_seconds, amount)
					SELECT sandbox_id, meter, ends_at, $2::integer, sum(amount) FROM moved GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
					ON CONFLICT (sandbox_id, meter, ends_at, span_seconds) DO UPDATE SET amount = old.amount + excluded.amount
				)
				SELECT count(*) FROM moved`, tier.spanSeconds, tier.intoSeconds, tier.after, compactionRows).Scan(&moved)
			if err != nil {
				return fmt.Errorf("merge usage buckets: %w", err)
			}
		}
	}
	_, err := s.pool.Exec(ctx, `DELETE FROM usage_buckets WHERE meter <> '' AND span_seconds = 3600 AND ends_at < now() - $1::interval`,
		sandbox.MaxWindowSeconds*time.Second)
	if err != nil {
		return fmt.Errorf("drop old usage buckets: %w", err)
	}
	return nil
}
