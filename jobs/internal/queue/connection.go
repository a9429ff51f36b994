package queue

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"paddock/internal/base/batch"
)

const (
	// tasksChannel carries the name of a queue that has just been given a task.
	tasksChannel    = "paddock:tasks"
	pipelineTimeout = 2 * time.Second
)

// connection is the Redis client that asynq is given. asynq makes a round trip for each script that it runs, and polls
// empty queues. This sends scripts that overlap as one pipeline and, with a doorbell, holds a poll until there is a task.
//
// asynq has no public way to do either, so this file alone relies on what is private to it: the keys of three scripts.
// BenchmarkConnection measures the gain, and a test fails on any other version of asynq.
type connection struct {
	redis.UniversalClient
	scripts  batch.Group[script, *redis.Cmd]
	doorbell *doorbell
}

type script struct {
	sha  string
	keys []string
	args []any
}

func newConnection(client redis.UniversalClient, bell *doorbell) *connection {
	c := &connection{UniversalClient: client, doorbell: bell}
	c.scripts = batch.Group[script, *redis.Cmd]{Run: c.runScripts, Timeout: pipelineTimeout}
	return c
}

// asynq's enqueue script takes a task's key and a queue's pending list; its dequeue script, that list and three more.
func (s script) enqueuesTo() (queue string, ok bool)   { return s.pendingList(2, 1) }
func (s script) dequeuesFrom() (queue string, ok bool) { return s.pendingList(4, 0) }

func (s script) pendingList(keys, position int) (queue string, ok bool) {
	if len(s.keys) != keys {
		return "", false
	}
	return strings.CutSuffix(strings.TrimPrefix(s.keys[position], "asynq:{"), "}:pending")
}

// EvalSha is how asynq runs every script.
func (c *connection) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	s := script{sha, keys, args}
	queue, dequeues := s.dequeuesFrom()
	if !dequeues || c.doorbell == nil {
		return c.run(ctx, s)
	}
	rings, worthAsking := c.doorbell.await(queue)
	if !worthAsking {
		return redis.NewCmdResult(nil, redis.Nil)
	}
	result := c.run(ctx, s)
	// An error too leaves the queue alone until the next ring: asynq would try again without a pause.
	if err := result.Err(); err != nil && !redis.HasErrorPrefix(err, "NOSCRIPT") {
		c.doorbell.foundEmpty(queue, rings)
	}
	return result
}

// Eval is how asynq runs a script that Redis does not know yet. The ring for an enqueue then has to be repeated.
func (c *connection) Eval(ctx context.Context, source string, keys []string, args ...any) *redis.Cmd {
	result := c.UniversalClient.Eval(ctx, source, keys, args...)
	if queue, enqueues := (script{keys: keys}).enqueuesTo(); enqueues {
		c.Publish(ctx, tasksChannel, queue)
	}
	return result
}

func (c *connection) run(ctx context.Context, s script) *redis.Cmd {
	result, err := c.scripts.Do(ctx, s)
	if err != nil {
		return redis.NewCmdResult(nil, err)
	}
	return result
}

func (c *connection) runScripts(ctx context.Context, scripts []script) ([]*redis.Cmd, error) {
	pipeline := c.Pipeline()
	results, filled := make([]*redis.Cmd, len(scripts)), map[string]bool{}
	for i, s := range scripts {
		results[i] = pipeline.EvalSha(ctx, s.sha, s.keys, s.args...)
		if queue, enqueues := s.enqueuesTo(); enqueues {
			filled[queue] = true
		}
	}
	// A cluster runs a pipeline on its nodes side by side, so there the ring must wait for the tasks.
	if _, clustered := c.UniversalClient.(*redis.ClusterClient); clustered {
		_, _ = pipeline.Exec(ctx)
	}
	for queue := range filled {
		pipeline.Publish(ctx, tasksChannel, queue)
	}
	_, err := pipeline.Exec(ctx)
	for _, result := range results {
		// A pipeline that got no connection leaves its commands with neither a value nor an error.
		if err != nil && result.Err() == nil && result.Val() == nil {
			result.SetErr(err)
		}
	}
	return results, nil
}

// withoutMemoryUsage is the client for asynq's inspector. Describing a queue runs a script that adds up MEMORY USAGE,
// which hosted servers refuse, and so fails whole. We have no use for the figure, so this answers zero.
type withoutMemoryUsage struct{ redis.UniversalClient }

func (c withoutMemoryUsage) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	const memoryScriptKeys = 7
	if len(keys) == memoryScriptKeys {
		return redis.NewCmdResult(int64(0), nil)
	}
	return c.UniversalClient.EvalSha(ctx, sha, keys, args...)
}
