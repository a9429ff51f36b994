package api

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDoor_Enter_RefusesOnlyTheImpatientAndOnlyWhileSwamped(t *testing.T) {
	t.Parallel()
	d, busy := newDoor(), unavailable("Busy.")
	busy.RetryAfterSeconds = 3600
	letIn := func(agent, body string, outcome error) bool {
		leave, err := d.enter(agent, []byte(body))
		if err == nil {
			leave(outcome)
			leave(nil)
		}
		return err == nil
	}
	require.True(t, letIn("flooder", "buy", busy))
	require.True(t, letIn("flooder", "buy", busy))
	require.Zero(t, d.inside.Load())

	d.inside.Add(swampedAt)
	require.False(t, letIn("flooder", "buy", nil))
	require.True(t, letIn("flooder", `"function":"Sell"`, nil))
	require.True(t, letIn("quiet", "buy", nil))
}
