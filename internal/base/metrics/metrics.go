// Package metrics holds every Prometheus metric of the services.
//
// Labels come from closed sets, so the number of series does not grow with use. A nil *Metrics records nothing.
// No label is named job, service or endpoint, which Prometheus and its operator put on every target.
package metrics

import (
	"net/http"
	"runtime"
	"time"

	"paddock/internal/base/names"
	"paddock/sandbox"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Metrics is one process's metrics, on a registry of their own.
type Metrics struct {
	registry *prometheus.Registry
	catalog  []Entry

	buildInfo *prometheus.GaugeVec
	ready     *prometheus.GaugeVec
	stages    map[Stage]stageMetrics

	actions, refusals            *closedCounter
	feesPaid, violations         prometheus.Counter
	partlyJudged                 prometheus.Counter
	decodeFailures, commits      prometheus.Counter
	rebroadcasts, requeued       prometheus.Counter
	falseExpiries                prometheus.Counter
	forks, deposits              prometheus.Counter
	queueDepth, queueAge         prometheus.Gauge
	oldestSent, unread           prometheus.Gauge
	indexerLag, indexerTick      prometheus.Gauge
	backfill, webhooks, requests *closedCounter
	backfillRemaining            *prometheus.GaugeVec

	rpc    rpcMetrics
	pool   *poolCollector
	audit  auditMetrics
	losses lossMetrics
	fleet  fleetMetrics
}

// New makes the metrics, with every known series present at zero so that its first increase shows in a rate.
func New() *Metrics {
	m := &Metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.buildInfo = m.gaugeVec("build_info", "Always 1; the labels name the running build.", "component", "version", "goversion")
	m.ready = m.gaugeVec("dependency_up", "1 while the service's last check of the dependency passed.", "dependency")
	m.defineStages()
	m.defineActions()
	m.defineIndexer()
	m.defineAudit()
	m.defineFleet()
	m.defineLosses()
	m.defineRPC()
	m.definePool()
	return m
}

func (m *Metrics) defineActions() {
	m.actions = m.closedCounter("actions_total", "Actions that entered a status.",
		label{"status", names.Of(sandbox.Statuses())})
	m.refusals = m.closedCounter("refusals_total", "Refusals, recorded or not.", label{name: "code"})
	m.requests = m.closedCounter("http_requests_total", "Answers of the API, by class of status code.",
		label{"class", []string{"2xx", "3xx", "4xx", "5xx"}})
	m.queueDepth = m.gauge("queue_depth", "Accepted actions that wait for a worker.")
	m.queueAge = m.gauge("queue_oldest_age_seconds", "Age of the oldest action that waits for a worker.")
	m.requeued = m.counter("requeued_total", "Actions that the sweeper put on the queue again.")
	m.rebroadcasts = m.counter("rebroadcasts_total", "Signed transactions sent again.")
	m.commits = m.counter("db_commits_total", "Database transactions committed.")
	m.webhooks = m.closedCounter("webhook_deliveries_total", "Attempts to deliver a webhook.",
		label{"outcome", []string{"delivered", "retried", "failed"}})
}

func (m *Metrics) defineIndexer() {
	m.oldestSent = m.gauge("oldest_sent_age_seconds", "Age of the oldest action that is sent and has no outcome.")
	m.unread = m.gauge("unread_landings", "Actions on chain whose transaction is not read yet.")
	m.indexerLag = m.gauge("indexer_lag_slots", "Slots between the chain's tip and the indexer's last full pass.")
	m.indexerTick = m.gauge("indexer_last_pass_timestamp_seconds", "When the indexer last reported its lag.")
	m.violations = m.counter("landing_violations_total", "Landings that broke their sandbox's rules; each pauses the sandbox.")
	m.partlyJudged = m.counter("landings_partly_judged_total", "Landings held only to their worst case, because the rules or policies that signed them could not be had.")
	m.decodeFailures = m.counter("decode_failures_total", "Landed transactions that could not be decoded.")
	m.feesPaid = m.counter("fees_paid_lamports_total", "Network fees that sandboxes paid.")
	m.forks = m.counter("fork_reverts_total", "Landings that went back to sent because their fork was dropped.")
	m.falseExpiries = m.counter("false_expiries_total", "Actions that were recorded as expired and then found on chain.")
	m.deposits = m.counter("external_records_total", "Transactions recorded that Paddock did not send, such as deposits.")
	m.backfill = m.closedCounter("backfill_records_total", "Records that a backfill has handled.", label{name: "task"}, label{name: "outcome"})
	m.backfillRemaining = m.gaugeVec("backfill_remaining", "Records that a running backfill expects still to handle.", "task")
}

// Handler serves the metrics in Prometheus's format.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.Gatherer(), promhttp.HandlerOpts{})
}

