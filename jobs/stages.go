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
	"paddock/internal/base/metrics"
	"paddock/sandbox"
	"paddock/store"
)

// stages holds what a worker and a preview share: the stages build, simulate and guard, and their caches.
// An error from a stage that holds a refusal is an answer. Any other means that there is none yet.
type stages struct {
	Deps
	builder     *chain.Builder
	guards      *Guards
	blockhashes *blockhashes
	budgets     *budgets
	routes      *routes
	previewing  bool
}

func newStages(deps Deps) *stages {
	return &stages{
		Deps:        deps,
		builder:     deps.NewBuilder(),
		guards:      NewGuards(deps),
		blockhashes: &blockhashes{node: deps.RPC},
		budgets:     newBudgets(deps.RPC),
		routes:      newRoutes(deps),
	}
}

// order is an action that the owner's terms allow, with the guard of the rules that were in force. It never changes.
type order struct {
	id            uuid.UUID
	sandboxID     uuid.UUID
	who           store.Principal
	terms         store.Terms
	action        *sandbox.Action
	wallet, owner solana.PublicKey
	guard         *guard.Guard
}

func (o *order) isWithdrawal() bool { return o.action.Action == sandbox.ActionWithdraw }

// open parses a request, checks the owner's terms and verifies the rules.
func (s *stages) open(ctx context.Context, id, sandboxID uuid.UUID, who store.Principal, terms store.Terms, request []byte) (*order, error) {
	action, err := sandbox.ParseAction(request)
	if err != nil {
		return nil, err
	}
	if refusal := permit(who, terms, action); refusal != nil {
		return nil, refusal
	}
	if isOwnersWithdrawal(who, action) {
		terms.RulesRevision, terms.RulesStamp = 0, 0
	}
	o := &order{id: id, sandboxID: sandboxID, who: who, terms: terms, action: action}
	if o.wallet, o.owner, err = parseAddresses(terms.Wallet, terms.Owner); err != nil {
		return nil, err
	}
	if o.guard, err = s.guards.Open(ctx, sandboxID, terms); err != nil {
		return nil, s.failed(metrics.StageGuard, err)
	}
	if refusal := o.guard.ScreenRequest(request); refusal != nil {
		return nil, refusal
	}
	return o, nil
}

// plan is an action's instructions, and the choices that they were built with.
type plan struct {
	instructions []solana.Instruction
	builtWith    buildChoices
}

// build gives an order's instructions. It reads the chain again only if the last plan was built with other choices.
func (s *stages) build(ctx context.Context, o *order, with buildChoices, last *plan) (*plan, error) {
	if last != nil && last.builtWith == with {
		return last, nil
	}
	started := time.Now()
	instructions, err := s.builder.Plan(ctx, chain.PlanRequest{
		Action: sellingAtMost(o.action, with.sellAtMost), Wallet: o.wallet, Owner: o.owner, Allowlist: o.guard.Allowlist(),
		MinSlot: o.terms.LastLandedSlot, AllLamports: with.allLamports, Fresh: with.fresh, Screen: o.guard.Screen, Rules: o.guard.Rules(),
		DirectOnly: with.routeFailure != nil,
	})
	s.Metrics.Stage(metrics.StageBuild, time.Since(started))
	if _, refused := errors.AsType[*sandbox.Refusal](err); refused && with.routeFailure != nil {
		return nil, with.routeFailure.cause
	}
	if failure, ok := errors.AsType[*rpc.Error](err); ok && failure.Method == "getProgramAccounts" && errors.Is(err, rpc.ErrUnsupported) {
		return nil, sandbox.Refuse(sandbox.CodeIntentInvalid, "Building this action takes a search of accounts, which the RPC node refuses: %s", failure.Detail).
			WithHint("Name the account yourself, such as input.reserve for Kamino.")
	}
	if err != nil {
		return nil, s.failed(metrics.StageBuild, err)
	}
	return &plan{instructions: instructions, builtWith: with}, nil
}

// guard judges a trial. The verdict is there even when its refusal is the error.
func (s *stages) guard(ctx context.Context, o *order, t *trial) (*guard.Verdict, error) {
	started := time.Now()
	verdict := o.guard.Judge(t.trace, o.isWithdrawal())
	s.Metrics.Stage(metrics.StageGuard, time.Since(started))
	if verdict.Refusal != nil {
		return &verdict, verdict.Refusal
	}
	return &verdict, s.vetMints(ctx, o, t, &verdict)
}

// failed counts an error against its stage. A refusal is an answer, not a failure.
func (s *stages) failed(stage metrics.Stage, err error) error {
	if _, refused := errors.AsType[*sandbox.Refusal](err); err == nil || refused {
		return err
	}
	s.Metrics.StageError(stage)
	return fmt.Errorf("%s: %w", stage, err)
}
