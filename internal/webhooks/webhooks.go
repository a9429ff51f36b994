// Package webhooks delivers owners' events. The database writes each event in the commit that causes it;
// this package hands them to asynq, sends them signed, and tries again until the receiver takes them.
package webhooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/hibiken/asynq"

	"paddock/internal/base/batch"
	"paddock/jobs"
	"paddock/store"
)

// The events that a webhook can take. The database's triggers write the same names.
const (
	EventActionCompleted  = "action.completed"
	EventActionHeld       = "action.held"
	EventLandingViolation = "landing.violation"
	EventLossExceeded     = "loss.exceeded"
	EventSandboxPaused    = "sandbox.paused"
)

const (
	queue    = "webhooks"
	taskType = "webhook"

	// The store hands out 8 times sendersPerWebhook, and past that one for each webhook. The other senders are for those.
	senders           = 32 * sendersPerWebhook
	sendersPerWebhook = 32
	idleInterval      = 250 * time.Millisecond
	busyInterval      = 20 * time.Millisecond
	pruneInterval     = time.Minute
	storeTimeout      = 10 * time.Second
	defaultLease      = 30 * time.Second
)

var defaultBackoff = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute,
	2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 14 * time.Hour, 20 * time.Hour, 24 * time.Hour,
}

// Events lists the events of a webhook that names none, in order of name.
func Events() []string {
	return []string{EventActionCompleted, EventActionHeld, EventLandingViolation, EventLossExceeded, EventSandboxPaused}
}

// NewSecret makes a signing secret in the Standard Webhooks format.
func NewSecret() string {
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // It never fails.
	return "whsec_" + base64.StdEncoding.EncodeToString(secret[:])
}

// Config tunes delivery. Zero values take the defaults.
type Config struct {
	// AllowPrivate lets deliveries reach loopback, private and link-local addresses.
	AllowPrivate bool
	// Backoff holds the wait after each failure. One more failure gives the delivery up.
	Backoff []time.Duration
	// Lease is how long a delivery may stay in the queue before it is taken to be lost and is queued again.
	Lease time.Duration
}

// Service delivers webhooks. Any number may run at once.
type Service struct {
	deps     jobs.Deps
	config   Config
	http     *http.Client
	tasks    *asynq.Client
	outcomes batch.Group[store.DeliveryOutcome, struct{}]
}

// New makes a service.
func New(deps jobs.Deps, config Config) *Service {
	deps.Logger = cmp.Or(deps.Logger, slog.New(slog.DiscardHandler))
	config.Lease = cmp.Or(config.Lease, defaultLease)
	if config.Backoff == nil {
		config.Backoff = defaultBackoff
	}
	s := &Service{deps: deps, config: config, http: newHTTPClient(config.AllowPrivate), tasks: asynq.NewClientFromRedisClient(deps.Redis)}
	s.outcomes.Run = func(ctx context.Context, outcomes []store.DeliveryOutcome) ([]struct{}, error) {
		return make([]struct{}, len(outcomes)), deps.Store.ConcludeDeliveries(ctx, outcomes)
	}
	return s
}

// Run delivers until ctx ends.
func (s *Service) Run(ctx context.Context) error {
	defer s.http.CloseIdleConnections()
	server := asynq.NewServerFromRedisClient(s.deps.Redis, asynq.Config{
		Concurrency: senders, Queues: map[string]int{queue: 1}, TaskCheckInterval: 100 * time.Millisecond,
		BaseContext: func() context.Context { return ctx },
		// The pipeline's own loops report a Redis that is away.
		LogLevel: asynq.FatalLevel,
	})
	if err := server.Start(asynq.HandlerFunc(s.handle)); err != nil {
		return fmt.Errorf("start delivering webhooks: %w", err)
	}
	defer server.Shutdown()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { newWarnings(s.deps).run(ctx) })

	pruning := time.NewTicker(pruneInterval)
	defer pruning.Stop()
	for pause, failing := busyInterval, false; ; {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case <-pruning.C:
			err = s.prune(ctx)
		case <-time.After(pause):
			var queued int
			// It slows down by steps, because more may come due as soon as the senders that are out return.
			if queued, err = s.queueDue(ctx); queued > 0 {
				pause = busyInterval
			} else {
				pause = min(2*pause, idleInterval)
			}
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.deps.Logger.WarnContext(ctx, "webhooks are held up", "error", err)
		}
		failing = err != nil
	}
}

func (s *Service) prune(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pruneInterval)
	defer cancel()
	return s.deps.Store.PruneDeliveries(ctx)
}

// queueDue leaves retries to the database, which still has every delivery after Redis has lost its tasks.
func (s *Service) queueDue(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	claims, err := s.deps.Store.ClaimDeliveries(ctx, sendersPerWebhook, s.config.Lease)
	if err != nil {
		return 0, err
	}
	for i, claim := range claims {
		payload, err := json.Marshal(claim)
		if err == nil {
			_, err = s.tasks.EnqueueContext(ctx, asynq.NewTask(taskType, payload), asynq.Queue(queue), asynq.MaxRetry(0),
				asynq.TaskID(claim.ID.String()+":"+strconv.Itoa(claim.Claim)), asynq.Timeout(deliveryTimeout+2*storeTimeout))
		}
		if err != nil {
			return i, fmt.Errorf("enqueue: %w", err)
		}
	}
	return len(claims), nil
}
