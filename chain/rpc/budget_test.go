package rpc

import (
	"log/slog"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestBudget_TakeSpare_NeverDelaysALiveCall(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		rate := rapid.Float64Range(0.2, 500).Draw(t, "rate")
		shared, alone := newBudget(rate), newBudget(rate)
		alone.capacity, alone.at = alone.live, shared.at
		start, now, spent, latest := shared.at, shared.at, 0, shared.at
		for range 200 {
			now = now.Add(time.Duration(rapid.IntRange(0, 400).Draw(t, "pause")) * time.Millisecond)
			for shared.takeSpare(now) == 0 {
				spent++
			}
			requests := rapid.IntRange(0, 20).Draw(t, "live")
			wait, _ := shared.reserve(now, requests, time.Hour*999)
			waitAlone, _ := alone.reserve(now, requests, time.Hour*999)
			require.LessOrEqual(t, wait, waitAlone+time.Microsecond)
			spent, latest = spent+requests, now.Add(wait)
		}
		require.LessOrEqual(t, float64(spent), shared.capacity+rate*latest.Sub(start).Seconds()+0.01, "together they keep to the rate")
	})
}

func TestBudget_TakeSpare_GetsAllThatLiveCallsLeave(t *testing.T) {
	t.Parallel()
	b := newBudget(100)
	start, taken := b.at, 0
	for tick := range 1000 {
		now := start.Add(time.Duration(tick) * 10 * time.Millisecond)
		if tick%4 == 0 {
			b.reserve(now, 1, time.Second)
		}
		for b.takeSpare(now) == 0 {
			taken++
		}
	}
	assert.InDelta(t, 750, taken, 2)
}

func TestBudget_Reserve_RefusesALongBacklog(t *testing.T) {
	t.Parallel()
	b := newBudget(10)
	wait, booked := b.reserve(b.at, 40, time.Second)
	assert.True(t, booked)
	assert.Equal(t, 3*time.Second, wait)
	_, booked = b.reserve(b.at, 1, time.Second)
	assert.False(t, booked)
}

func TestEndpoint_Admits_OneTrialCallAfterEachLongerBench(t *testing.T) {
	t.Parallel()
	e := newEndpoint(0, &url.URL{}, Config{Logger: slog.New(slog.DiscardHandler)})
	now := time.Now()
	for _, bench := range []time.Duration{firstBench, 2 * firstBench, 4 * firstBench} {
		e.observe(now, &Error{Kind: ErrTimeout}, false)
		e.observe(now, nil, true)
		assert.False(t, e.admits(now.Add(bench-1)))
		now = now.Add(bench)
		assert.True(t, e.admits(now))
		assert.False(t, e.admits(now))
	}
	e.observe(now, nil, false)
	assert.True(t, e.admits(now))
}

func TestSocketURLs_Derived(t *testing.T) {
	t.Parallel()
	urls, err := parseURLs("RPC", []string{"https://rpc.example/k?a=b", "http://[::1]:8899", "http://127.0.0.1:7"}, "http", "https")
	require.NoError(t, err)
	assert.Equal(t, []string{"wss://rpc.example/k?a=b", "ws://[::1]:8900", "ws://127.0.0.1:7"}, socketURLs(nil, urls))
}
