package rpc

import (
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"paddock/internal/base/metrics"
)

const (
	firstBench = 500 * time.Millisecond
	maxBench   = 15 * time.Second
	// firstPause doubles up to maxGuessedPause while an endpoint refuses calls and gives no Retry-After.
	firstPause      = 100 * time.Millisecond
	maxGuessedPause = 2 * time.Second
	maxPause        = 5 * time.Minute
)

// endpoint is one node and what is known of its health.
type endpoint struct {
	index   int
	url     *url.URL
	header  http.Header
	budget  *budget
	metrics *metrics.Endpoint
	logger  *slog.Logger

	// verified is set once the node has shown the right genesis hash, and cleared when it fails: what comes back at
	// the same address may be another node.
	verified  atomic.Bool
	lagging   atomic.Bool
	noBatches atomic.Bool

	// verifying is a lock that a caller can stop waiting for. It guards the last failure to verify.
	verifying    chan struct{}
	unverifiedAt time.Time
	unverifiedBy Error

	mu           sync.Mutex
	down         bool
	bench        time.Duration
	benchedUntil time.Time
	pause        time.Duration
	pausedUntil  time.Time
}

func newEndpoint(index int, address *url.URL, config Config) *endpoint {
	// An empty Idempotency-Key is not sent, but lets net/http repeat a request whose kept-alive connection had died.
	request := http.Request{Header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"paddock"}, "Idempotency-Key": nil}}
	if address.User != nil {
		password, _ := address.User.Password()
		request.SetBasicAuth(address.User.Username(), password)
	}
	return &endpoint{
		index: index, url: address, header: request.Header, budget: newBudget(config.RequestsPerSecond),
		metrics: config.Metrics.RPCEndpoint(index), logger: config.Logger.With("endpoint", index),
		verifying: make(chan struct{}, 1),
	}
}

// admits reports whether a call should prefer the endpoint. One that has sat out its time on the bench admits a single
// call, so that a node that hangs delays that call alone.
func (e *endpoint) admits(now time.Time) bool {
	if e.lagging.Load() {
		return false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.bench == 0 {
		return true
	}
	if now.Before(e.benchedUntil) {
		return false
	}
	e.bench = min(2*e.bench, maxBench)
	e.benchedUntil = now.Add(e.bench)
	return true
}

// pauseLeft is how long the endpoint still wants no calls. Background calls leave live ones a head start as long again.
func (e *endpoint) pauseLeft(now time.Time, background bool) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.pausedUntil.IsZero() {
		return 0
	}
	left := e.pausedUntil.Sub(now)
	if background {
		left += e.pause
	}
	return max(left, 0)
}

// observe learns from the outcome of a request. A probe's success does not end the bench: a node may answer cheap
// calls and hang on real ones.
func (e *endpoint) observe(now time.Time, failure *Error, probe bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case failure == nil:
		e.setDown(nil)
		if !probe {
			e.bench = 0
		}
	case failure.is(ErrRateLimited):
		e.startPause(now, failure.RetryAfter)
		failure.RetryAfter = e.pausedUntil.Sub(now)
	case !failure.local:
		e.verified.Store(false)
		e.setDown(failure)
		e.bench = max(e.bench, firstBench)
		e.benchedUntil = now.Add(e.bench)
	}
}

func (e *endpoint) startPause(now time.Time, asked time.Duration) {
	switch {
	case asked > 0:
		e.pause = min(asked, maxPause)
	case now.Before(e.pausedUntil):
		return // One of a burst of refusals.
	case now.Before(e.pausedUntil.Add(e.pause)):
		e.pause = min(2*e.pause, maxGuessedPause)
	default:
		e.pause = firstPause
	}
	if until := now.Add(e.pause); until.After(e.pausedUntil) {
		e.pausedUntil = until
	}
}

func (e *endpoint) setDown(failure *Error) {
	down := failure != nil
	e.metrics.SetUp(!down)
	switch {
	case down && !e.down:
		e.logger.Warn("RPC endpoint is down", "error", failure.Error())
	case !down && e.down:
		e.logger.Info("RPC endpoint is back")
	}
	e.down = down
}
