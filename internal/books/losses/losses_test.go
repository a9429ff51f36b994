package losses

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"paddock/sandbox"
)

func TestLimit_Span_ForgivesForOneWindow(t *testing.T) {
	t.Parallel()
	resumed := time.Date(2026, 11, 12, 10, 0, 0, 0, time.UTC)
	l := &limit{LamportLimit: sandbox.LamportLimit{WindowSeconds: 3600}, resumedAt: &resumed, forgiven: 7}

	since, forgiven := l.span(resumed.Add(59 * time.Minute))
	assert.Equal(t, resumed.Add(-resumeOverlap), since)
	assert.Equal(t, int64(7), forgiven)

	since, forgiven = l.span(resumed.Add(61 * time.Minute))
	assert.Equal(t, resumed.Add(time.Minute), since)
	assert.Zero(t, forgiven)
}

func TestLimit_IsPassed_OnlyByAGreaterLoss(t *testing.T) {
	t.Parallel()
	for loss, want := range map[int64]bool{math.MinInt64: false, -1: false, 0: false, 10: false, 11: true} {
		assert.Equal(t, want, (&limit{LamportLimit: sandbox.LamportLimit{Lamports: 10}, loss: loss}).isPassed(), loss)
	}
}
