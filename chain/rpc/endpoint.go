package rpc

import (
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"paddock/chain/rpc/internal/throttle"
	"paddock/internal/base/metrics"
)

const (
	firstBench = 500 * time.Millisecond
	maxBench   = 15 * time.Second
)

// endpoint is one node and what is known of its health.
type endpoint struct {
	index    int
	url      *url.URL
	header   http.Header
	throttle *throttle.Throttle
	metrics  *metrics.Endpoint
	logger   *slog.Logger

	// verified is set once the node has shown the right genesis hash, and cleared when it fails: what comes back at
	// the same address may be another node.
	verified  atomic.Bool
	lagging   atomic.Bool
	noBatches atomic.Bool
	estimator estimator

	// verifying is a lock that a caller can stop waiting for. It guards the last failure to verify.
	verifying    chan struct{}
	unverifiedAt time.Time
	unverifiedBy Error

	mu           sync.Mutex
	down         bool
	bench        time.Duration
	benchedUntil time.Time
	// pauses and lists are by method.
	pauses map[string]pause
	lists  map[string]listLimit
}

func newEndpoint(index int, address *url.URL, config Config) *endpoint {
	// An empty Idempotency-Key is not sent, but lets net/http repeat a request whose kept-alive connection had died.
	request := http.Request{Header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"paddock"}, "Idempotency-Key": nil}}
	if address.User != nil {
		password, _ := address.User.Password()
		request.SetBasicAuth(address.User.Username(), password)
	}
	logger := config.Logger.With("endpoint", index)
	return &endpoint{
		index: index, url: address, header: request.Header, throttle: throttle.New(config.RequestsPerSecond, logger),
		metrics: config.Metrics.RPCEndpoint(index), logger: logger,
		verifying: make(chan struct{}, 1), pauses: map[string]pause{}, lists: map[string]listLimit{},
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

// observe learns from the outcome of a request. A probe's success does not end the bench: a node may answer cheap
// calls and hang on real ones.
func (e *endpoint) observe(now time.Time, failure *Error, r request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case failure == nil:
		e.setDown(nil)
		e.throttle.Taken(r.method)
		if p, ok := e.pauses[r.method]; ok {
			p.length = 0 // The next pause starts short again.
			e.pauses[r.method] = p
		}
		if !r.probe {
			e.bench = 0
		}
	case failure.is(ErrRateLimited):
		e.pauses[r.method] = e.pauses[r.method].after(failure, now)
		e.throttle.Hold(r.method, e.pauses[r.method].until)
		failure.RetryAfter = e.pauses[r.method].until.Sub(now)
	case failure.longestList > 0:
		e.lists[r.method] = listLimit{longest: failure.longestList, learned: now}
	case !failure.local:
		e.verified.Store(false)
		e.setDown(failure)
		e.bench = max(e.bench, firstBench)
		e.benchedUntil = now.Add(e.bench)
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
