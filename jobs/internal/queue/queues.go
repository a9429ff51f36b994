// Package queue carries the ids of actions from the API to the workers, through asynq on Redis.
package queue

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"time"

	"paddock/internal/base/priority"

	"github.com/google/uuid"
	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

const (
	taskType       = "action"
	attemptTimeout = 20 * time.Second
	enqueueTimeout = time.Second
)

// Queues spreads sandboxes over shards. Each shard has a queue for every [Lane].
type Queues struct {
	redis     redis.UniversalClient
	shards    int
	client    *asynq.Client
	inspector *asynq.Inspector
}

// New makes the queues of at least one shard.
func New(client redis.UniversalClient, shards int) *Queues {
	return &Queues{
		redis: client, shards: max(shards, 1),
		client: asynq.NewClientFromRedisClient(newConnection(client, nil)), inspector: asynq.NewInspectorFromRedisClient(withoutMemoryUsage{client}),
	}
}

// Weights lists every queue of the tiers.
func (q *Queues) Weights(tiers ...priority.Tier) map[string]int {
	weights := map[string]int{}
	for _, tier := range tiers {
		for rank := range Ranks {
			for shard := range q.shards {
				lane := Lane{tier, rank}
				weights[lane.queue(shard)] = lane.Weight()
			}
		}
	}
	return weights
}

// Route names the queue for a sandbox's actions in a lane.
func (q *Queues) Route(sandboxID uuid.UUID, lane Lane) string {
	return lane.queue(int(crc32.ChecksumIEEE(sandboxID[:])) % q.shards)
}

// Enqueue adds one attempt's task. asynq never retries it: its recovery takes over a minute, so the sweeper does that.
func (q *Queues) Enqueue(ctx context.Context, queue string, actionID uuid.UUID, attempt int) error {
	ctx, cancel := context.WithTimeout(ctx, enqueueTimeout)
	defer cancel()
	id := actionID.String()
	_, err := q.client.EnqueueContext(ctx, asynq.NewTask(taskType, []byte(id)),
		asynq.Queue(queue), asynq.TaskID(id+":"+strconv.Itoa(attempt)), asynq.MaxRetry(0), asynq.Timeout(attemptTimeout))
	if err != nil && !errors.Is(err, asynq.ErrTaskIDConflict) {
		return fmt.Errorf("enqueue: %w", err)
	}
	return nil
}

// Connect gives the Redis client for asynq servers that take the tiers' tasks. It finds tasks only while listen runs,
// which is until ctx ends.
func (q *Queues) Connect(ctx context.Context, tiers ...priority.Tier) (client redis.UniversalClient, listen func()) {
	bell := newDoorbell(slices.Collect(maps.Keys(q.Weights(tiers...))))
	return newConnection(q.redis, bell), func() { bell.run(ctx, q.redis) }
}

// Waits gives the age of the oldest task in each queue that workers serve. A queue that Redis cannot describe is left out.
func (q *Queues) Waits() map[string]time.Duration {
	waits := map[string]time.Duration{}
	known, err := q.inspector.Queues()
	if err != nil {
		return waits
	}
	for name := range q.Weights(Tiers...) {
		if !slices.Contains(known, name) {
			continue
		}
		if info, err := q.inspector.GetQueueInfo(name); err == nil && !info.Paused {
			waits[name] = info.Latency
		}
	}
	return waits
}
