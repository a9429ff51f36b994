package jobs

import (
	"context"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"paddock/internal/batch"
)

const (
	// tasksChannel carries the name of a queue that has just been given a task.
	tasksChannel    = "paddock:tasks"
	pipelineTimeout = 2 * time.Second
)

// queueRedis is the connection that asynq is given. asynq makes a round trip for each script that it runs, and polls
// empty queues. This sends scripts that overlap as one pipeline and, with a doorbell, holds a poll until there is a task.
type queueRedis struct {
	redis.UniversalClient
	scripts  batch.Group[script, *redis.Cmd]
	doorbell *doorbell
}

type script struct {
	sha  string
	keys []string
	args []any
}

func newQueueRedis(client redis.UniversalClient, bell *doorbell) *queueRedis {
	r := &queueRedis{UniversalClient: client, doorbell: bell}
	r.scripts = batch.Group[script, *redis.Cmd]{Run: r.runScripts, Timeout: pipelineTimeout}
	return r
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
func (r *queueRedis) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	s := script{sha, keys, args}
	queue, dequeues := s.dequeuesFrom()
	if !dequeues || r.doorbell == nil {
		return r.run(ctx, s)
	}
	rings, worthAsking := r.doorbell.await(queue)
	if !worthAsking {
		return redis.NewCmdResult(nil, redis.Nil)
	}
	result := r.run(ctx, s)
	// An error too leaves the queue alone until the next ring: asynq would try again without a pause.
	if err := result.Err(); err != nil && !redis.HasErrorPrefix(err, "NOSCRIPT") {
		r.doorbell.foundEmpty(queue, rings)
	}
	return result
}

// Eval is how asynq runs a script that Redis does not know yet. The ring for an enqueue then has to be repeated.
func (r *queueRedis) Eval(ctx context.Context, source string, keys []string, args ...any) *redis.Cmd {
	result := r.UniversalClient.Eval(ctx, source, keys, args...)
	if queue, enqueues := (script{keys: keys}).enqueuesTo(); enqueues {
		r.Publish(ctx, tasksChannel, queue)
	}
	return result
}

func (r *queueRedis) run(ctx context.Context, s script) *redis.Cmd {
	result, err := r.scripts.Do(ctx, s)
	if err != nil {
		return redis.NewCmdResult(nil, err)
	}
	return result
}

func (r *queueRedis) runScripts(ctx context.Context, scripts []script) ([]*redis.Cmd, error) {
	pipeline := r.Pipeline()
	results, filled := make([]*redis.Cmd, len(scripts)), map[string]bool{}
	for i, s := range scripts {
		results[i] = pipeline.EvalSha(ctx, s.sha, s.keys, s.args...)
		if queue, enqueues := s.enqueuesTo(); enqueues {
			filled[queue] = true
		}
	}
	// A cluster runs a pipeline on its nodes side by side, so there the ring must wait for the tasks.
	if _, clustered := r.UniversalClient.(*redis.ClusterClient); clustered {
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
