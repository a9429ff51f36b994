package jobs

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/google/uuid"

	"paddock/guard"
	"paddock/internal/base/metrics"
	"paddock/internal/base/priority"
	"paddock/sandbox"
	"paddock/store"
)

const (
	firstRetryDelay    = 200 * time.Millisecond
	maxRetryDelay      = 2 * time.Second
	bookkeepingTimeout = 5 * time.Second
)

// attempt is one worker's try at a queued action. Several may overlap; the signing lock lets one of them sign.
type attempt struct {
	*store.Job
	started time.Time
}

// work makes one attempt, and leaves the action sent, held, rejected or due for another.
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
	a := attempt{Job: job, started: started}
	ctx = priority.WithSince(ctx, started.Add(-job.Age))
	if judged, err := w.pipelineInTime(ctx, a); err != nil {
		w.conclude(ctx, a, judged, err)
	}
}

// pipeline takes an action through build, simulate, guard, sign and send. A stage's error ends the round, and
// [round.next] decides whether another follows, which builds again only if it must.
// judged says whether the guard saw the action.
func (w *Worker) pipeline(ctx context.Context, a attempt) (judged bool, err error) {
	defer w.stages.containPanic(a.ID, &err)
	ctx, cancel := context.WithDeadline(ctx, a.started.Add(a.TimeLeft))
	defer cancel()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return false, stale()
	}
	defer w.keepLease(ctx, a.ID)()
	o, err := w.stages.open(ctx, a.ID, a.SandboxID, a.Principal, a.Terms, a.Request)
	if err != nil {
		return false, err
	}
	approved, err := w.verifiedApproval(ctx, a, o)
	if err != nil {
		return false, err
	}
	var r round
	for {
		var committed []byte
		r.plan, err = w.stages.build(ctx, o, r.choices.build, r.plan)
		if err == nil {
			r.trial, err = w.stages.simulate(ctx, o, r.plan, r.choices)
		}
		if err == nil {
			r.verdict, err = w.stages.guard(ctx, o, r.trial)
			judged = true
		}
		if err == nil {
			committed, err = w.sign(ctx, candidate{order: o, round: r, started: a.started, approved: approved})
		}
		if needs, isHeld := errors.AsType[needsApprovalError](err); isHeld {
			return true, w.hold(ctx, o, r, needs.reason)
		}
		if err == nil {
			w.send(ctx, o, committed)
			return true, nil
		}
		next, again := r.next(o, err)
		if !again || !pause(ctx, r.delayAfter(err)) {
			return judged, w.stages.withLargestAmount(ctx, o, r, err)
		}
		r = round{choices: next, plan: r.plan}
	}
}

// send makes the first broadcast. Whatever comes of it, the rebroadcaster and the indexer take over from here.
// There are no bytes to send when another attempt had finished the action.
func (w *Worker) send(ctx context.Context, o *order, committed []byte) {
	if committed == nil {
		return
	}
	started := time.Now()
	err := w.stages.routes.Send(ctx, committed)
	w.deps.Metrics.Stage(metrics.StageSend, time.Since(started))
	if err != nil {
		w.deps.Metrics.StageError(metrics.StageSend)
		w.deps.Logger.Warn("first send failed", "action", o.id, "error", err)
	}
}

// conclude records why an attempt signed nothing. If that fails, the sweeper starts another when the lease ends.
func (w *Worker) conclude(ctx context.Context, a attempt, judged bool, cause error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), bookkeepingTimeout)
	defer cancel()
	var err error
	if refusal := finalRefusal(cause); refusal != nil {
		err = w.reject(ctx, a, judged, refusal)
	} else {
		if !errors.Is(cause, errWaiting) {
			w.deps.Logger.Warn("attempt failed", "action", a.ID, "attempt", a.Attempt, "error", cause)
		}
		_, err = w.postponements.Do(ctx, store.Postponement{ID: a.ID, Delay: retryDelay(a.Attempt), Queue: restingLane(ctx)})
	}
	if err != nil {
		w.deps.Logger.Warn("action left for the sweeper", "action", a.ID, "error", err)
	}
}

// finalRefusal gives nil when the action should have another attempt.
func finalRefusal(cause error) *sandbox.Refusal {
	switch refusal, refused := errors.AsType[*sandbox.Refusal](cause); {
	case errors.Is(cause, errWaiting):
		return nil
	case refused:
		return refusal
	case isIncomplete(cause):
		return guardUnavailable()
	}
	return nil
}

func (w *Worker) reject(ctx context.Context, a attempt, judged bool, refusal *sandbox.Refusal) error {
	rejection := store.Rejection{ID: a.ID, Refusal: refusal, StartedAt: a.started}
	if judged {
		rejection.Pipeline = guard.Pipeline
	}
	rejected, err := w.rejections.Do(ctx, rejection)
	if rejected {
		countRejection(w.deps, a.ID, refusal)
		w.feed.Publish(ctx, Update{SandboxID: a.SandboxID, ActionID: a.ID, Status: sandbox.StatusRejected, Done: true})
	}
	return err
}

// containPanic, when deferred, turns a panic into the refusal of one action. An action that was signed first stays
// signed, since only a queued one can be rejected.
func (s *stages) containPanic(actionID uuid.UUID, err *error) {
	if cause := recover(); cause != nil {
		s.Logger.Error("action ended by a panic", "action", actionID, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
		s.Metrics.StageError(metrics.StageGuard)
		*err = errors.Join(errPanicked, sandbox.Refuse(sandbox.CodeGuardUnavailable, "Paddock met a fault of its own in this action, so nothing was signed.").
			WithHint("Tell the operator, whose log has the cause."))
	}
}

var errPanicked = errors.New("panicked")

func retryDelay(retries int) time.Duration {
	return min(firstRetryDelay<<min(retries, 8), maxRetryDelay)
}

// pause waits, and reports whether there is still time to go on.
func pause(ctx context.Context, delay time.Duration) bool {
	if delay == 0 {
		return true
	}
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

func stale() *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeActionStale, "The action could not be signed within its validForSeconds, so nothing was sent.").
		WithHint("It waited for the queue, the chain or earlier actions. If you still want it at today's price, ask again under a new key.")
}
