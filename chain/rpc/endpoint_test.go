package rpc

import (
	"log/slog"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEndpoint_Admits_OneTrialCallAfterEachLongerBench(t *testing.T) {
	t.Parallel()
	e := newEndpoint(0, &url.URL{}, Config{Logger: slog.New(slog.DiscardHandler)})
	now := time.Now()
	for _, bench := range []time.Duration{firstBench, 2 * firstBench, 4 * firstBench} {
		e.observe(now, &Error{Kind: ErrTimeout}, request{})
		e.observe(now, nil, request{probe: true})
		assert.False(t, e.admits(now.Add(bench-1)))
		now = now.Add(bench)
		assert.True(t, e.admits(now))
		assert.False(t, e.admits(now))
	}
	e.observe(now, nil, request{})
	assert.True(t, e.admits(now))
}

func TestSocketURLs_Derived(t *testing.T) {
	t.Parallel()
	urls, err := parseURLs("RPC", []string{"https://rpc.example/k?a=b", "http://[::1]:8899", "http://127.0.0.1:7"}, "http", "https")
	require.NoError(t, err)
	assert.Equal(t, []string{"wss://rpc.example/k?a=b", "ws://[::1]:8900", "ws://127.0.0.1:7"}, socketURLs(nil, urls))
}
