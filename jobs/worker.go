package jobs

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/hibiken/asynq"

	"paddock/internal/batch"
	"paddock/store"
)

const (
	defaultConcurrency = 512
	// asynq polls an empty queue, so this is about twice the wait of an action that finds the worker idle.
	taskCheckInterval = 12 * time.Millisecond
	drainTimeout      = 8 * time.Second
)

// WorkerConfig sets a Worker's limits. Zero values take the defaults.
type WorkerConfig struct {
	// Queues is the number of queue shards, the same as the API's. The default is 1.
	Queues int
	// Concurrency is how many actions the worker has under way at once. The default is 512.
	Concurrency int
}

// Worker builds, simulates, guards, signs and sends queued actions. It also gives new sandboxes their wallets, hands
// out again the actions that a fault interrupted, and sends again what has not landed. Any number may run at once.
type Worker struct {
	deps        Deps
	signer      Signer
	concurrency int
	trials      *trials
	queues      *queues
	backlog     *backlog
	feed        *Feed

	loads         batch.Group[uuid.UUID, *store.Job]
	signings      batch.Group[*attempt, signed]
	rejections    batch.Group[store.Rejection, bool]
	postponements batch.Group[store.Postponement, struct{}]
}

// NewWorker makes a worker that signs with signer.
func NewWorker(deps Deps, signer Signer, config WorkerConfig) *Worker {
	deps = deps.withDefaults()
	w := &Worker{
		deps:        deps,
		signer:      signer,
		concurrency: cmp.Or(config.Concurrency, defaultConcurrency),
		trials:      newTrials(deps),
		queues:      newQueues(deps.Redis, config.Queues),
		backlog:     newBacklog(deps),
		feed:        NewFeed(deps.Redis),
	}
	w.loads = batch.Group[uuid.UUID, *store.Job]{Run: deps.Store.Jobs, Pace: commitPace / 2}
	w.signings = batch.Group[*attempt, signed]{Run: w.signBatch, Isolate: store.IsBadRow, Pace: commitPace}
	w.rejections = batch.Group[store.Rejection, bool]{Run: deps.Store.Reject, Isolate: store.IsBadRow, Pace: commitPace}
	w.postponements = batch.Group[store.Postponement, struct{}]{Pace: commitPace,
		Run: func(ctx context.Context, postponements []store.Postponement) ([]struct{}, error) {
			return make([]struct{}, len(postponements)), deps.Store.Postpone(ctx, postponements)
		}}
	return w
}

// Run works until ctx ends, then finishes the actions that it has started.
func (w *Worker) Run(ctx context.Context) error {
	weights := map[string]int{}
	for shard := range w.queues.shards {
		weights[queueName(shard, false)], weights[queueName(shard, true)] = mainQueueWeight, 1
	}
	server := asynq.NewServerFromRedisClient(w.deps.Redis, asynq.Config{
		Concurrency:       w.concurrency,
		Queues:            weights,
		TaskCheckInterval: taskCheckInterval,
		ShutdownTimeout:   drainTimeout,
		Logger:            queueLogger{w.deps.Logger},
		LogLevel:          asynq.WarnLevel,
	})
	if err := server.Start(asynq.HandlerFunc(w.handle)); err != nil {
		return fmt.Errorf("start taking tasks: %w", err)
	}
	var services sync.WaitGroup
	for _, service := range []func(context.Context){w.backlog.run, w.runSweeper, w.runRebroadcaster, w.runProvisioner} {
		services.Go(func() { service(ctx) })
	}
	<-ctx.Done()
	server.Shutdown()
	services.Wait()
	return nil
}

// handle never fails a task: the action's row says what is left to do.
func (w *Worker) handle(ctx context.Context, task *asynq.Task) error {
	id, err := uuid.ParseBytes(task.Payload())
	if err != nil {
		w.deps.Logger.Warn("dropped a task that names no action", "error", err)
		return nil
	}
	w.work(ctx, id)
	return nil
}

// queueLogger passes asynq's messages to slog.
type queueLogger struct{ logger *slog.Logger }

func (l queueLogger) Debug(args ...any) { l.logger.Debug("queue", "detail", fmt.Sprint(args...)) }
func (l queueLogger) Info(args ...any)  { l.logger.Info("queue", "detail", fmt.Sprint(args...)) }
func (l queueLogger) Warn(args ...any)  { l.logger.Warn("queue", "detail", fmt.Sprint(args...)) }
func (l queueLogger) Error(args ...any) { l.logger.Error("queue", "detail", fmt.Sprint(args...)) }
func (l queueLogger) Fatal(args ...any) { l.Error(args...) }
