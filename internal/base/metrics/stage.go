package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Stage is a step in the life of an action.
type Stage string

// The stages, in the order in which an action meets them.
const (
	StageEnqueue  Stage = "enqueue"
	StageQueue    Stage = "queue"
	StageBuild    Stage = "build"
	StageSimulate Stage = "simulate"
	StageGuard    Stage = "guard"
	StageSign     Stage = "sign"
	StageSend     Stage = "send"
	StageLand     Stage = "land"
	StageDecode   Stage = "decode"
	StageSnapshot Stage = "snapshot"
)

// Each stage has the buckets of what it waits on, in seconds.
var (
	cpuBuckets      = []float64{.00001, .000025, .00005, .0001, .00025, .0005, .001, .0025, .005, .01, .05, .25}
	databaseBuckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 5}
	networkBuckets  = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}
	buildBuckets    = []float64{.00005, .00025, .001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10}
	queueBuckets    = []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300}
	chainBuckets    = []float64{.05, .1, .25, .5, .75, 1, 1.5, 2, 3, 5, 10, 20, 45, 90}

	stageBuckets = map[Stage][]float64{
		StageEnqueue: databaseBuckets, StageQueue: queueBuckets, StageBuild: buildBuckets, StageSimulate: networkBuckets,
		StageGuard: cpuBuckets, StageSign: databaseBuckets, StageSend: networkBuckets, StageLand: chainBuckets,
		StageDecode: cpuBuckets, StageSnapshot: networkBuckets,
	}
)

type stageMetrics struct {
	duration prometheus.Histogram
	errors   prometheus.Counter
}

func (m *Metrics) defineStages() {
	duration := m.describe("histogram", "stage_duration_seconds", "Time that an action spends in a stage.", "stage")
	failures := m.counterVec("stage_errors_total", "Stages that failed for a reason other than a refusal.", "stage")
	m.stages = make(map[Stage]stageMetrics, len(stageBuckets))
	for stage, buckets := range stageBuckets {
		m.stages[stage] = stageMetrics{
			duration: register(m, prometheus.NewHistogram(prometheus.HistogramOpts{
				Name: duration.Name, Help: duration.Help, Buckets: buckets, ConstLabels: prometheus.Labels{"stage": string(stage)},
			})),
			errors: failures.WithLabelValues(string(stage)),
		}
	}
}

// Stage records the time spent in a stage. Clocks of two machines may disagree, so a negative time counts as zero.
func (m *Metrics) Stage(stage Stage, spent time.Duration) {
	if m == nil {
		return
	}
	if s, ok := m.stages[stage]; ok {
		s.duration.Observe(max(spent, 0).Seconds())
	}
}

// StageError counts a failure of a stage.
func (m *Metrics) StageError(stage Stage) {
	if m == nil {
		return
	}
	if s, ok := m.stages[stage]; ok {
		s.errors.Inc()
	}
}
