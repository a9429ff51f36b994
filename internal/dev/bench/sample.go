package bench

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"paddock/internal/dev/process"
)

// The local chain's JSON-RPC server runs in the same process as the agents that make the load.
const (
	chainRuntime = "chain runtime"
	chainServer  = "chain server and agents"
)

var stageOrder = []string{"enqueue", "queue", "build", "simulate", "guard", "sign", "send", "land", "decode", "snapshot"}

// Stage is the time that actions spent in one stage, interpolated from the services' histograms.
type Stage struct {
	Name  string  `json:"name"`
	P50Ms float64 `json:"p50Ms"`
	P99Ms float64 `json:"p99Ms"`
}

// ProcessUse is what one process, with its children, used under load. Memory is given for the services only.
type ProcessUse struct {
	CPUMsPerAction float64 `json:"cpuMsPerAction"`
	CPUShare       float64 `json:"cpuShare"`
	PeakMemoryMB   float64 `json:"peakMemoryMb,omitempty"`
}

// IdleUse is what the services, Postgres and Redis use while nothing is asked of them.
type IdleUse struct {
	Seconds           float64            `json:"seconds"`
	RPCCallsPerSecond float64            `json:"rpcCallsPerSecond"`
	Cores             float64            `json:"cores"`
	CoresByProcess    map[string]float64 `json:"coresByProcess"`
}

// sample is the stack's counters at one moment.
type sample struct {
	taken   time.Time
	calls   map[string]int
	commits float64
	// buckets counts, for each stage, the observations up to each bound.
	buckets map[string]map[float64]float64
	cpu     map[string]time.Duration
	peakMB  map[string]float64
}

func (r *run) sample(ctx context.Context) (*sample, error) {
	s := &sample{calls: r.stack.Chain.Calls(), buckets: map[string]map[float64]float64{}, cpu: map[string]time.Duration{}, peakMB: map[string]float64{}}
	for _, service := range r.stack.Services() {
		text, err := service.Metrics(ctx)
		if err == nil {
			err = s.addMetrics(text)
		}
		if err != nil {
			return nil, fmt.Errorf("read the metrics of %s: %w", service.Name(), err)
		}
		s.cpu[service.Name()], s.peakMB[service.Name()] = cpuTime(service.Pid(), false), process.PeakMemoryMB(service.Pid())
	}
	s.cpu["postgres"] = cpuTime(r.stack.Postgres.Pid(), true)
	if r.stack.Redis != nil {
		s.cpu["redis"] = cpuTime(r.stack.Redis.Pid(), true)
	}
	s.cpu[chainRuntime], s.cpu[chainServer] = cpuTime(r.stack.Chain.BridgePID(), false), cpuTime(os.Getpid(), false)
	s.taken = time.Now()
	return s, nil
}

func (s *sample) addMetrics(text string) error {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		return err
	}
	for _, metric := range families["paddock_db_commits_total"].GetMetric() {
		s.commits += metric.GetCounter().GetValue()
	}
	for _, metric := range families["paddock_stage_duration_seconds"].GetMetric() {
		stage := metric.GetLabel()[0].GetValue()
		if s.buckets[stage] == nil {
			s.buckets[stage] = map[float64]float64{}
		}
		for _, bucket := range metric.GetHistogram().GetBucket() {
			s.buckets[stage][bucket.GetUpperBound()] += float64(bucket.GetCumulativeCount())
		}
	}
	return nil
}

func (s *sample) callsSince(before *sample) (byMethod map[string]int, total float64) {
	byMethod = map[string]int{}
	for method, count := range s.calls {
		if count -= before.calls[method]; count > 0 {
			byMethod[method] = count
			total += float64(count)
		}
	}
	return byMethod, total
}

// describe fills in what happened between two samples.
func (s *sample) describe(before *sample, actions int, report *Report) {
	var calls float64
	report.RPCCalls, calls = s.callsSince(before)
	report.RPCCallsPerAction = calls / float64(actions)
	report.CommitsPerAction = (s.commits - before.commits) / float64(actions)
	for _, stage := range stageOrder {
		counts := maps.Clone(s.buckets[stage])
		for bound := range counts {
			counts[bound] -= before.buckets[stage][bound]
		}
		report.Stages = append(report.Stages, Stage{stage, 1000 * quantile(counts, 0.5), 1000 * quantile(counts, 0.99)})
	}

	var total time.Duration
	for name, used := range s.cpu {
		total += used - before.cpu[name]
	}
	report.Processes = map[string]ProcessUse{}
	for name, used := range s.cpu {
		if used -= before.cpu[name]; total > 0 {
			report.Processes[name] = ProcessUse{1000 * used.Seconds() / float64(actions), used.Seconds() / total.Seconds(), s.peakMB[name]}
		}
	}
}

// quantile interpolates within a histogram's bucket, as Prometheus does.
func quantile(cumulative map[float64]float64, q float64) float64 {
	rank := q * cumulative[math.Inf(1)]
	var lower, below float64
	for _, bound := range slices.Sorted(maps.Keys(cumulative)) {
		if count := cumulative[bound]; count >= rank && count > below {
			if math.IsInf(bound, 1) {
				return lower
			}
			return lower + (bound-lower)*(rank-below)/(count-below)
		}
		lower, below = bound, cumulative[bound]
	}
	return 0
}

func (r *run) measureIdle(ctx context.Context) (*IdleUse, error) {
	before, err := r.sample(ctx)
	if err != nil {
		return nil, err
	}
	select {
	case <-time.After(r.Idle):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	after, err := r.sample(ctx)
	if err != nil {
		return nil, err
	}
	idle := &IdleUse{Seconds: after.taken.Sub(before.taken).Seconds(), CoresByProcess: map[string]float64{}}
	_, calls := after.callsSince(before)
	idle.RPCCallsPerSecond = calls / idle.Seconds
	for name, used := range after.cpu {
		if name != chainRuntime && name != chainServer {
			idle.CoresByProcess[name] = (used - before.cpu[name]).Seconds() / idle.Seconds
			idle.Cores += idle.CoresByProcess[name]
		}
	}
	return idle, nil
}
