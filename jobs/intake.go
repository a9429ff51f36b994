package jobs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"paddock/internal/base/batch"
	"paddock/internal/base/metrics"
	"paddock/internal/base/panics"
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
	commits  batch.Group[*request, answer]
}

// request is a submission, parsed. Either action or row.Refusal is set.
type request struct {
	who    store.Principal
	row    store.NewAction
	action *sandbox.Action
}

type answer struct {
	store.Accepted
	refusal *sandbox.Refusal
	// recorded is false for a refusal that leaves no record.
	recorded bool
}

// NewIntake makes an intake. Run keeps its view of the queue's depth current.
func NewIntake(deps Deps, config IntakeConfig) *Intake {
	deps = deps.withDefaults()
	in := &Intake{
		deps:     deps,
		maxDepth: cmp.Or(config.MaxQueueDepth, defaultMaxQueueDepth),
		queues:   queue.New(deps.Redis, config.Queues),
		backlog:  newBacklog(deps),
		feed:     NewFeed(deps.Redis),
	}
	in.commits = batch.Group[*request, answer]{Run: in.commit, Isolate: store.IsBadRow, Pace: commitPace}
	return in
}

// Run follows the queue's depth until ctx ends.
func (in *Intake) Run(ctx context.Context) error {
	in.backlog.run(ctx)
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
	// An owner getting money out is never turned away.
	if req.action != nil && !who.IsOwner() {
		if refusal := in.backlog.join(submission.SandboxID, in.maxDepth); refusal != nil {
			return Receipt{}, refusal
		}
	}
	answer, err := in.commits.Do(ctx, req)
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
		if err := in.queues.Enqueue(ctx, req.row.Queue, answer.ID, 0); err != nil {
			in.deps.Metrics.StageError(metrics.StageEnqueue)
			in.deps.Logger.Warn("action left for the sweeper", "action", answer.ID, "error", err)
		}
		in.deps.Metrics.Stage(metrics.StageEnqueue, time.Since(started))
		in.deps.Metrics.Action(string(sandbox.StatusQueued))
	}
	return Receipt{ID: answer.ID, Replayed: answer.Replayed, Rejected: answer.Rejected}, nil
}

func (in *Intake) parse(who store.Principal, submission Submission) *request {
	req := &request{who: who, row: store.NewAction{ID: uuid.Must(uuid.NewV7()), Access: accessOf(who, submission.SandboxID), KeyHash: submission.KeyHash, IdempotencyKey: submission.IdempotencyKey}}
	row, identity := &req.row, submission.Body
	action, err := sandbox.ParseAction(submission.Body)
	if err == nil {
		row.Request, err = json.Marshal(action)
	}
	if err != nil {
		row.Refusal = asRequestRefusal(err)
		row.Action, row.Request = salvage(submission.Body)
	} else {
		req.action, identity = action, row.Request
		row.Action, row.Outline = action.Action, in.deps.Registry.Outline(action)
		row.ValidFor, row.Lease = time.Duration(action.ValidForSeconds)*time.Second, lease
		row.Queue = in.queues.Route(row.SandboxID, !who.IsOwner() && in.backlog.overflows(row.SandboxID))
	}
	hash := sha256.Sum256(identity)
	row.RequestHash = hash[:]

	if key := row.IdempotencyKey; !utf8.ValidString(key) || utf8.RuneCountInString(key) > maxKeyLength || strings.ContainsFunc(key, unicode.IsControl) {
		req.action, row.IdempotencyKey = nil, ""
		row.Refusal = sandbox.Refuse(sandbox.CodeRequestInvalid, "The idempotency key is not 1 to %d printable characters.", maxKeyLength).
			WithHint("A UUID makes a good key.")
	}
	return req
}

func asRequestRefusal(err error) *sandbox.Refusal {
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
		return refusal
	}
	return sandbox.Refuse(sandbox.CodeRequestInvalid, "The request is not an action: %v.", err).WithHint("The sandbox's rules show an example of each.")
}

// salvage keeps what can be told of a malformed request, so that the owner sees what was tried.
func salvage(body []byte) (action string, request json.RawMessage) {
	action = "invalid"
	if len(body) > maxMalformedBytes || !utf8.Valid(body) || !json.Valid(body) {
		return action, nil
	}
	var named struct{ Action string }
	if json.Unmarshal(body, &named) == nil && slices.Contains([]string{sandbox.ActionInvoke, sandbox.ActionCall, sandbox.ActionWithdraw}, named.Action) {
		action = named.Action
	}
	return action, body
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
	var rows []store.NewAction
	for i, req := range requests {
		if answers[i].refusal = unknownAccess(req.who, terms[i]); answers[i].refusal != nil {
			continue
		}
		row := req.row
		row.Owner = terms[i].Owner
		if req.action != nil {
			row.Refusal = permit(req.who, terms[i], req.action)
		}
		rows, answers[i] = append(rows, row), answer{refusal: row.Refusal, recorded: true}
	}
	accepted, err := in.deps.Store.Accept(ctx, rows)
	if err != nil {
		return nil, err
	}
	var updates []Update
	for i := range answers {
		if !answers[i].recorded {
			continue
		}
		answers[i].Accepted, accepted = accepted[0], accepted[1:]
		if answers[i].Replayed {
			continue
		}
		update := Update{SandboxID: accesses[i].SandboxID, ActionID: answers[i].ID, Status: sandbox.StatusQueued}
		if answers[i].Rejected {
			update.Status, update.Done = sandbox.StatusRejected, true
		}
		updates = append(updates, update)
	}
	in.feed.Publish(ctx, updates...)
	return answers, nil
}

func countRejection(deps Deps, actionID uuid.UUID, refusal *sandbox.Refusal) {
	deps.Metrics.Action(string(sandbox.StatusRejected))
	deps.Metrics.Refusal(string(refusal.Code))
	deps.Logger.Info("action rejected", "action", actionID, "code", refusal.Code)
}
