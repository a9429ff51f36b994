package jobs

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"paddock/sandbox"
)

func TestBacklog_Join_KeepsHalfTheQueueFromAFlood(t *testing.T) {
	t.Parallel()
	const maxDepth = 1000
	b, flooder := newBacklog(Deps{}), uuid.New()
	accepted := func(next func() uuid.UUID) (count int) {
		for b.join(next(), maxDepth) == nil {
			count++
		}
		return count
	}

	require.Equal(t, maxDepth/2, accepted(func() uuid.UUID { return flooder }))
	require.True(t, b.overflows(flooder))
	require.Equal(t, maxDepth/2, accepted(uuid.New))

	refusal := b.join(uuid.New(), maxDepth)
	require.Equal(t, sandbox.CodeAPIUnavailable, refusal.Code)
	require.Equal(t, sandbox.RetrySameKey, refusal.RetryWith)
}
