package service

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/http/pprof"
	"slices"
	"sync"
	"time"

	"paddock/internal/base/metrics"
)

const (
	probeTimeout = 5 * time.Second
	// failingInterval is how often a dependency is checked while it is down.
	failingInterval = 500 * time.Millisecond

	phaseStarting = "starting"
	phaseReady    = "ready"
	phaseDraining = "draining"
)

// dependency is something that a service checks while it runs.
type dependency struct {
	name     string
	interval time.Duration
	// vital is set if the service is of no use without it.
	vital bool
	// check gives one error for each of the dependency's interchangeable servers, nil for those that work.
	check func(context.Context) []error
}

type finding struct {
	fatal bool
	text  string
}

// health answers /readyz from the last checks, so that a probe costs no RPC request.
type health struct {
	metrics *metrics.Metrics
	logger  *slog.Logger

	mu       sync.Mutex
	phase    string
	findings map[string]finding
}

func (h *health) enter(phase string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.phase != phaseDraining {
		h.phase = phase
	}
}

func (h *health) watch(ctx context.Context, d dependency, up bool) {
	for {
		interval := d.interval
		if !up {
			interval = failingInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		up = h.probe(ctx, d)
	}
}

func (h *health) probe(ctx context.Context, d dependency) (up bool) {
	bounded, cancel := context.WithTimeout(ctx, 2*probeTimeout)
	defer cancel()
	errs := d.check(bounded)
	return ctx.Err() == nil && h.record(d, errs)
}

func (h *health) record(d dependency, errs []error) (up bool) {
	up = slices.Contains(errs, nil)
	h.metrics.SetDependency(d.name, up)
	h.mu.Lock()
	defer h.mu.Unlock()
	_, known := h.findings[d.name]
	if problem := errors.Join(errs...); problem != nil {
		h.findings[d.name] = finding{fatal: d.vital && !up, text: problem.Error()}
		if !known {
			h.logger.Warn("a dependency is failing", "dependency", d.name, "error", problem)
		}
	} else if known {
		delete(h.findings, d.name)
		h.logger.Info("a dependency is back", "dependency", d.name)
	}
	return up
}

type readiness struct {
	Status   string            `json:"status"`
	Problems map[string]string `json:"problems,omitempty"`
}

func (h *health) readiness() (report readiness, ready bool) {
	h.mu.Lock()
	phase, findings := h.phase, maps.Clone(h.findings)
	h.mu.Unlock()
	report = readiness{Status: phase, Problems: map[string]string{}}
	fatal := false
	for name, found := range findings {
		report.Problems[name] = found.text
		fatal = fatal || found.fatal
	}
	switch {
	case phase != phaseReady:
		return report, false
	case fatal:
		report.Status = "unavailable"
	case len(findings) > 0:
		report.Status = "degraded"
	}
	return report, !fatal
}

func (h *health) handler(withPprof bool) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", h.metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		report, ready := h.readiness()
		w.Header().Set("Content-Type", "application/json")
		if !ready {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(report)
	})
	if withPprof {
		// No cmdline: flags may hold URLs with secrets.
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}
	return mux
}
