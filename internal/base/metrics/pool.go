package metrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// PoolStat is the state of a database pool; *pgxpool.Stat is one.
type PoolStat interface {
	AcquiredConns() int32
	IdleConns() int32
	MaxConns() int32
	EmptyAcquireWaitTime() time.Duration
}

type poolCollector struct {
	read                   atomic.Pointer[func() PoolStat]
	connections, max, wait *prometheus.Desc
}

func (m *Metrics) definePool() {
	desc := func(kind, name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(m.describe(kind, name, help, labels...).Name, help, labels, nil)
	}
	m.pool = register(m, &poolCollector{
		connections: desc("gauge", "db_pool_connections", "Database connections that are busy or idle.", "state"),
		max:         desc("gauge", "db_pool_max_connections", "The most connections that the pool opens."),
		wait:        desc("counter", "db_pool_wait_seconds_total", "Time spent waiting for a free database connection."),
	})
}

// WatchPool reports a database pool, read at each scrape.
func (m *Metrics) WatchPool(read func() PoolStat) {
	if m != nil {
		m.pool.read.Store(&read)
	}
}

func (c *poolCollector) Describe(out chan<- *prometheus.Desc) {
	out <- c.connections
	out <- c.max
	out <- c.wait
}

func (c *poolCollector) Collect(out chan<- prometheus.Metric) {
	read := c.read.Load()
	if read == nil {
		return
	}
	stat := (*read)()
	out <- prometheus.MustNewConstMetric(c.connections, prometheus.GaugeValue, float64(stat.AcquiredConns()), "busy")
	out <- prometheus.MustNewConstMetric(c.connections, prometheus.GaugeValue, float64(stat.IdleConns()), "idle")
	out <- prometheus.MustNewConstMetric(c.max, prometheus.GaugeValue, float64(stat.MaxConns()))
	out <- prometheus.MustNewConstMetric(c.wait, prometheus.CounterValue, stat.EmptyAcquireWaitTime().Seconds())
}