// Gatherer reads the metrics in process.
func (m *Metrics) Gatherer() prometheus.Gatherer {
	if m == nil {
		return prometheus.NewRegistry()
	}
	return m.registry
}

// Register adds a collector. It panics if the collector's names are taken.
func (m *Metrics) Register(collector prometheus.Collector) {
	if m != nil {
		m.registry.MustRegister(collector)
	}
}

// SetBuild names the running service and its version.
func (m *Metrics) SetBuild(service, version string) {
	if m != nil {
		m.buildInfo.WithLabelValues(service, version, runtime.Version()).Set(1)
	}
}

// SetDependency records the outcome of a readiness check.
func (m *Metrics) SetDependency(name string, up bool) {
	if m != nil {
		m.ready.WithLabelValues(name).Set(oneIf(up))
	}
}

// Action counts an action that entered the status.
func (m *Metrics) Action(status string) {
	if m != nil {
		m.actions.with(status, "").Inc()
	}
}

// DeclareRefusal makes the code's series exist at zero.
func (m *Metrics) DeclareRefusal(code string) {
	if m != nil {
		m.refusals.with(code, "")
	}
}

// Refusal counts a refusal.
func (m *Metrics) Refusal(code string) {
	if m != nil {
		m.refusals.with(code, "").Inc()
	}
}

// HTTPRequest counts an answer of the API.
func (m *Metrics) HTTPRequest(status int) {
	if m != nil {
		classes := [...]string{"2xx", "3xx", "4xx", "5xx"}
		m.requests.with(classes[min(max(status/100, 2), 5)-2], "").Inc()
	}
}

// Webhook counts a delivery attempt: "delivered", "retried" or "failed".
func (m *Metrics) Webhook(outcome string) {
	if m != nil {
		m.webhooks.with(outcome, "").Inc()
	}
}

// FeesPaid adds a landing's network fee.
func (m *Metrics) FeesPaid(lamports uint64) {
	if m != nil {
		m.feesPaid.Add(float64(lamports))
	}
}

// LandingViolation counts a landing that broke its sandbox's rules.
func (m *Metrics) LandingViolation() {
	if m != nil {
		m.violations.Inc()
	}
}

// LandingPartlyJudged counts a landing that was held only to its worst case.
func (m *Metrics) LandingPartlyJudged() {
	if m != nil {
		m.partlyJudged.Inc()
	}
}

// DecodeFailure counts a landed transaction that could not be decoded.
func (m *Metrics) DecodeFailure() {
	if m != nil {
		m.decodeFailures.Inc()
	}
}

// Commit counts a database commit.
func (m *Metrics) Commit() {
	if m != nil {
		m.commits.Inc()
	}
}

// Requeued counts actions that the sweeper enqueued again.
func (m *Metrics) Requeued(actions int) {
	if m != nil {
		m.requeued.Add(float64(actions))
	}
}

// Rebroadcast counts a transaction sent again.
func (m *Metrics) Rebroadcast() {
	if m != nil {
		m.rebroadcasts.Inc()
	}
}

// ForkRevert counts a landing lost with its fork.
func (m *Metrics) ForkRevert() {
	if m != nil {
		m.forks.Inc()
	}
}

// FalseExpiry counts an expired action whose landing has turned up.
func (m *Metrics) FalseExpiry() {
	if m != nil {
		m.falseExpiries.Inc()
	}
}

// ExternalRecord counts a recorded transaction that Paddock did not send.
func (m *Metrics) ExternalRecord() {
	if m != nil {
		m.deposits.Inc()
	}
}

// SetQueue records how many actions wait for a worker, and the age of the oldest.
func (m *Metrics) SetQueue(depth int, oldest time.Duration) {
	if m != nil {
		m.queueDepth.Set(float64(depth))
		m.queueAge.Set(oldest.Seconds())
	}
}

// SetInFlight records the age of the oldest sent action, and how many landings are not read yet.
func (m *Metrics) SetInFlight(oldestSent time.Duration, unread int) {
	if m != nil {
		m.oldestSent.Set(oldestSent.Seconds())
		m.unread.Set(float64(unread))
	}
}

// SetIndexerLag records the indexer's lag, and that it is alive: a stuck indexer shows by no longer calling it.
func (m *Metrics) SetIndexerLag(slots uint64) {
	if m != nil {
		m.indexerLag.Set(float64(slots))
		m.indexerTick.SetToCurrentTime()
	}
}

// Backfill counts a record that a backfill job handled.
func (m *Metrics) Backfill(job, outcome string) {
	if m != nil {
		m.backfill.with(job, outcome).Inc()
	}
}

// SetBackfillRemaining records how many records the job expects still to handle.
func (m *Metrics) SetBackfillRemaining(job string, records int) {
	if m != nil {
		m.backfillRemaining.WithLabelValues(job).Set(float64(records))
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
