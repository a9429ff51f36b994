package promises

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/internal/base/metrics"
)

func TestMetrics_KeepTheRelease(t *testing.T) {
	t.Parallel()
	hold(t, "metrics.txt", describeMetrics(t), lostFacts)
}

// describeMetrics gives each metric's type, its labels, and the values of those that exist from the start.
func describeMetrics(t *testing.T) string {
	all := metrics.New()
	var facts []string
	for _, entry := range all.Catalog() {
		facts = append(facts, entry.Name+" is a "+entry.Type)
		for _, label := range entry.Labels {
			facts = append(facts, entry.Name+" has the label "+label)
		}
	}
	families, err := all.Gatherer().Gather()
	require.NoError(t, err)
	for _, family := range families {
		if !strings.HasPrefix(family.GetName(), "paddock_") {
			continue
		}
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				facts = append(facts, fmt.Sprintf("%s has %s=%q", family.GetName(), label.GetName(), label.GetValue()))
			}
		}
	}
	return sortedLines(facts)
}

func TestLostFacts_Metrics_FindsBreaksAndPassesAdditions(t *testing.T) {
	t.Parallel()
	checkEdits(t, describeMetrics(t), []edit{
		{"paddock_queue_depth", "paddock_queue_length", "paddock_queue_depth is a gauge"},
		{"is a counter", "is a gauge", "paddock_actions_total is a counter"},
		{"the label status", "the label state", "paddock_actions_total has the label status"},
		{`"landed"`, `"done"`, `paddock_actions_total has status="landed"`},

		{"paddock_queue_depth is", "paddock_quotes_total is a counter\npaddock_queue_depth is", ""},
	}, lostFacts)
}
