package guard

import (
	"paddock/guard/internal/replay"
	"paddock/sandbox"
)

// Exits and withdrawals pass a limit that is spent, yet each pays a fee. So past the limit they are paced by what they
// waste. That bounds the burn at mostWaste a minute, 0.072 SOL a day, plus a hundredth of what they return.
const (
	meterWaste sandbox.Meter = "waste"
	// A fee of up to one part in worthwhile of the return is no waste.
	worthwhile = 100
	// An action that returns nothing may go while the last minute has room for it in leastWaste lamports.
	// Its room grows with its return, up to mostWaste, so that dust never holds back a real sale.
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
		y.returned = max(after.Plus(e.fee()).Minus(before), wallet.After.Plus(e.fee()).Plus(y.rent).Minus(wallet.Before))
	}
	return y
}

// waste is what the action burns if it lands as it ran.
func (y yield) waste() sandbox.Amount {
	return y.baseFee.Minus(y.returned / worthwhile).Plus(y.rent.Minus(y.returned))
}

// atStake is what it may burn, since any action can fail on chain and still pay its fee.
func (y yield) atStake() sandbox.Amount { return y.baseFee.Plus(y.rent.Minus(y.returned)) }

// limit is the room that the action has. One that stakes more than a minute's room gets a longer window at the same
// rate, so it waits longer and is never barred.
func (y yield) limit() limit {
	room := min(leastWaste+y.returned/worthwhile, mostWaste)
	minutes := max((y.atStake()+room-1)/room, 1)
	return limit{meter: meterWaste, cap: room * minutes, seconds: paceWindow * int64(minutes)}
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
func checkPace(y yield, usage sandbox.Usage) (refusal *sandbox.Refusal, wait bool) {
	l := y.limit()
	left := l.cap.Minus(usage.Settled[meterWaste])
	if y.atStake() <= left.Minus(usage.Reserved[meterWaste]) {
		return nil, false
	}
	refusal = sandbox.Refuse(sandbox.CodeRateLimited, "A limit is spent, so exits and withdrawals that return little for their fees are slowed down. "+
		"This one returns %d lamports and may cost %d.", y.returned, y.baseFee.Plus(y.rent)).
		WithHint("Ask again in %d seconds, or sell or withdraw more at once.", l.seconds)
	refusal.RetryAfterSeconds = int(l.seconds)
	return refusal, y.atStake() <= left
}
