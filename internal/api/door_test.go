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
		answered, leave, err := d.enter(agent, []byte(body))
		if err == nil {
			answered(outcome)
			leave()
		}
		return err == nil
	}
	require.True(t, letIn("flooder", "buy", busy))
	require.True(t, letIn("flooder", "buy", busy))
	require.Zero(t, d.recording)

	d.recording += swampedAt
	require.False(t, letIn("flooder", "buy", nil))
	require.True(t, letIn("flooder", `"function":"Sell"`, nil))
	require.True(t, letIn("flooder", `"args":{"to": "SOL"}`, nil))
	require.True(t, letIn("quiet", "buy", nil))
}

func TestDoor_Enter_SharesAPackedAPIEqually(t *testing.T) {
	t.Parallel()
	d := newDoor()
	var leaves []func()
	fill := func(agent, body string, most int) int {
		for count := range most {
			answered, leave, err := d.enter(agent, []byte(body))
			if err != nil {
				return count
			}
			answered(nil)
			leaves = append(leaves, leave)
		}
		return most
	}
	require.Equal(t, packedAt, fill("first", "buy", 2*packedAt))
	require.Equal(t, packedAt/2, fill("second", "buy", 2*packedAt))
	require.Equal(t, 1, fill("first", "sell", 1))

	for _, leave := range leaves {
		leave()
	}
	require.Zero(t, d.open)
	require.Empty(t, d.openOf)
}
