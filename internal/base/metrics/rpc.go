package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// The outcomes of an RPC request.
const (
	RPCOK          = "ok"
	RPCRejected    = "rejected"
	RPCBehind      = "behind"
	RPCRateLimited = "rate_limited"
	RPCTimeout     = "timeout"
	RPCUnavailable = "unavailable"
	RPCMalformed   = "malformed"
)

type rpcMetrics struct {
	requests    *closedCounter
	duration    *prometheus.HistogramVec
	lastSuccess prometheus.Gauge
	endpointUp  *prometheus.GaugeVec
	subscribed  prometheus.Gauge
}

func (m *Metrics) defineRPC() {
	duration := m.describe("histogram", "rpc_duration_seconds", "Time that an RPC endpoint takes to answer.", "index")
	m.rpc = rpcMetrics{
		requests: m.closedCounter("rpc_requests_total", "RPC requests; each try and each item of a batch counts.", label{name: "method"}, label{name: "outcome"}),
		duration: register(m, prometheus.NewHistogramVec(
			prometheus.HistogramOpts{Name: duration.Name, Help: duration.Help, Buckets: networkBuckets}, []string{"index"})),
		lastSuccess: m.gauge("rpc_last_success_timestamp_seconds", "When any RPC endpoint last gave a result."),
		endpointUp:  m.gaugeVec("rpc_endpoint_up", "1 while the endpoint, numbered from 0 in the order of A4_RPC_URL, answers.", "index"),
		subscribed:  m.gauge("rpc_subscription_up", "1 while slots arrive over the WebSocket, 0 while the indexer works by its timer."),
	}
}

// DeclareRPCMethod makes the method's series exist at zero.
func (m *Metrics) DeclareRPCMethod(method string) {
	if m == nil {
		return
	}
	for _, outcome := range []string{RPCOK, RPCRejected, RPCBehind, RPCRateLimited, RPCTimeout, RPCUnavailable, RPCMalformed} {
		m.rpc.requests.with(method, outcome)
	}
}

// RPCRequest counts an RPC request.
func (m *Metrics) RPCRequest(method, outcome string) {
	if m == nil {
		return
	}
	m.rpc.requests.with(method, outcome).Inc()
	if outcome == RPCOK {
		m.rpc.lastSuccess.SetToCurrentTime()
	}
}

// SetRPCSubscribed records whether slots arrive over the WebSocket.
func (m *Metrics) SetRPCSubscribed(up bool) {
	if m != nil {
		m.rpc.subscribed.Set(oneIf(up))
	}
}

// Endpoint is the metrics of one RPC endpoint. A nil *Endpoint records nothing.
type Endpoint struct {
	up       prometheus.Gauge
	duration prometheus.Observer
}

// RPCEndpoint gives the metrics of the endpoint with that index. A URL may hold a secret, so it is never a label.
func (m *Metrics) RPCEndpoint(index int) *Endpoint {
	if m == nil {
		return nil
	}
	name := strconv.Itoa(index)
	return &Endpoint{up: m.rpc.endpointUp.WithLabelValues(name), duration: m.rpc.duration.WithLabelValues(name)}
}

// SetUp records whether the endpoint answers.
func (e *Endpoint) SetUp(up bool) {
	if e != nil {
		e.up.Set(oneIf(up))
	}
}

// Answered records the time of one exchange.
func (e *Endpoint) Answered(took time.Duration) {
	if e != nil {
		e.duration.Observe(took.Seconds())
	}
}
