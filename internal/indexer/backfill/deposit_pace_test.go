package backfill

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// idleRate plays an hour of the watcher's timer over wallets in which nothing happens, and gives its calls a second.
func idleRate(wallets int) float64 {
	const seconds = 3600
	p, calls, polled := pace{stretch: 1}, 0, 0
	for second := range seconds {
		now := time.Unix(int64(second), 0)
		if !now.Before(p.nextPoll) {
			page := min(wallets-polled, pollSize)
			if polled += page; page < pollSize {
				polled = 0
			}
			p.polled(now, page, page < pollSize)
			calls++
		}
		if !now.Before(p.nextRoutine) {
			p.scannedByRoutine(now)
			calls++
		}
	}
	return float64(calls) / seconds
}

func TestPace_IdleFleets_StayWithinTheirBills(t *testing.T) {
	t.Parallel()
	require.InDelta(t, 0.15, idleRate(10), 0.005)
	require.InDelta(t, 1.34, idleRate(10_000), 0.02)
	require.InDelta(t, 1.5, idleRate(1_000_000), 0.02)
}
