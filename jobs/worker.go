package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/hibiken/asynq"

	"paddock/internal/base/batch"
	"paddock/internal/base/panics"
	"paddock/internal/base/priority"
	"paddock/jobs/internal/queue"
	"paddock/store"
)

const (
	defaultConcurrency = 512
	// An asynq server takes one task for each round trip. A worker runs several, whose round trips are shared.
	maxDequeueLoops = 8
	slotsPerLoop    = 64
	// For this many actions of Concurrency, a worker keeps one more slot for owners' withdrawals and one for exits.
	slotsPerReserve = 8
	// The doorbell does the waiting, so asynq's own pause after finding nothing can be short.
	taskCheckInterval = time.Millisecond
	// No task is ever scheduled, retried or retained, so asynq's housekeeping has nothing to do.
	housekeepingInterval = time.Hour
	drainTimeout         = 8 * time.Second
)

// WorkerConfig sets a Worker's limits. Zero values take the defaults.
type WorkerConfig struct {
	// Queues is the number of queue shards, the same as the API's. The default is 1.
	Queues int
	// Concurrency is how many actions the worker has under way at once. The default is 512. An eighth as many again
	// are kept for owners' withdrawals, and as many for exits.
	Concurrency int
}

// Worker builds, simulates, guards, signs and sends queued actions. It also gives new sandboxes their wallets, hands
// out again the actions that a fault interrupted, and sends again what has not landed. Any number may run at once.
type Worker struct {
	deps        Deps
	signer      Signer
	concurrency int
	stages      *stages
	queues      *queue.Queues
	backlog     *backlog
	feed        *Feed
	pace        pace
	throughput  throughput

	loads         batch.Group[uuid.UUID, *store.Job]
	signings      batch.Group[candidate, signed]
	rejections    batch.Group[store.Rejection, bool]
	postponements batch.Group[store.Postponement, struct{}]
}

// NewWorker makes a worker that signs with signer.
func NewWorker(deps Deps, signer Signer, config WorkerConfig) *Worker {
	deps = deps.withDefaults()
	deps.Store = deps.Store.SigningWith(deps.Registry.Archive())
	w := &Worker{
		deps:        deps,
		signer:      signer,
		concurrency: cmp.Or(config.Concurrency, defaultConcurrency),
		stages:      newStages(deps),
		queues:      queue.New(deps.Redis, config.Queues),
		backlog:     newBacklog(deps),
		feed:        NewFeed(deps.Redis),
	}
	w.loads = batch.Group[uuid.UUID, *store.Job]{Run: deps.Store.Jobs, Pace: commitPace}
	w.signings = batch.Group[candidate, signed]{Run: w.signTogether, Isolate: store.IsBadRow, Pace: commitPace}
	w.rejections = batch.Group[store.Rejection, bool]{Run: deps.Store.Reject, Isolate: store.IsBadRow, Pace: commitPace}
	w.postponements = batch.Group[store.Postponement, struct{}]{Pace: commitPace,
		Run: func(ctx context.Context, postponements []store.Postponement) ([]struct{}, error) {
			return make([]struct{}, len(postponements)), deps.Store.Postpone(ctx, postponements)
		}}
	return w
}

// Run works until ctx ends, then finishes the actions that it has started.
func (w *Worker) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var services sync.WaitGroup
	defer services.Wait()
	defer stop()

	// Every tier shares the main slots. The urgent ones also have slots of their own, so as not to wait for one to free.
	reserve := max(1, w.concurrency/slotsPerReserve)
	if err := errors.Join(
		w.takeTasks(ctx, &services, w.concurrency, queue.Tiers...),
		w.takeTasks(ctx, &services, reserve, priority.Owner),
		w.takeTasks(ctx, &services, reserve, priority.Exit),
	); err != nil {
		return fmt.Errorf("start taking tasks: %w", err)
	}
	services.Go(func() { w.backlog.run(ctx, workerCountInterval) })
	for _, service := range []func(context.Context){w.announceCapacity, w.runSweeper, w.runRebroadcaster, w.runProvisioner, w.runLapser} {
		services.Go(func() { service(ctx) })
	}
	<-ctx.Done()
	return nil
}

// takeTasks starts asynq servers that run up to slots of the tiers' tasks at once, until ctx ends.
func (w *Worker) takeTasks(ctx context.Context, services *sync.WaitGroup, slots int, tiers ...priority.Tier) error {
	connection, listen := w.queues.Connect(ctx, tiers...)
	services.Go(listen)
	loops := min(1+slots/slotsPerLoop, maxDequeueLoops)
	for loop := range loops {
		server := asynq.NewServerFromRedisClient(connection, asynq.Config{
			Concurrency:              (slots + loop) / loops,
			Queues:                   w.queues.Weights(tiers...),
			TaskCheckInterval:        taskCheckInterval,
			DelayedTaskCheckInterval: housekeepingInterval,
			JanitorInterval:          housekeepingInterval,
			ShutdownTimeout:          drainTimeout,
			Logger:                   queueLogger{w.deps.Logger},
			LogLevel:                 asynq.WarnLevel,
		})
		if err := server.Start(asynq.HandlerFunc(w.handle)); err != nil {
			return err
		}
		services.Go(func() {
			<-ctx.Done()
			server.Shutdown()
		})
	}
	return nil
}

// handle never fails a task: the action's row says what is left to do.
func (w *Worker) handle(ctx context.Context, task *asynq.Task) error {
	id, err := uuid.ParseBytes(task.Payload())
	if err != nil {
		w.deps.Logger.Warn("dropped a task that names no action", "error", err)
		return nil
	}
	growStack(0)
	queueName, _ := asynq.GetQueueName(ctx)
	w.workAlone(ctx, id, queueName)
	return nil
}

// workAlone keeps a panic in one attempt from ending the process. The sweeper hands the action out again.
func (w *Worker) workAlone(ctx context.Context, id uuid.UUID, queueName string) {
	ctx = priority.WithTier(ctx, queue.LaneOf(queueName).Tier)
	if err := panics.Catch(func() error { w.work(ctx, id); return nil }); err != nil {
		w.deps.Logger.Error("action left for the sweeper", "action", id, "error", err)
	}
}

// growStack takes a task's new goroutine to its full stack in one step, while there is little to copy.
//
//go:noinline
func growStack(index int) byte {
	var room [12 << 10]byte
	return room[index]
}

// queueLogger passes asynq's messages to slog.
type queueLogger struct{ logger *slog.Logger }

func (l queueLogger) Debug(args ...any) { l.logger.Debug("queue", "detail", fmt.Sprint(args...)) }
func (l queueLogger) Info(args ...any)  { l.logger.Info("queue", "detail", fmt.Sprint(args...)) }
func (l queueLogger) Warn(args ...any)  { l.logger.Warn("queue", "detail", fmt.Sprint(args...)) }
func (l queueLogger) Error(args ...any) { l.logger.Error("queue", "detail", fmt.Sprint(args...)) }
func (l queueLogger) Fatal(args ...any) { l.Error(args...) }
