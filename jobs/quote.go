package jobs

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/google/uuid"

	"paddock/chain"
	"paddock/sandbox"
	"paddock/store"
)

// Quote says what a swap with these arguments would give now, on the venues that the sandbox's rules enable.
// It weighs no limit, and needs no more than the right to read the sandbox.
func (p *Previewer) Quote(ctx context.Context, who store.Principal, sandboxID uuid.UUID, args sandbox.Args) (*sandbox.Quote, error) {
	request, err := json.Marshal(sandbox.Action{Action: sandbox.ActionSwap, Args: args})
	if err != nil {
		return nil, err
	}
	action, err := sandbox.ParseAction(request)
	if err != nil {
		return nil, err
	}
	terms, err := p.terms(ctx, who, sandboxID)
	if err != nil {
		return nil, err
	}
	if terms.RulesRevision == 0 {
		return nil, rulesMissing()
	}
	wallet, owner, err := parseAddresses(terms.Wallet, terms.Owner)
	if err != nil {
		return nil, err
	}
	rules, err := p.stages.guards.Open(ctx, sandboxID, terms)
	if err != nil {
		return nil, err
	}
	quote, err := p.stages.builder.Quote(ctx, chain.PlanRequest{
		Action: action, Wallet: wallet, Owner: owner, MinSlot: terms.LastLandedSlot, Screen: rules.Screen, Rules: rules.Rules(),
	})
	if _, refused := errors.AsType[*sandbox.Refusal](err); err != nil && !refused {
		p.stages.Logger.Warn("quote failed", "sandbox", sandboxID, "error", err)
		return nil, sandbox.Refuse(sandbox.CodeGuardUnavailable, "The markets could not be read from the chain.").
			WithHint("Try again shortly. If it lasts, the operator should check the RPC node with `a4 doctor`.")
	}
	return quote, err
}
