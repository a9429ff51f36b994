package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type auditMetrics struct {
	sealed, reconciled        prometheus.Counter
	unsealedAge, unreconciled prometheus.Gauge
}

func (m *Metrics) defineAudit() {
	m.audit = auditMetrics{
		sealed:       m.counter("sealed_records_total", "Records and owners' operations added to the audit log."),
		unsealedAge:  m.gauge("unsealed_age_seconds", "Age of the oldest write that waits to be sealed."),
		reconciled:   m.counter("reconciled_wallets_total", "Rounds of the background reconciliation that have ended, one wallet each."),
		unreconciled: m.gauge("unreconciled_wallets", "Wallets whose records differed from the chain when they were last reconciled."),
	}
}

// Sealed counts records that were added to the audit log.
func (m *Metrics) Sealed(records int) {
	if m != nil {
		m.audit.sealed.Add(float64(records))
	}
}

// SetUnsealedAge records how long the oldest write has waited to be sealed.
func (m *Metrics) SetUnsealedAge(age time.Duration) {
	if m != nil {
		m.audit.unsealedAge.Set(age.Seconds())
	}
}

// Reconciled counts a wallet that has been held against the chain.
func (m *Metrics) Reconciled() {
	if m != nil {
		m.audit.reconciled.Inc()
	}
}

// SetUnreconciled records how many wallets differ from the chain.
func (m *Metrics) SetUnreconciled(wallets int) {
	if m != nil {
		m.audit.unreconciled.Set(float64(wallets))
	}
}
