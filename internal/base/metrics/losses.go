package metrics

import "github.com/prometheus/client_golang/prometheus"

type lossMetrics struct {
	stops   prometheus.Counter
	checked prometheus.Gauge
}

func (m *Metrics) defineLosses() {
	m.losses.stops = m.counter("loss_stops_total", "Sandboxes that a loss limit has stopped.")
	m.losses.checked = m.gauge("loss_last_check_timestamp_seconds", "When an indexer last checked every loss limit.")
}

// LossStops counts sandboxes that a loss limit has stopped.
func (m *Metrics) LossStops(sandboxes int) {
	if m != nil {
		m.losses.stops.Add(float64(sandboxes))
	}
}

// LossLimitsChecked records that every loss limit has just been checked.
func (m *Metrics) LossLimitsChecked() {
	if m != nil {
		m.losses.checked.SetToCurrentTime()
	}
}
