package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/google/uuid"

	"paddock/chain"
	"paddock/chain/rpc"
	"paddock/guard"
	"paddock/internal/metrics"
	"paddock/sandbox"
	"paddock/store"
)

// trials builds, simulates and guards actions, for workers and for previews alike.
type trials struct {
	Deps
	builder     *chain.Builder
	guards      *Guards
	blockhashes *blockhashes
	budgets     *budgets
}

func newTrials(deps Deps) *trials {
	return &trials{
		Deps:        deps,
		builder:     chain.NewBuilder(deps.Registry, deps.RPC),
		guards:      NewGuards(deps),
		blockhashes: &blockhashes{node: deps.RPC},
		budgets:     newBudgets(deps.RPC),
	}
}

// trial is one action on its way through the guard. What gets signed is exactly the message that was last simulated.
type trial struct {
	id     uuid.UUID
	access store.Access
	terms  store.Terms
	action *sandbox.Action
	// minSlot is the oldest state of the chain that the trial may run on.
	minSlot uint64
	// retried skips the builder's caches.
	retried bool

	wallet, owner solana.PublicKey
	guard         *guard.Guard
	instructions  []solana.Instruction
	unitLimit     uint32
	unitPrice     uint64
	blockhash     rpc.Blockhash
	unsigned      *chain.Unsigned
	trace         *chain.Trace
	simulatedAt   time.Time
	// judged says that the guard has seen the action.
	judged  bool
	verdict guard.Verdict
}

func (t *trial) withdrawal() bool { return t.action.Action == sandbox.ActionWithdraw }

// run takes a trial through every check and, if it passes, hands it to admit, which has the last word.
// An error that holds a refusal is the answer; any other means that there is none yet.
func (r *trials) run(ctx context.Context, t *trial, admit func(context.Context, *trial) error) error {
	if err := r.open(ctx, t); err != nil {
		return err
	}
	err := r.buildAndTry(ctx, t, admit)
	if refusal, refused := errors.AsType[*sandbox.Refusal](err); refused && refusal.Code == sandbox.CodeTrialFailed && !t.retried {
		// The builder's cached view of a program's settings may be what failed it.
		t.retried = true
		return r.buildAndTry(ctx, t, admit)
	}
	return err
}

func (r *trials) buildAndTry(ctx context.Context, t *trial, admit func(context.Context, *trial) error) error {
	if err := r.build(ctx, t, 0); err != nil {
		return err
	}
	if t.action.Args.ComputeUnitPriceMicroLamports != nil {
		return r.tryAt(ctx, t, uint64(*t.action.Args.ComputeUnitPriceMicroLamports), admit)
	}
	estimate := r.budgets.price(ctx, shapeOf(t.instructions)+mintsNamed(t.action), t.instructions)
	err := r.tryAt(ctx, t, estimate, admit)
	if t.unitPrice > 0 && lowerFeeMayHelp(err) {
		// The agent did not ask for a priority fee, so ours must not be what stops it.
		return r.tryAt(ctx, t, 0, admit)
	}
	return err
}

func (r *trials) tryAt(ctx context.Context, t *trial, unitPrice uint64, admit func(context.Context, *trial) error) error {
	if err := r.rehearse(ctx, t, unitPrice); err != nil {
		return err
	}
	started := time.Now()
	t.verdict, t.judged = t.guard.Judge(t.trace, t.withdrawal()), true
	r.Metrics.Stage(metrics.StageGuard, time.Since(started))
	if t.verdict.Refusal != nil {
		return t.verdict.Refusal
	}
	return admit(ctx, t)
}

func lowerFeeMayHelp(err error) bool {
	refusal, refused := errors.AsType[*sandbox.Refusal](err)
	if !refused {
		return false
	}
	switch refusal.Code {
	case sandbox.CodeLimitFee, sandbox.CodeLimitPerAction, sandbox.CodeLimitWindow, sandbox.CodeInsufficientFunds:
		return true
	default:
		return false
	}
}

// open checks the owner's terms and verifies the rules.
func (r *trials) open(ctx context.Context, t *trial) (err error) {
	if refusal := permit(t.access, t.terms, t.action); refusal != nil {
		return refusal
	}
	if t.access.ByOwner() {
		t.terms.RulesRevision, t.terms.RulesStamp = 0, 0
	}
	if t.wallet, t.owner, err = parseAddresses(t.terms.Wallet, t.terms.Owner); err != nil {
		return err
	}
	t.guard, err = r.guards.Open(ctx, t.access.SandboxID, t.terms)
	return r.failed(metrics.StageGuard, err)
}

func (r *trials) build(ctx context.Context, t *trial, allLamports uint64) (err error) {
	started := time.Now()
	t.instructions, err = r.builder.Plan(ctx, chain.PlanRequest{
		Action: t.action, Wallet: t.wallet, Owner: t.owner, Allowlist: t.guard.Allowlist(), MinSlot: t.minSlot,
		AllLamports: allLamports, Fresh: t.retried, Screen: t.guard.Screen,
	})
	r.Metrics.Stage(metrics.StageBuild, time.Since(started))
	return r.failed(metrics.StageBuild, err)
}

// failed counts an error against its stage. A refusal is an answer, not a failure.
func (r *trials) failed(stage metrics.Stage, err error) error {
	if _, refused := errors.AsType[*sandbox.Refusal](err); err == nil || refused {
		return err
	}
	r.Metrics.StageError(stage)
	return fmt.Errorf("%s: %w", stage, err)
}
