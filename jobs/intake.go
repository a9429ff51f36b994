package jobs

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"paddock/internal/base/acting"
	"paddock/internal/base/batch"
	"paddock/internal/base/metrics"
	"paddock/internal/base/panics"
	"paddock/internal/base/priority"
	"paddock/jobs/internal/queue"
	"paddock/sandbox"
	"paddock/store"
)

const (
	defaultMaxQueueDepth = 50_000
	maxKeyLength         = 128
	// A body that does not parse as an action is kept for the record only up to this size.
	maxMalformedBytes = 4096
	// commitPace trades a little latency under load for fewer, larger commits.
	commitPace = 20 * time.Millisecond
)

// IntakeConfig sets an Intake's limits. Zero values take the defaults.
type IntakeConfig struct {
	// Queues is the number of queue shards, the same as the workers'. The default is 1.
	Queues int
	// MaxQueueDepth is how many queued actions make agents retry later. The default is 50,000.
	MaxQueueDepth int
}

// Submission is one request for an action, as it arrived.
type Submission struct {
	SandboxID uuid.UUID
	// AgentID is read only by the methods that take no principal. For them, nil is the sandbox's owner.
	AgentID uuid.UUID
	// KeyHash is the stored hash of the agent's key. If the key is rotated before signing, the action is refused.
	KeyHash        []byte
	IdempotencyKey string
	Body           []byte
	// MaxWait, unless zero, turns an agent's ordinary action away if it would be queued for longer than this.
	MaxWait time.Duration
}

func (s Submission) impliedPrincipal() store.Principal {
	if s.AgentID == uuid.Nil {
		return store.AsOwner()
	}
	return store.AsAgent(s.AgentID)
}

func accessOf(who store.Principal, sandboxID uuid.UUID) store.Access {
	agentID, _ := who.Agent()
	return store.Access{SandboxID: sandboxID, AgentID: agentID}
}

// Receipt names the recorded action.
type Receipt struct {
	ID uuid.UUID
	// Replayed means that the key had been used for the same request.
	Replayed bool
	Rejected bool
}

// Intake records requests and enqueues those that may run.
type Intake struct {
	deps     Deps
	maxDepth int
	queues   *queue.Queues
	backlog  *backlog
	feed     *Feed
	capacity queue.Capacity
	// Each tier has commits of its own, so that a flood of one does not hold up another.
	commits [priority.Tiers]batch.Group[*request, answer]
}

// request is a submission, parsed. Either action or row.Refusal is set.
type request struct {
	who     store.Principal
	row     store.NewAction
	action  *sandbox.Action
	tier    priority.Tier
	maxWait time.Duration
}

type answer struct {
	store.Accepted
	refusal *sandbox.Refusal
	// recorded is false for a refusal that leaves no record.
	recorded bool
	// queue is where a newly accepted action's task goes.
	queue string
}

// NewIntake makes an intake. Run keeps its view of the queue current.
func NewIntake(deps Deps, config IntakeConfig) *Intake {
	deps = deps.withDefaults()
	in := &Intake{
		deps:     deps,
		maxDepth: cmp.Or(config.MaxQueueDepth, defaultMaxQueueDepth),
		queues:   queue.New(deps.Redis, config.Queues),
		backlog:  newBacklog(deps),
		feed:     NewFeed(deps.Redis),
	}
	for _, tier := range queue.Tiers {
		in.commits[tier] = batch.Group[*request, answer]{Run: in.commit, Isolate: store.IsBadRow, Pace: commitPace}
	}
	return in
}

// Run follows the queue's depth and the workers' capacity until ctx ends.
func (in *Intake) Run(ctx context.Context) error {
	var listening sync.WaitGroup
	defer listening.Wait()
	listening.Go(func() { in.capacity.Listen(ctx, in.deps.Redis) })
	in.backlog.run(ctx, intakeCountInterval)
	return nil
}

// Submit is [Intake.SubmitAs] for the agent that the submission names or, if it names none, for the owner.
//
// Deprecated: Use [Intake.SubmitAs], where leaving something out gives no power.
func (in *Intake) Submit(ctx context.Context, submission Submission) (Receipt, error) {
	return in.SubmitAs(ctx, submission.impliedPrincipal(), submission)
}

// SubmitAs records a request as queued or rejected. Once it returns a receipt the action reaches a final status,
// whatever becomes of Redis. A refusal that it returns as the error was not recorded.
func (in *Intake) SubmitAs(ctx context.Context, who store.Principal, submission Submission) (Receipt, error) {
	return panics.Value(func() (Receipt, error) { return in.submit(ctx, who, submission) })
}

