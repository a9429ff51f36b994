package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"paddock/guard"
	"paddock/internal/base/metrics"
	"paddock/sandbox"
	"paddock/store"
)

// A trial older than this, as after a frozen process thaws, says too little about the chain to sign on.
const maxTrialAge = 10 * time.Second

// errWaiting marks an attempt that found nothing wrong, and must be made again on newer state.
var errWaiting = errors.New("waiting")

// candidate is an order whose trial the guard has passed.
type candidate struct {
	*order
	round
	started time.Time
	// approved is the owner's verified approval, if the action has been held.
	approved *sandbox.Approval
	// needs is the usage that the guard will ask for under the lock.
	needs store.UsageQuery
}

// signed is what became of one candidate under the lock. Both fields are nil when another attempt had finished the action.
type signed struct {
	bytes []byte
	err   error
}

// sign returns a candidate's signed bytes once they are committed, and never otherwise. After an unclear commit the
// row decides: the sweeper finds it still queued, or the rebroadcaster finds its bytes.
func (w *Worker) sign(ctx context.Context, c candidate) ([]byte, error) {
	if w.signer.Address(c.owner, c.terms.Name) != c.wallet {
		return nil, tampered("The sandbox's wallet is not the one that its owner and name derive.")
	}
	windows, mints := c.usageNeeds(c.verdict)
	c.needs = store.UsageQuery{SandboxID: c.sandboxID, Windows: windows, Mints: mints, TrialSlot: c.trial.trace.Slot}
	started := time.Now()
	// The commit may go through even if ctx ends, so wait to learn of it.
	outcome, err := w.signings.Do(context.WithoutCancel(ctx), c)
	w.deps.Metrics.Stage(metrics.StageSign, time.Since(started))
	if err != nil {
		w.deps.Metrics.StageError(metrics.StageSign)
		return nil, err
	}
	if outcome.bytes != nil {
		w.deps.Metrics.Action(string(sandbox.StatusSent))
		w.deps.Logger.Info("action signed", "action", c.id)
	}
	return outcome.bytes, outcome.err
}

// signTogether lets the candidates that are waiting share one database transaction.
func (w *Worker) signTogether(ctx context.Context, candidates []candidate) ([]signed, error) {
	rows := make([]store.Candidate, len(candidates))
	for i, c := range candidates {
		rows[i] = store.Candidate{ID: c.id, UsageQuery: c.needs, Budgets: c.sharedBudgets()}
	}
	outcomes := make([]signed, len(candidates))
	var updates []Update
	skipped, err := w.deps.Store.SignUnlessLocked(ctx, rows, func(i int, locked store.Locked) *store.Signing {
		signing, err := w.signUnderLock(candidates[i], locked)
		if outcomes[i].err = err; err != nil {
			return nil
		}
		outcomes[i].bytes = signing.Bytes
		updates = append(updates, Update{SandboxID: rows[i].SandboxID, ActionID: rows[i].ID, Status: sandbox.StatusSent})
		return signing
	})
	if err != nil {
		return nil, err
	}
	for _, i := range skipped {
		outcomes[i].err = fmt.Errorf("%w: another session keeps the sandbox locked", errWaiting)
	}
	w.feed.Publish(ctx, updates...)
	return outcomes, nil
}

// signUnderLock is the one place where a wallet's key is used.
func (w *Worker) signUnderLock(c candidate, locked store.Locked) (signing *store.Signing, err error) {
	defer w.stages.containPanic(c.id, &err)
	admission, err := c.recheck(locked)
	if err != nil {
		return nil, err
	}
	signature := w.signer.Sign(c.owner, c.terms.Name, c.trial.unsigned.Message)
	return &store.Signing{
		Signature: signature, Bytes: c.trial.unsigned.Wire(signature),
		SigningSlot: c.trial.blockhash.Slot, LastValidHeight: c.trial.blockhash.LastValidBlockHeight,
		Trial:         store.WalletBalance{Slot: c.trial.trace.Slot, Lamports: c.trial.trace.Keys[0].Before},
		RulesRevision: c.terms.RulesRevision, Withdrawal: c.isWithdrawal(), Exit: c.verdict.Exit, Pipeline: guard.Pipeline, StartedAt: c.started,
		Charges: admission.Charges, Debits: c.verdict.Debits, Worst: c.verdict.Worst, Warnings: c.plan.warnings(admission),
	}, nil
}

// recheck decides, under the sandbox's lock, whether all that the trial relied on still holds, and gives what to reserve.
func (c candidate) recheck(locked store.Locked) (none guard.Admission, err error) {
	if refusal := permit(c.who, locked.Terms, c.action); refusal != nil {
		return none, refusal
	}
	switch {
	case locked.KeyReplaced:
		return none, sandbox.Refuse(sandbox.CodeGrantMissing, "The key that asked for this action has been replaced.").WithHint("Ask again with the agent's new key.")
	case locked.TimeLeft <= 0:
		return none, stale()
	case !isOwnersWithdrawal(c.who, c.action) && (locked.RulesRevision != c.terms.RulesRevision || locked.RulesStamp != c.terms.RulesStamp):
		return none, fmt.Errorf("%w: the rules changed during the trial", errWaiting)
	case locked.TrialOutdated || time.Since(c.trial.ranAt) > maxTrialAge:
		return none, fmt.Errorf("%w: the trial is out of date", errWaiting)
	}
	if err := c.checkExitsOnly(locked.Terms, c.verdict); err != nil {
		return none, err
	}
	admission, err := admit(c.guard, c.verdict, locked.Usage)
	if err != nil {
		return none, err
	}
	if err := c.recheckBudgets(locked, admission.Charges[sandbox.MeterOutflow]); err != nil {
		return none, err
	}
	return admission, c.recheckApproval(locked.Usage, admission.Charges)
}

// admit has the guard weigh a verdict against usage.
func admit(g *guard.Guard, verdict *guard.Verdict, usage sandbox.Usage) (guard.Admission, error) {
	switch admission := g.Admit(*verdict, usage); {
	case admission.Wait:
		return admission, fmt.Errorf("%w for actions in flight: %w", errWaiting, admission.Refusal)
	case admission.Refusal != nil:
		return admission, admission.Refusal
	default:
		return admission, nil
	}
}
