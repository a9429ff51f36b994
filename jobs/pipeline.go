package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/metrics"
	"paddock/sandbox"
	"paddock/store"
)

const (
	firstRetryDelay = 200 * time.Millisecond
	maxRetryDelay   = 2 * time.Second
	// A node whose simulations keep lacking what the guard needs will not mend by itself.
	maxIncompleteAttempts = 2
	bookkeepingTimeout    = 5 * time.Second
)

// attempt is one try at a queued action. Several may overlap; the signing lock lets one of them sign.
type attempt struct {
	trial
	number   int
	started  time.Time
	deadline time.Time
}

// work makes one attempt, and leaves the action sent, rejected or due for another.
func (w *Worker) work(ctx context.Context, id uuid.UUID) {
	started := time.Now()
	job, err := w.loads.Do(ctx, id)
	if err != nil {
		w.deps.Metrics.StageError(metrics.StageQueue)
		w.deps.Logger.Warn("action left for the sweeper", "action", id, "error", err)
		return
	}
	if job == nil {
		return
	}
	if job.Attempt == 0 {
		w.deps.Metrics.Stage(metrics.StageQueue, job.Age)
	}
	a := &attempt{
		trial:  trial{id: id, access: job.Access, terms: job.Terms, minSlot: job.LastLandedSlot, retried: job.Attempt > 0},
		number: job.Attempt, started: started, deadline: started.Add(job.TimeLeft),
	}
	if err := w.pipeline(ctx, a, job.Request); err != nil {
		w.conclude(ctx, a, err)
	}
}

func (w *Worker) pipeline(ctx context.Context, a *attempt, request []byte) (err error) {
	if time.Now().After(a.deadline) {
		return stale()
	}
	if a.action, err = sandbox.ParseAction(request); err != nil {
		return err
	}
	var committed []byte
	trialCtx, cancel := context.WithDeadline(ctx, a.deadline)
	defer cancel()
	// Build, simulate and guard; then reserve, sign and store under the sandbox's lock.
	err = w.trials.run(trialCtx, &a.trial, func(context.Context, *trial) (err error) {
		committed, err = w.sign(ctx, a)
		return err
	})
	if err == nil && committed != nil {
		w.send(ctx, a, committed)
	}
	return err
}

// send makes the first broadcast. Whatever comes of it, the rebroadcaster and the indexer take over from here.
func (w *Worker) send(ctx context.Context, a *attempt, committed []byte) {
	ctx, cancel := context.WithDeadline(ctx, a.deadline)
	defer cancel()
	started := time.Now()
	err := w.deps.RPC.Send(ctx, committed)
	w.deps.Metrics.Stage(metrics.StageSend, time.Since(started))
	if err != nil {
		w.deps.Metrics.StageError(metrics.StageSend)
		w.deps.Logger.Warn("first send failed", "action", a.id, "error", err)
	}
}

// conclude records why an attempt signed nothing. If that fails, the sweeper starts another when the lease ends.
func (w *Worker) conclude(ctx context.Context, a *attempt, cause error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bookkeepingTimeout)
	defer cancel()
	var err error
	if refusal := a.finalRefusal(cause); refusal != nil {
		err = w.reject(ctx, a, refusal)
	} else {
		if !errors.Is(cause, errWaiting) {
			w.deps.Logger.Warn("attempt failed", "action", a.id, "attempt", a.number, "error", cause)
		}
		_, err = w.postponements.Do(ctx, store.Postponement{ID: a.id, Delay: min(firstRetryDelay<<min(a.number, 8), maxRetryDelay)})
	}
	if err != nil {
		w.deps.Logger.Warn("action left for the sweeper", "action", a.id, "error", err)
	}
}

// finalRefusal gives nil when the action should be tried again.
func (a *attempt) finalRefusal(cause error) *sandbox.Refusal {
	refusal, refused := errors.AsType[*sandbox.Refusal](cause)
	switch {
	case errors.Is(cause, errWaiting):
		return nil
	case refused && (!refusal.Retryable || refusal.Code == sandbox.CodeActionStale):
		return refusal
	case refused && a.number >= maxIncompleteAttempts:
		return refusal
	case errors.Is(cause, chain.ErrIncomplete) && a.number >= maxIncompleteAttempts:
		return guardUnavailable()
	}
	return nil
}

func (w *Worker) reject(ctx context.Context, a *attempt, refusal *sandbox.Refusal) error {
	rejection := store.Rejection{ID: a.id, Refusal: refusal, StartedAt: a.started}
	if a.judged {
		rejection.Pipeline = guard.Pipeline
	}
	rejected, err := w.rejections.Do(ctx, rejection)
	if rejected {
		countRejection(w.deps, a.id, refusal)
		w.feed.Publish(ctx, Update{SandboxID: a.access.SandboxID, ActionID: a.id, Status: sandbox.StatusRejected, Done: true})
	}
	return err
}

func stale() *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeActionStale, "The action could not be signed within its validForSeconds, so nothing was sent.").
		WithHint("It waited for the queue, the chain or earlier actions. If you still want it at today's price, ask again under a new key.")
}
