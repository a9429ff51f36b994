package bench

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"paddock/internal/testkit/localnettest"
	"paddock/internal/testkit/testenv"
	"paddock/internal/testkit/teststack"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestRun_BuysThroughTwoWorkersOnARedisCluster(t *testing.T) {
	teststack.NeedMachine(t, true)
	url, nodes := testenv.RedisCluster(t)
	report, err := Run(t.Context(), Config{
		Sandboxes: 60, Actions: 120, Mix: " Pump ", WindowLimit: true, InFlight: 60, Workers: 2, Queues: 12, Budget: true,
		BinDir: teststack.Binaries(t), RedisURL: url, SlotTime: 2 * localnettest.SlotTime,
	})
	require.NoError(t, err)
	require.GreaterOrEqual(t, report.RPCCalls["sendTransaction"], 120)
	require.Equal(t, report.ActionsPerSecond/report.DirectPerSecond, report.Ratio)
	require.Len(t, report.Stages, len(stageOrder))
	for i, node := range nodes {
		require.NotEmpty(t, node.Keys(t.Context(), "asynq:{actions-*}:processed").Val(), "node %d served no queue", i)
	}
	var text strings.Builder
	require.NoError(t, report.write(&text))
	require.Contains(t, text.String(), "120 actions (pump) over 60 sandboxes")
	require.Contains(t, text.String(), "Under one budget")
}

func TestRun_InBatchesAndThenOverloaded_AccountsForEveryAction(t *testing.T) {
	teststack.NeedMachine(t, true)
	report, err := Run(t.Context(), Config{
		Sandboxes: 7, Actions: 50, Mix: mixTransfer, InFlight: 40, Batch: 20, Workers: 1, Concurrency: 2, Queues: 1, RPCLatency: 20 * time.Millisecond,
		Overload: 3, OverloadFor: time.Second, SkipDirect: true, BinDir: teststack.Binaries(t), SlotTime: localnettest.SlotTime,
	})
	require.NoError(t, err)
	require.GreaterOrEqual(t, report.RPCCalls["sendTransaction"], 50)
	require.Positive(t, report.BytesPerAction)
	require.Positive(t, report.Overload.Landed)
	var text strings.Builder
	require.NoError(t, report.write(&text))
	require.Contains(t, text.String(), "A sell, to its send")
}

func TestRun_NamesABadSetting(t *testing.T) {
	_, err := Run(t.Context(), Config{Sandboxes: 1, Actions: 0})
	require.ErrorContains(t, err, "--actions must be from 1")
	_, err = Run(t.Context(), Config{Sandboxes: 2, Actions: 1, InFlight: 1, Workers: 1, Queues: 1, Mix: mixTransfer, Kora: true})
	require.ErrorContains(t, err, "give --sandboxes 1")
}

func TestQuantile_InterpolatesWithinABucket(t *testing.T) {
	cumulative := map[float64]float64{1: 0, 2: 40, 4: 80, math.Inf(1): 100}
	require.Equal(t, []float64{1.5, 2.5, 4}, []float64{quantile(cumulative, 0.2), quantile(cumulative, 0.5), quantile(cumulative, 0.99)})
}

// BenchmarkWorkers caps each worker and slows the node, so that workers and not this machine's cores set the rate.
func BenchmarkWorkers(b *testing.B) {
	url, _ := testenv.RedisCluster(b)
	rate := func(workers int) float64 {
		report, err := Run(b.Context(), Config{
			Sandboxes: 200, Actions: 400 * workers, Mix: mixTransfer, RPCLatency: 100 * time.Millisecond, InFlight: 1000,
			Workers: workers, Concurrency: 8, Queues: 12, SkipDirect: true, BinDir: teststack.Binaries(b), RedisURL: url,
		})
		require.NoError(b, err)
		return report.ActionsPerSecond
	}
	for b.Loop() {
		one, four := rate(1), rate(4)
		b.ReportMetric(one, "one/s")
		b.ReportMetric(four, "four/s")
		b.ReportMetric(four/one, "ratio")
	}
}
