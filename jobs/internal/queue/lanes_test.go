package queue

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/require"

	"paddock/internal/base/priority"
)

func TestQueues_EveryTierFlooded_UrgentOnesEndFirstAndNoneStarves(t *testing.T) {
	t.Parallel()
	const each = 200
	queues := New(startRedis(t), 1)
	for _, tier := range Tiers {
		for range each {
			require.NoError(t, queues.Enqueue(t.Context(), queues.Route(uuid.Nil, Lane{Tier: tier}), uuid.New(), 0))
		}
	}
	ctx, stop := context.WithCancel(t.Context())
	connection, listen := queues.Connect(ctx, Tiers...)
	go listen()
	taken := make(chan priority.Tier, each*len(Tiers))
	server := asynq.NewServerFromRedisClient(connection, asynq.Config{
		Concurrency: 1, Queues: queues.Weights(Tiers...), TaskCheckInterval: time.Millisecond, LogLevel: asynq.FatalLevel})
	require.NoError(t, server.Start(asynq.HandlerFunc(func(ctx context.Context, _ *asynq.Task) error {
		name, _ := asynq.GetQueueName(ctx)
		taken <- LaneOf(name).Tier
		return nil
	})))
	defer server.Shutdown()
	defer stop()

	var order, ended []priority.Tier
	counts := map[priority.Tier]int{}
	for range cap(taken) {
		tier := <-taken
		order = append(order, tier)
		if counts[tier]++; counts[tier] == each {
			ended = append(ended, tier)
		}
	}
	require.Equal(t, Tiers, ended)
	require.Less(t, slices.Index(order, priority.Action), each)
}

func TestLaneOf_ReadsEveryNameBack(t *testing.T) {
	t.Parallel()
	for _, tier := range Tiers {
		for rank := range Ranks {
			lane := Lane{tier, rank}
			require.Equal(t, []Lane{lane, lane}, []Lane{LaneOf(lane.String()), LaneOf(lane.queue(11))})
		}
	}
	require.Equal(t, Lane{priority.Action, Ranks - 1}, LaneOf(""))
}
