package metrics

import (
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	prefix = "paddock_"
	// maxSeries bounds a counter whatever its callers pass; past it, new label values count as "other".
	maxSeries = 256
	other     = "other"
)

// Entry describes a metric.
type Entry struct {
	Name, Type, Help string
	Labels           []string
}

// Catalog lists Paddock's own metrics in order of name.
func (m *Metrics) Catalog() []Entry {
	if m == nil {
		return nil
	}
	return slices.SortedFunc(slices.Values(m.catalog), func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
}

func (m *Metrics) describe(kind, name, help string, labels ...string) prometheus.Opts {
	m.catalog = append(m.catalog, Entry{Name: prefix + name, Type: kind, Help: help, Labels: labels})
	return prometheus.Opts{Name: prefix + name, Help: help}
}

func register[C prometheus.Collector](m *Metrics, collector C) C {
	m.registry.MustRegister(collector)
	return collector
}

func (m *Metrics) counter(name, help string) prometheus.Counter {
	return register(m, prometheus.NewCounter(prometheus.CounterOpts(m.describe("counter", name, help))))
}

func (m *Metrics) counterVec(name, help string, labels ...string) *prometheus.CounterVec {
	return register(m, prometheus.NewCounterVec(prometheus.CounterOpts(m.describe("counter", name, help, labels...)), labels))
}

func (m *Metrics) gauge(name, help string) prometheus.Gauge {
	return register(m, prometheus.NewGauge(prometheus.GaugeOpts(m.describe("gauge", name, help))))
}

func (m *Metrics) gaugeVec(name, help string, labels ...string) *prometheus.GaugeVec {
	return register(m, prometheus.NewGaugeVec(prometheus.GaugeOpts(m.describe("gauge", name, help, labels...)), labels))
}

// label is a label's name and the values that exist from the start.
type label struct {
	name   string
	values []string
}

// closedCounter is a counter of one or two labels with a bounded number of series.
type closedCounter struct {
	vec    *prometheus.CounterVec
	labels int

	mu     sync.RWMutex
	series map[[2]string]prometheus.Counter
}

func (m *Metrics) closedCounter(name, help string, labels ...label) *closedCounter {
	names := make([]string, len(labels))
	for i, l := range labels {
		names[i] = l.name
	}
	c := &closedCounter{vec: m.counterVec(name, help, names...), labels: len(labels), series: map[[2]string]prometheus.Counter{}}
	for _, value := range labels[0].values {
		c.with(value, "")
	}
	return c
}

func (c *closedCounter) with(first, second string) prometheus.Counter {
	key := [2]string{first, second}
	c.mu.RLock()
	counter, ok := c.series[key]
	c.mu.RUnlock()
	if ok {
		return counter
	}
	return c.add(key)
}

func (c *closedCounter) add(key [2]string) prometheus.Counter {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.series[key]; !known && len(c.series) >= maxSeries {
		key = [2]string{other, other}
	}
	values := []string{strings.ToValidUTF8(key[0], "?"), strings.ToValidUTF8(key[1], "?")}
	c.series[key] = c.vec.WithLabelValues(values[:c.labels]...)
	return c.series[key]
}
