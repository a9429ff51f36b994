package guard

import (
	"paddock/guard/internal/replay"
	"paddock/sandbox"
)

// Exits and withdrawals pass a limit that is spent, yet each pays a fee, and a sale may pay rent. So past the limit they
// are paced by what they waste. Each stakes its whole fee and rent, since it may fail or the price may fall, and its
// landing is charged only the waste. That bounds the burn at mostWaste a minute in fees, plus a hundredth of what they
// return, and at the same rate in rent that their proceeds do not pay for.
const (
	meterWastedFees sandbox.Meter = "wasted-fees"
	meterWastedRent sandbox.Meter = "wasted-rent"
	// A fee of up to one part in worthwhile of the return is no waste.
	worthwhile = 100
	// An action that returns nothing may go while the last minute has room for its fee in leastWaste lamports.
	// Its room grows with its return, up to mostWaste, so that the fees of dust never hold back a real sale.
	leastWaste = 15_000
	mostWaste  = 50_000
	paceWindow = 60
)

// yield is what an exit or a withdrawal costs and brings, in lamports. Priority fees have a limit of their own.
type yield struct {
	baseFee, rent, returned sandbox.Amount
}

func yieldOf(e *evidence) yield {
	y := yield{baseFee: e.fee() - e.priorityFee()}
	for i := range e.outlay.calls {
		call := &e.outlay.calls[i]
		y.rent, y.returned = y.rent.Plus(call.rent), y.returned.Plus(call.costs.of(replay.SOL))
	}
	if wallet := e.First(e.guard.wallet); e.exit && wallet != nil {
		// A sale raises the sandbox's SOL, wrapped or not. Closing an account raises only the wallet's.
		before, after := holding(e.scene, replay.SOL)
		y.returned = max(after.Plus(e.fee()).Plus(e.outlay.rentUnrecoverable).Minus(before), wallet.After.Plus(e.fee()).Minus(wallet.Before))
	}
	return y
}

// addWaste charges what the action burns if it lands as it ran.
func (y yield) addWaste(charges sandbox.Charges) {
	add(charges, meterWastedFees, y.baseFee.Minus(y.returned/worthwhile))
	add(charges, meterWastedRent, y.rent.Minus(y.returned))
}

// stake is what an action may waste on one meter, and the room that it has there.
type stake struct {
	amount sandbox.Amount
	room   limit
}

func (y yield) stakes() []stake {
	stakes := []stake{newStake(meterWastedFees, y.baseFee, min(leastWaste+y.returned/worthwhile, mostWaste))}
	if y.rent > 0 {
		stakes = append(stakes, newStake(meterWastedRent, y.rent, mostWaste))
	}
	return stakes
}

// newStake gives an amount above one minute's room a longer window at the same rate. It waits longer, and is never barred.
func newStake(meter sandbox.Meter, amount, perMinute sandbox.Amount) stake {
	minutes := max((amount+perMinute-1)/perMinute, 1)
	return stake{amount, limit{meter: meter, cap: perMinute * minutes, seconds: paceWindow * int64(minutes)}}
}

// limitsSOL reports whether the rules have a limit that exits and withdrawals are let past.
func (g *Guard) limitsSOL() bool {
	return g.rules.Limits.Window != nil || g.rules.Limits.PerActionLamports != nil || len(g.limitedPrograms) > 0
}

// passesSpentLimit reports whether a limit would have stopped the action, were it no exit or withdrawal.
func (g *Guard) passesSpentLimit(v *Verdict, usage sandbox.Usage) bool {
	if most := g.rules.Limits.PerActionLamports; most != nil && v.reserve[sandbox.MeterOutflow] > *most {
		return true
	}
	for _, l := range g.solLimits(v) {
		if v.reserve[l.meter] > l.cap.Minus(usage.Settled[l.meter]).Minus(usage.Reserved[l.meter]) {
			return true
		}
	}
	return false
}

// checkPace gives the refusal of an action that must come back later, or wait for those in flight.
func checkPace(y yield, s stake, usage sandbox.Usage) (refusal *sandbox.Refusal, wait bool) {
	left := s.room.cap.Minus(usage.Settled[s.room.meter])
	if s.amount <= left.Minus(usage.Reserved[s.room.meter]) {
		return nil, false
	}
	refusal = sandbox.Refuse(sandbox.CodeRateLimited, "A limit is spent, and recent exits or withdrawals returned little for what they cost, "+
		"so the next are slowed down. This one returns %d lamports and may cost %d.", y.returned, y.baseFee.Plus(y.rent)).
		WithHint("Ask again in %d seconds. Selling or withdrawing more at once wastes less.", s.room.seconds)
	refusal.RetryAfterSeconds = int(s.room.seconds)
	return refusal, s.amount <= left
}
