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
	stages *stages
}

// NewPreviewer makes a previewer. It needs no key.
func NewPreviewer(deps Deps) *Previewer {
	stages := newStages(deps.withDefaults())
	stages.previewing = true
	return &Previewer{stages: stages}
}

// Preview is [Previewer.PreviewAs] for the agent that the submission names or, if it names none, for the owner.
//
// Deprecated: Use [Previewer.PreviewAs], where leaving something out gives no power.
func (p *Previewer) Preview(ctx context.Context, submission Submission) (*sandbox.Preview, error) {
	return p.PreviewAs(ctx, submission.impliedPrincipal(), submission)
}

// PreviewAs gives what the action is expected to do or, as the error, the refusal that it would get.
func (p *Previewer) PreviewAs(ctx context.Context, who store.Principal, submission Submission) (*sandbox.Preview, error) {
	terms, err := p.terms(ctx, who, submission.SandboxID)
	if err != nil {
		return nil, err
	}
	preview, err := p.pipeline(ctx, uuid.New(), who, submission, terms)
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	switch {
	case err == nil:
		return preview, nil
	case !refused:
		p.stages.Logger.Warn("preview failed", "sandbox", submission.SandboxID, "error", err)
		return nil, guardUnavailable()
	case errors.Is(err, errWaiting):
		refusal.Retryable, refusal.RetryWith, refusal.RetryAfterSeconds = true, sandbox.RetrySameKey, 1
	}
	return nil, refusal
}

// pipeline is the worker's, with a look at the usage in place of sign and send.
func (p *Previewer) pipeline(ctx context.Context, id uuid.UUID, who store.Principal, submission Submission, terms store.Terms) (preview *sandbox.Preview, err error) {
	defer p.stages.containPanic(id, &err)
	o, err := p.stages.open(ctx, id, submission.SandboxID, who, terms, submission.Body)
	if err != nil {
		return nil, err
	}
	if who.IsOwner() && !o.isWithdrawal() {
		return nil, ownerOnlyWithdraws()
	}
	// The caller is waiting, and can ask again itself.
	r := round{choices: choices{incompleteRetries: maxIncompleteRetries, nodeRetries: maxNodeRetries}}
	for {
		r.plan, err = p.stages.build(ctx, o, r.choices.build, r.plan)
		if err == nil {
			r.trial, err = p.stages.simulate(ctx, o, r.plan, r.choices)
		}
		if err == nil {
			r.verdict, err = p.stages.guard(ctx, o, r.trial)
		}
		if err == nil {
			preview, err = p.weigh(ctx, o, r)
		}
		next, again := r.next(o, err)
		if !again {
			return preview, p.stages.withLargestAmount(ctx, o, r, err)
		}
		r = round{choices: next, plan: r.plan}
	}
}

func (p *Previewer) weigh(ctx context.Context, o *order, r round) (*sandbox.Preview, error) {
	if err := o.checkExitsOnly(o.terms, r.verdict); err != nil {
		return nil, err
	}
	windows, mints := o.usageNeeds(r.verdict)
	usage, err := p.stages.Store.Usage(ctx, o.sandboxID, windows, mints)
	if err != nil {
		return nil, err
	}
	admission, err := admit(o.guard, r.verdict, usage)
	if err == nil {
		err = p.stages.previewBudgets(ctx, o, r.verdict, admission.Charges[sandbox.MeterOutflow])
	}
	if err != nil {
		return nil, err
	}
	reason := o.whyHeld(r.verdict, usage)
	if reason != "" {
		admission.Warnings = append(admission.Warnings, "It would be held for the owner's approval. "+reason)
	}
	return &sandbox.Preview{
		NeedsApproval:             reason != "",
		Pass:                      true,
		Exit:                      r.verdict.Exit,
		Effects:                   p.stages.Registry.Describe(r.trial.trace, o.wallet),
		GuardPipeline:             guard.Pipeline,
		MaxOutflowLamports:        r.verdict.MaxOutflow,
		RentLockedLamports:        r.verdict.RentLocked,
		RentUnrecoverableLamports: r.verdict.RentUnrecoverable,
		ComputeUnits:              r.trial.trace.UnitsConsumed,
		Warnings:                  r.plan.warnings(admission),
	}, nil
}

func (p *Previewer) terms(ctx context.Context, who store.Principal, sandboxID uuid.UUID) (store.Terms, error) {
	terms, err := p.stages.Store.Terms(ctx, []store.Access{accessOf(who, sandboxID)})
	if err != nil {
		return store.Terms{}, err
	}
	if refusal := unknownAccess(who, terms[0]); refusal != nil {
		return store.Terms{}, refusal
	}
	return terms[0], nil
}

// Limits says how much is left of each limit in the sandbox's rules, and of its shared budgets. Without rules there are none.
func (p *Previewer) Limits(ctx context.Context, sandboxID uuid.UUID) ([]sandbox.LimitStatus, error) {
	terms, err := p.terms(ctx, store.AsOwner(), sandboxID)
	if err != nil || terms.RulesRevision == 0 {
		return nil, err
	}
	rules, err := p.stages.guards.Open(ctx, sandboxID, terms)
	if err != nil {
		return nil, err
	}
	mints, err := p.stages.Store.MeteredMints(ctx, sandboxID)
	if err != nil {
		return nil, err
	}
	usage, err := p.stages.Store.Usage(ctx, sandboxID, rules.Windows(mints), nil)
	if err != nil {
		return nil, err
	}
	shared, err := p.stages.budgetLimits(ctx, terms)
	return append(rules.Limits(mints, usage), shared...), err
}

func guardUnavailable() *sandbox.Refusal {
	return sandbox.Refuse(sandbox.CodeGuardUnavailable, "The guard could not get a complete trial run from the chain, so nothing was signed.").
		WithHint("Try again shortly. If it lasts, the operator should check the RPC node with `a4 doctor`.")
}
