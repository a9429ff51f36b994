package jobs

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"paddock/guard"
	"paddock/sandbox"
	"paddock/store"
)

// Previewer runs a worker's checks without signing or storing anything.
type Previewer struct {
	trials *trials
}

// NewPreviewer makes a previewer. It needs no key.
func NewPreviewer(deps Deps) *Previewer { return &Previewer{trials: newTrials(deps.withDefaults())} }

// Preview gives what the action is expected to do or, as the error, the refusal that it would get.
func (p *Previewer) Preview(ctx context.Context, submission Submission) (*sandbox.Preview, error) {
	t := &trial{id: uuid.New(), access: submission.access()}
	var err error
	if t.terms, err = p.terms(ctx, t.access); err != nil {
		return nil, err
	}
	if t.action, err = sandbox.ParseAction(submission.Body); err != nil {
		return nil, err
	}
	t.minSlot = t.terms.LastLandedSlot
	if err := p.trials.run(ctx, t, p.admit); err != nil {
		if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused {
			return nil, refusal
		}
		p.trials.Logger.Warn("preview failed", "sandbox", submission.SandboxID, "error", err)
		return nil, guardUnavailable()
	}
	return &sandbox.Preview{
		Pass:                      true,
		Exit:                      t.verdict.Exit,
		Effects:                   p.trials.Registry.Describe(t.trace, t.wallet),
		GuardPipeline:             guard.Pipeline,
		MaxOutflowLamports:        t.verdict.MaxOutflow,
		RentLockedLamports:        t.verdict.RentLocked,
		RentUnrecoverableLamports: t.verdict.RentUnrecoverable,
		ComputeUnits:              t.trace.UnitsConsumed,
	}, nil
}

func (p *Previewer) admit(ctx context.Context, t *trial) error {
	windows, mints := t.guard.Needs(t.verdict)
	usage, err := p.trials.Store.Usage(ctx, t.access.SandboxID, windows, mints)
	if err != nil {
		return err
	}
	admission := t.guard.Admit(t.verdict, usage)
	if admission.Refusal == nil {
		return nil
	}
	if admission.Wait {
		admission.Refusal.Retryable, admission.Refusal.RetryWith, admission.Refusal.RetryAfterSeconds = true, sandbox.RetrySameKey, 1
	}
	return admission.Refusal
}

func (p *Previewer) terms(ctx context.Context, access store.Access) (store.Terms, error) {
	terms, err := p.trials.Store.Terms(ctx, []store.Access{access})
	if err != nil {
		return store.Terms{}, err
	}
	if refusal := unknownAccess(access, terms[0]); refusal != nil {
		return store.Terms{}, refusal
	}
	return terms[0], nil
}

// Limits says how much is left of each limit in the sandbox's rules. Without rules there are none.
func (p *Previewer) Limits(ctx context.Context, sandboxID uuid.UUID) ([]sandbox.LimitStatus, error) {
	terms, err := p.terms(ctx, store.Access{SandboxID: sandboxID})
	if err != nil || terms.RulesRevision == 0 {
		return nil, err
	}
	rules, err := p.trials.guards.Open(ctx, sandboxID, terms)
	if err != nil {
		return nil, err
	}
	mints, err := p.trials.Store.MeteredMints(ctx, sandboxID)
	if err != nil {
		return nil, err
	}
	usage, err := p.trials.Store.Usage(ctx, sandboxID, rules.Windows(mints), nil)
	if err != nil {
		return nil, err
	}
	return rules.Limits(mints, usage), nil
}

func guardUnavailable() *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeGuardUnavailable, "The guard could not get a complete trial run from the chain, so nothing was signed.").
		WithHint("Try again shortly. If it lasts, the operator should check the RPC node with `a4 doctor`.")
}
