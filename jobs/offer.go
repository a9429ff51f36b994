package jobs

import (
	"cmp"
	"context"
	"math/rand/v2"

	"paddock/chain"
	"paddock/sandbox"
)

// offer adds to a budget what the action pays to get into a block: a unit price and perhaps a tip. What the agent did
// not ask for is cut to fit the rules' cap on one action's fee.
func (s *stages) offer(ctx context.Context, o *order, p *plan, market string, b budget, baseFee uint64, with choices) budget {
	asked := o.action.Args.ComputeUnitPriceMicroLamports
	if asked != nil {
		b.unitPrice = uint64(*asked)
	}
	// A price of zero asks for the base fee alone.
	if with.baseFeeOnly || (asked != nil && *asked == 0) {
		return b
	}
	wanted, least := b.unitPrice, b.unitPrice
	if asked == nil {
		least = s.minUnitPrice()
		wanted = max(least, s.budgets.price(ctx, market, p.instructions))
	}
	room := o.guard.MaxNetworkFee().Minus(sandbox.Amount(baseFee))
	if !with.untipped {
		b.relay = s.chooseRelay(o, with.relay, func(r *relay) bool {
			needed := max(least, r.leastPrice())
			return r.TipLamports <= room && affordablePrice(needed, b.unitLimit, room-r.TipLamports) == needed
		})
	}
	if r := b.relay; r != nil {
		// Any of a relay's accounts will do, and spreading tips over them keeps actions from queueing on one.
		b.tip = chain.Tip{Account: r.TipAccounts[rand.IntN(len(r.TipAccounts))], Lamports: r.TipLamports}
		wanted, room = max(wanted, r.leastPrice()), room-r.TipLamports
	}
	if asked == nil {
		b.unitPrice = affordablePrice(wanted, b.unitLimit, room)
	}
	return b
}

// chooseRelay gives the first relay whose tip the rules allow and that has room, or nil. booked is the relay at which
// an earlier round took a turn. A preview takes no turn, and so shows the tip even when the relay is busy.
func (s *stages) chooseRelay(o *order, booked *relay, affordable func(*relay) bool) *relay {
	most := *cmp.Or(o.guard.Rules().Limits.MaxTipLamports, new(sandbox.Amount))
	for _, r := range s.routes.relays {
		if r.TipLamports == 0 || r.TipLamports > most || len(r.TipAccounts) == 0 || !affordable(r) {
			continue
		}
		if s.previewing || r == booked || (!r.outlet.Resting() && r.tips.Allow()) {
			return r
		}
	}
	return nil
}

func (r *relay) leastPrice() uint64 {
	if r.NeedsPriorityFee {
		return 1
	}
	return 0
}

// tipMayHaveStopped reports whether the action could pass at its price, with no tip. A limit says by how much it was passed.
func (r round) tipMayHaveStopped(refusal *sandbox.Refusal) bool {
	if r.trial == nil || r.trial.budget.relay == nil {
		return false
	}
	if left := cmp.Or(refusal.Remaining, refusal.Cap); left != nil && refusal.Attempted != nil &&
		refusal.Attempted.Minus(*left) > r.trial.budget.tip.Lamports && r.trial.budget.unasked {
		return false
	}
	return refusal.Code == sandbox.CodeTrialFailed || lowerFeeMayHelp(refusal)
}

// unaskedPriceMayHaveStopped counts a failed trial only under the agent's own tight compute limit, since stating a
// price takes compute too.
func (r round) unaskedPriceMayHaveStopped(refusal *sandbox.Refusal) bool {
	return r.trial != nil && r.trial.budget.unasked &&
		(lowerFeeMayHelp(refusal) || (refusal.Code == sandbox.CodeTrialFailed && r.trial.budget.tight))
}

// lowerFeeMayHelp includes the pace of exits, which applies only to one that would pass a limit.
func lowerFeeMayHelp(refusal *sandbox.Refusal) bool {
	switch refusal.Code {
	case sandbox.CodeLimitFee, sandbox.CodeLimitPerAction, sandbox.CodeLimitWindow, sandbox.CodeLimitBudget, sandbox.CodeInsufficientFunds,
		sandbox.CodeRateLimited, sandbox.CodeApprovalExceeded:
		return true
	default:
		return false
	}
}
