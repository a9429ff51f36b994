package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"paddock/guard"
	"paddock/internal/metrics"
	"paddock/sandbox"
	"paddock/store"
)

// A trial older than this, as after a frozen process thaws, says too little about the chain to sign on.
const maxTrialAge = 10 * time.Second

// errWaiting marks an attempt that found nothing wrong, and must be made again on newer state.
var errWaiting = errors.New("waiting")

// signed is the outcome of one attempt under the lock. Both fields are nil when another attempt had finished the action.
type signed struct {
	bytes []byte
	err   error
}

// sign returns the attempt's signed bytes once they are committed, and never otherwise. After an unclear commit the
// row decides: the sweeper finds it still queued, or the rebroadcaster finds its bytes.
func (w *Worker) sign(ctx context.Context, a *attempt) ([]byte, error) {
	if w.signer.Address(a.owner, a.terms.Name) != a.wallet {
		return nil, tampered("The sandbox's wallet is not the one that its owner and name derive.")
	}
	started := time.Now()
	// The batch reads the attempt, so wait for it even if ctx ends.
	outcome, err := w.signings.Do(context.WithoutCancel(ctx), a)
	w.deps.Metrics.Stage(metrics.StageSign, time.Since(started))
	if err != nil {
		w.deps.Metrics.StageError(metrics.StageSign)
		return nil, err
	}
	if outcome.bytes != nil {
		w.deps.Metrics.Action(string(sandbox.StatusSent))
		w.deps.Logger.Info("action signed", "action", a.id)
	}
	return outcome.bytes, outcome.err
}

func (w *Worker) signBatch(ctx context.Context, attempts []*attempt) ([]signed, error) {
	candidates := make([]store.Candidate, len(attempts))
	for i, a := range attempts {
		windows, mints := a.guard.Needs(a.verdict)
		candidates[i] = store.Candidate{ID: a.id, UsageQuery: store.UsageQuery{SandboxID: a.access.SandboxID, Windows: windows, Mints: mints, TrialSlot: a.trace.Slot}}
	}
	outcomes := make([]signed, len(attempts))
	var updates []Update
	err := w.deps.Store.Sign(ctx, candidates, func(i int, locked store.Locked) *store.Signing {
		a := attempts[i]
		charges, err := a.recheck(locked)
		if err != nil {
			outcomes[i].err = err
			return nil
		}
		signature := w.signer.Sign(a.owner, a.terms.Name, a.unsigned.Message)
		outcomes[i].bytes = a.unsigned.Wire(signature)
		updates = append(updates, Update{SandboxID: a.access.SandboxID, ActionID: a.id, Status: sandbox.StatusSent})
		return &store.Signing{
			Signature: signature, Bytes: outcomes[i].bytes,
			SigningSlot: a.blockhash.Slot, LastValidHeight: a.blockhash.LastValidBlockHeight,
			RulesRevision: a.terms.RulesRevision, Withdrawal: a.withdrawal(), Pipeline: guard.Pipeline, StartedAt: a.started,
			Charges: charges, Debits: a.verdict.Debits, Worst: a.verdict.Worst,
		}
	})
	if err != nil {
		return nil, err
	}
	w.feed.Publish(ctx, updates...)
	return outcomes, nil
}

// recheck decides, under the sandbox's lock, whether all that the trial relied on still holds, and gives what to reserve.
func (a *attempt) recheck(locked store.Locked) (sandbox.Charges, error) {
	if refusal := permit(a.access, locked.Terms, a.action); refusal != nil {
		return nil, refusal
	}
	switch {
	case locked.KeyReplaced:
		return nil, sandbox.Refuse(sandbox.CodeGrantMissing, "The key that asked for this action has been replaced.").WithHint("Ask again with the agent's new key.")
	case locked.TimeLeft <= 0:
		return nil, stale()
	case !a.access.ByOwner() && (locked.RulesRevision != a.terms.RulesRevision || locked.RulesStamp != a.terms.RulesStamp):
		return nil, fmt.Errorf("%w: the rules changed during the trial", errWaiting)
	case locked.TrialOutdated || time.Since(a.simulatedAt) > maxTrialAge:
		return nil, fmt.Errorf("%w: the trial is out of date", errWaiting)
	}
	admission := a.guard.Admit(a.verdict, locked.Usage)
	switch {
	case admission.Wait:
		return nil, fmt.Errorf("%w for actions in flight: %w", errWaiting, admission.Refusal)
	case admission.Refusal != nil:
		return nil, admission.Refusal
	}
	return admission.Charges, nil
}
