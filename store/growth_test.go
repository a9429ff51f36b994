package store

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// grownPen has one sandbox with that many records, and their spend spread evenly over 30 days.
func grownPen(b *testing.B, records int) *pen {
	p := newPen(b, openStore(b))
	growHistory(p, records)
	p.exec(`
		INSERT INTO usage_buckets
		SELECT $1, 'outflow', date_trunc('second', now() - n * interval '30 days' / $2::integer), 1, count(*)
		FROM generate_series(1, $2::integer) n GROUP BY 3`, p.SandboxID, records)
	require.NoError(b, p.CompactUsage(b.Context()))
	p.exec(`VACUUM ANALYZE`)
	return p
}

// BenchmarkGrowth takes turns between 100,000 and 1,000,000 records, and reports the ratio of their times.
func BenchmarkGrowth(b *testing.B) {
	pens := [2]*pen{grownPen(b, 100_000), grownPen(b, 1_000_000)}
	compare := func(name string, read func(size int) error) {
		b.Run(name, func(b *testing.B) {
			var took [2][]time.Duration
			for b.Loop() {
				for size := range pens {
					started := time.Now()
					require.NoError(b, read(size))
					took[size] = append(took[size], time.Since(started))
				}
			}
			median := func(size int) float64 { return slices.Sorted(slices.Values(took[size]))[len(took[size])/2].Seconds() }
			b.ReportMetric(1000*median(1), "ms-at-1M")
			b.ReportMetric(median(1)/median(0), "ratio")
		})
	}
	compare("limit check", func(size int) error {
		_, err := pens[size].Usage(b.Context(), pens[size].SandboxID, dayOfOutflow, nil)
		return err
	})
	compare("history", func(size int) error {
		_, _, err := pens[size].History(b.Context(), HistoryQuery{HistoryScope: HistoryScope{SandboxID: pens[size].SandboxID}, Limit: 20})
		return err
	})
}