func (in *Intake) submit(ctx context.Context, who store.Principal, submission Submission) (Receipt, error) {
	started := time.Now()
	// A caller that hangs up must not leave a committed action waiting for the sweeper.
	ctx = context.WithoutCancel(ctx)
	req := in.parse(who, submission)
	req.row.TokenName = acting.Name(ctx)
	if req.action != nil && who.IsOwner() {
		if refusal := screenOwnersSide(ctx, req.action); refusal != nil {
			req.action, req.row.Refusal = nil, refusal
		}
	}
	answer, err := in.commits[req.tier].Do(ctx, req)
	switch {
	case err != nil:
		in.deps.Metrics.StageError(metrics.StageEnqueue)
		return Receipt{}, err
	case !answer.recorded:
		return Receipt{}, answer.refusal
	case answer.OtherRequest:
		return Receipt{}, sandbox.Refuse(sandbox.CodeIdempotencyKeyReused, "That idempotency key belongs to a different request, action %s.", answer.ID).
			WithHint("Use a new key for each new action, and the same key only to repeat one.")
	case answer.Replayed:
	case answer.Rejected:
		countRejection(in.deps, answer.ID, answer.refusal)
	default:
		if err := in.queues.Enqueue(ctx, answer.queue, answer.ID, 0); err != nil {
			in.deps.Metrics.StageError(metrics.StageEnqueue)
			in.deps.Logger.Warn("action left for the sweeper", "action", answer.ID, "error", err)
		}
		in.deps.Metrics.Stage(metrics.StageEnqueue, time.Since(started))
		in.deps.Metrics.Action(string(sandbox.StatusQueued))
	}
	return Receipt{ID: answer.ID, Replayed: answer.Replayed, Rejected: answer.Rejected}, nil
}

func (in *Intake) commit(ctx context.Context, requests []*request) ([]answer, error) {
	accesses := make([]store.Access, len(requests))
	for i, req := range requests {
		accesses[i] = req.row.Access
	}
	terms, err := in.deps.Store.Terms(ctx, accesses)
	if err != nil {
		return nil, err
	}
	answers := make([]answer, len(requests))
	var toRecord, turnedAway pendingRows
	capacity := in.capacity.PerSecond()
	for i, req := range requests {
		answer := &answers[i]
		if answer.refusal = unknownAccess(req.who, terms[i]); answer.refusal != nil {
			continue
		}
		row := req.row
		row.Owner = terms[i].Owner
		if req.action != nil {
			row.Refusal = permit(req.who, terms[i], req.action)
		}
		if answer.refusal = row.Refusal; row.Refusal == nil {
			var lane queue.Lane
			arrival := arrival{owner: row.Owner, sandboxID: row.SandboxID, tier: req.tier, validFor: row.ValidFor, maxWait: req.maxWait}
			if lane, answer.refusal = in.backlog.join(arrival, in.maxDepth, capacity); answer.refusal != nil {
				if row.IdempotencyKey != "" {
					turnedAway.add(row, answer)
				}
				continue
			}
			row.Queue = in.queues.Route(row.SandboxID, lane)
			answer.queue = row.Queue
		}
		toRecord.add(row, answer)
	}
	// The look-up comes first: if it failed after the commit, the new actions would wait for the sweeper.
	if err := in.answerReplays(ctx, turnedAway); err != nil {
		return nil, err
	}
	return answers, in.record(ctx, toRecord)
}

// pendingRows pairs rows with the answers that await them.
type pendingRows struct {
	rows    []store.NewAction
	answers []*answer
}

func (p *pendingRows) add(row store.NewAction, to *answer) {
	p.rows, p.answers = append(p.rows, row), append(p.answers, to)
}

// answerReplays finds, among requests that the queue has no room for, those that repeat a recorded action.
func (in *Intake) answerReplays(ctx context.Context, turnedAway pendingRows) error {
	if len(turnedAway.rows) == 0 {
		return nil
	}
	firstUses, err := in.deps.Store.Replays(ctx, turnedAway.rows)
	for i, first := range firstUses {
		if first.Replayed {
			*turnedAway.answers[i] = answer{Accepted: first, recorded: true}
		}
	}
	return err
}

func (in *Intake) record(ctx context.Context, pending pendingRows) error {
	if len(pending.rows) == 0 {
		return nil
	}
	accepted, err := in.deps.Store.Accept(ctx, pending.rows)
	if err != nil {
		return err
	}
	var updates []Update
	for i, answer := range pending.answers {
		answer.Accepted, answer.recorded = accepted[i], true
		if answer.Replayed {
			continue
		}
		update := Update{SandboxID: pending.rows[i].SandboxID, ActionID: answer.ID, Status: sandbox.StatusQueued}
		if answer.Rejected {
			update.Status, update.Done = sandbox.StatusRejected, true
		}
		updates = append(updates, update)
	}
	in.feed.Publish(ctx, updates...)
	return nil
}

func countRejection(deps Deps, actionID uuid.UUID, refusal *sandbox.Refusal) {
	deps.Metrics.Action(string(sandbox.StatusRejected))
	deps.Metrics.Refusal(string(refusal.Code))
	deps.Logger.Info("action rejected", "action", actionID, "code", refusal.Code)
}
