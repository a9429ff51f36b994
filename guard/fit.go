package guard

import (
	"maps"
	"math/bits"
	"slices"

	"paddock/sandbox"
)

// Fit says how far a refused request must shrink to be within every limit at once, for its hint. It lets nothing through.
//
// asked is the one amount in the request, or zero for "all". The action's bound is taken to grow with it in proportion,
// as a buy's does by its slippage, while fee and rent stay the same. largest is zero if no amount fits.
// known is false for an action that spends several assets, or that no limit on its amount stops.
func (g *Guard) Fit(v Verdict, usage sandbox.Usage, asked sandbox.Amount) (largest sandbox.Amount, known bool) {
	bounds := add(maps.Clone(v.reserveTokens), sandbox.SOL, v.boundSOL)
	if len(bounds) != 1 || v.Worst[sandbox.SOL] == unbounded {
		return 0, false
	}
	asset := slices.Collect(maps.Keys(bounds))[0]
	bound, over := bounds[asset], g.excess(&v, usage)
	switch {
	case asked > bound || v.Worst[asset] == unbounded || len(over) == 0:
		return 0, false
	case len(over) > 1 || over[asset] == 0:
		return 0, true // The fee and the rent alone are too much.
	}
	room := bound.Minus(over[asset])
	if asked == 0 || asked == bound {
		return room, true
	}
	// The bound was rounded, so the true ratio is below (bound + 1) / asked. Dividing by that errs low, by a unit or two.
	high, low := bits.Mul64(uint64(room), uint64(asked))
	scaled, _ := bits.Div64(high, low, uint64(bound.Plus(1)))
	return sandbox.Amount(scaled), true
}

// excess gives, by asset, the most by which a verdict is over any one limit. Admit names only the first that it meets.
func (g *Guard) excess(v *Verdict, usage sandbox.Usage) map[string]sandbox.Amount {
	over := map[string]sandbox.Amount{}
	note := func(asset string, amount sandbox.Amount) {
		if amount > over[asset] {
			over[asset] = amount
		}
	}
	charges := withTokens(v, v.reserve, v.reserveTokens, func(mint string) sandbox.Amount {
		return usage.Acquired[mint].Minus(usage.InFlight[mint])
	})
	for _, l := range g.binding(v) {
		if l.meter != sandbox.MeterPriorityFees {
			note(l.unit, charges[l.meter].Minus(l.cap.Minus(usage.Settled[l.meter]).Minus(usage.Reserved[l.meter])))
		}
	}
	if refusal := g.checkPerAction(v); refusal != nil {
		note(sandbox.SOL, *refusal.Attempted-*refusal.Cap)
	}
	if refusal, _ := checkExitReserve(v, usage); refusal != nil && refusal.ShortfallLamports != nil {
		note(sandbox.SOL, *refusal.ShortfallLamports)
	}
	return over
}
