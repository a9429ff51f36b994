package jobs

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

const (
	taskType = "action"
	// lease is how long an attempt may take, once its task has left the queue, before the sweeper starts another.
	lease          = 5 * time.Second
	attemptTimeout = 20 * time.Second
	enqueueTimeout = time.Second
	// Workers ask a shard's main queue first this many times for each time that they ask its overflow first.
	mainQueueWeight = 8
)

// queues spreads sandboxes over shards. Each shard has a main queue, and an overflow queue
// for sandboxes with a backlog, so that one of them cannot keep the others waiting.
type queues struct {
	shards    int
	client    *asynq.Client
	inspector *asynq.Inspector
}

func newQueues(client redis.UniversalClient, shards int) *queues {
	return &queues{shards: max(shards, 1), client: asynq.NewClientFromRedisClient(newQueueRedis(client, nil)), inspector: asynq.NewInspectorFromRedisClient(client)}
}

func queueName(shard int, overflow bool) string {
	if overflow {
		return "overflow-" + strconv.Itoa(shard)
	}
	return "actions-" + strconv.Itoa(shard)
}

// weights lists every queue.
func (q *queues) weights() map[string]int {
	weights := map[string]int{}
	for shard := range q.shards {
		weights[queueName(shard, false)], weights[queueName(shard, true)] = mainQueueWeight, 1
	}
	return weights
}

func (q *queues) route(sandboxID uuid.UUID, overflow bool) string {
	return queueName(int(crc32.ChecksumIEEE(sandboxID[:]))%q.shards, overflow)
}

// enqueue adds one attempt's task. asynq never retries it: its recovery takes over a minute, so the sweeper does that.
func (q *queues) enqueue(ctx context.Context, queue string, actionID uuid.UUID, attempt int) error {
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

// waits gives the age of the oldest task in each queue that workers serve. A queue that Redis cannot describe is left out.
func (q *queues) waits() map[string]time.Duration {
	waits := map[string]time.Duration{}
	known, err := q.inspector.Queues()
	if err != nil {
		return waits
	}
	for name := range q.weights() {
		if !slices.Contains(known, name) {
			continue
		}
		if info, err := q.inspector.GetQueueInfo(name); err == nil && !info.Paused {
			waits[name] = info.Latency
		}
	}
	return waits
}
