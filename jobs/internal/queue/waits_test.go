package queue

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/priority"
)

func TestQueues_Waits_OnARedisThatRefusesMemoryUsage(t *testing.T) {
	t.Parallel()
	client := startRedis(t)
	require.NoError(t, client.Do(t.Context(), "ACL", "SETUSER", "default", "-memory").Err())
	queues := New(client, 1)
	name := queues.Route(uuid.New(), Lane{Tier: priority.Action})
	require.NoError(t, queues.Enqueue(t.Context(), name, uuid.New(), 0))
	require.Positive(t, queues.Waits()[name])
}
