package metrics_test

import (
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/metrics"
)

func TestMetrics_Nil_RecordsNothing(t *testing.T) {
	t.Parallel()
	for _, receiver := range []any{(*metrics.Metrics)(nil), (*metrics.Endpoint)(nil)} {
		for method, call := range reflect.ValueOf(receiver).Methods() {
			var args []reflect.Value
			for in := range call.Type().Ins() {
				args = append(args, reflect.Zero(in))
			}
			assert.NotPanics(t, func() { call.Call(args) }, method.Name)
		}
	}
}

func TestMetrics_New_HasEveryStageAndStatusAtZero(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	for name, want := range map[string]int{"paddock_stage_duration_seconds": 10, "paddock_stage_errors_total": 10, "paddock_actions_total": 7} {
		count, err := testutil.GatherAndCount(m.Gatherer(), name)
		require.NoError(t, err)
		assert.Equal(t, want, count, name)
	}
	problems, err := testutil.GatherAndLint(m.Gatherer())
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestMetrics_Refusal_SeriesAreBounded(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	for i := range 1000 {
		m.Refusal("\xff" + strconv.Itoa(i))
		m.Stage(metrics.Stage(strconv.Itoa(i)), time.Second)
	}
	count, err := testutil.GatherAndCount(m.Gatherer(), "paddock_refusals_total", "paddock_stage_duration_seconds")
	require.NoError(t, err)
	assert.Equal(t, 256+1+10, count)
}

func TestMetrics_HTTPRequest_CountsByClass(t *testing.T) {
	t.Parallel()
	m := metrics.New()
	for _, status := range []int{0, 200, 202, 429, 503, 999} {
		m.HTTPRequest(status)
	}
	require.NoError(t, testutil.GatherAndCompare(m.Gatherer(), strings.NewReader(`
# HELP paddock_http_requests_total Answers of the API, by class of status code.
# TYPE paddock_http_requests_total counter
paddock_http_requests_total{class="2xx"} 3
paddock_http_requests_total{class="3xx"} 0
paddock_http_requests_total{class="4xx"} 1
paddock_http_requests_total{class="5xx"} 2
`), "paddock_http_requests_total"))
}
