package metrics

import (
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"

	"paddock/sandbox"
)

// Worth is how a set of sandboxes stands. Value and Profit are in lamports.
type Worth struct{ Value, Profit, LowWallets int64 }

// worthGauges have no series until they are set, since a zero would pass for a figure.
type worthGauges struct{ value, profit, low *prometheus.GaugeVec }

func (g worthGauges) set(worth Worth, labels ...string) {
	g.value.WithLabelValues(labels...).Set(float64(worth.Value))
	g.profit.WithLabelValues(labels...).Set(float64(worth.Profit))
	g.low.WithLabelValues(labels...).Set(float64(worth.LowWallets))
}

type fleetMetrics struct {
	whole, byLabel worthGauges
	outcomes, fees *prometheus.CounterVec
	toLand         *prometheus.HistogramVec
	// labels has, for each sandbox, those of its labels that the operator lists.
	labels atomic.Pointer[map[uuid.UUID][]string]
}

func (m *Metrics) defineFleet() {
	f := &m.fleet
	f.whole = worthGauges{
		value:  m.gaugeVec("fleet_value_lamports", "All sandboxes' SOL, and what their holdings would sell for."),
		profit: m.gaugeVec("fleet_profit_lamports", "All sandboxes' realized and unrealized profit since their start, less fees."),
		low:    m.gaugeVec("fleet_low_wallets", "Wallets that were funded, are not archived, and hold under 0.01 SOL."),
	}
	f.byLabel = worthGauges{
		value:  m.gaugeVec("label_value_lamports", "The value of the sandboxes with a label.", "label"),
		profit: m.gaugeVec("label_profit_lamports", "The profit of the sandboxes with a label.", "label"),
		low:    m.gaugeVec("label_low_wallets", "Wallets with a label that are low on SOL.", "label"),
	}
	f.outcomes = m.counterVec("label_actions_total", "Signed actions of sandboxes with a label that landed, failed or expired.", "label", "status")
	f.fees = m.counterVec("label_fees_paid_lamports_total", "Network fees that sandboxes with a label paid.", "label")
	toLand := m.describe("histogram", "label_land_duration_seconds", "Time from signing to landing, for sandboxes with a label.", "label")
	f.toLand = register(m, prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: toLand.Name, Help: toLand.Help, Buckets: chainBuckets}, []string{"label"}))
}

// DeclareLabel starts a label's counters at zero.
func (m *Metrics) DeclareLabel(label string) {
	if m == nil {
		return
	}
	for _, status := range []sandbox.Status{sandbox.StatusLanded, sandbox.StatusFailed, sandbox.StatusExpired} {
		m.fleet.outcomes.WithLabelValues(label, string(status))
	}
	m.fleet.fees.WithLabelValues(label)
	m.fleet.toLand.WithLabelValues(label)
}

// SetLabels says under which declared labels each sandbox counts.
func (m *Metrics) SetLabels(bySandbox map[uuid.UUID][]string) {
	if m != nil {
		m.fleet.labels.Store(&bySandbox)
	}
}

// SetWorth records how the whole fleet stands, and each declared label.
func (m *Metrics) SetWorth(whole Worth, byLabel map[string]Worth) {
	if m == nil {
		return
	}
	m.fleet.whole.set(whole)
	for label, worth := range byLabel {
		m.fleet.byLabel.set(worth, label)
	}
}

func (m *Metrics) labelsOf(sandboxID uuid.UUID) []string {
	if m == nil {
		return nil
	}
	if labels := m.fleet.labels.Load(); labels != nil {
		return (*labels)[sandboxID]
	}
	return nil
}

// LabelOutcome counts a signed action's outcome under its sandbox's labels. age runs from the signing.
func (m *Metrics) LabelOutcome(sandboxID uuid.UUID, status sandbox.Status, age time.Duration) {
	for _, label := range m.labelsOf(sandboxID) {
		m.fleet.outcomes.WithLabelValues(label, string(status)).Inc()
		if status != sandbox.StatusExpired {
			m.fleet.toLand.WithLabelValues(label).Observe(age.Seconds())
		}
	}
}

// LabelFees adds a landing's network fee under its sandbox's labels.
func (m *Metrics) LabelFees(sandboxID uuid.UUID, lamports uint64) {
	for _, label := range m.labelsOf(sandboxID) {
		m.fleet.fees.WithLabelValues(label).Add(float64(lamports))
	}
}
