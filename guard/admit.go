package guard

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"paddock/sandbox"
)

// Admission says whether an action fits what is left.
type Admission struct {
	// Refusal is nil when the action may be signed.
	Refusal *sandbox.Refusal
	// Wait is set when the action would fit but for those in flight. Refusal then says what it waits on.
	Wait bool
	// Charges is what to reserve, on every meter whether or not it has a limit.
	Charges sandbox.Charges
	// Warnings is for the record of an action that may be signed.
	Warnings []string
}

// Needs lists the usage that [Guard.Admit] needs for a verdict: sums over windows, and how much the sandbox
// has bought of some mints. [Guard.Settle] needs the same mints.
func (g *Guard) Needs(v Verdict) (windows []sandbox.Window, mints []string) {
	limits := g.binding(&v)
	if g.mayBePaced(&v) {
		limits = append(limits, g.solLimits(&v)...)
		for _, stake := range v.yield.stakes() {
			limits = append(limits, stake.room)
		}
	}
	for _, l := range limits {
		windows = append(windows, l.window())
	}
	return windows, slices.Sorted(maps.Keys(v.reserveTokens))
}

// Admit weighs a verdict against the sandbox's usage. The caller holds the sandbox's lock from reading the usage
// until it has reserved the charges. With no usage, Admit says whether the transaction alone fits the limits.
func (g *Guard) Admit(v Verdict, usage sandbox.Usage) Admission {
	switch {
	case v.Refusal != nil:
		return Admission{Refusal: v.Refusal}
	case v.reserve == nil || v.failed:
		return Admission{Refusal: sandbox.Refuse(sandbox.CodeTrialFailed, "The transaction did not succeed.").
			WithHint("An action that would fail is refused before it is signed.")}
	}
	// Actions in flight may be selling the very tokens that were bought.
	charges := withTokens(&v, v.reserve, v.reserveTokens, func(mint string) sandbox.Amount {
		return usage.Acquired[mint].Minus(usage.InFlight[mint])
	})
	var found objections
	found.add(g.checkPerAction(&v), false)
	found.add(checkBought(&v, usage))
	found.add(g.checkWindows(&v, charges, usage))
	found.add(checkInFlight(&v, usage.InFlight), true)
	found.add(checkExitReserve(&v, usage))
	if g.mayBePaced(&v) && g.passesSpentLimit(&v, usage) {
		for _, stake := range v.yield.stakes() {
			found.add(checkPace(v.yield, stake, usage))
			add(charges, stake.room.meter, stake.amount)
		}
	}
	if found.final != nil || found.untilLanded != nil {
		return Admission{Refusal: cmp.Or(found.final, found.untilLanded), Wait: found.final == nil}
	}
	return Admission{Charges: charges, Warnings: strandingWarnings(&v, usage)}
}

// objections keeps the first reason to refuse an action, and the first to make it wait.
type objections struct{ final, untilLanded *sandbox.Refusal }

func (o *objections) add(refusal *sandbox.Refusal, wait bool) {
	if wait {
		o.untilLanded = cmp.Or(o.untilLanded, refusal)
	} else {
		o.final = cmp.Or(o.final, refusal)
	}
}

func (g *Guard) mayBePaced(v *Verdict) bool { return (v.Exit || v.withdrawal) && g.limitsSOL() }

func (g *Guard) checkPerAction(v *Verdict) *sandbox.Refusal {
	most := g.rules.Limits.PerActionLamports
	if most == nil || v.Exit || v.withdrawal || v.MaxOutflow <= *most {
		return nil
	}
	refusal := sandbox.Refuse(sandbox.CodeLimitPerAction, "The action may cost %d lamports, and the rules allow %d for one action.", v.MaxOutflow, *most)
	refusal.Attempted, refusal.Cap = new(v.MaxOutflow), new(*most)
	return refusal.WithHint("The whole action may cost at most %d lamports, which is %d less. %s", *most, v.MaxOutflow-*most, worstCaseHint)
}

// checkWindows is the part of the rules window-cap, token-cap and fee-cap that depends on usage.
func (g *Guard) checkWindows(v *Verdict, charges sandbox.Charges, usage sandbox.Usage) (refusal *sandbox.Refusal, wait bool) {
	// alone is the charge if nothing in flight lands.
	alone := withTokens(v, v.reserve, v.reserveTokens, func(mint string) sandbox.Amount { return usage.Acquired[mint] })
	for _, l := range g.binding(v) {
		left := l.cap.Minus(usage.Settled[l.meter])
		if alone[l.meter] > left {
			return l.exceeded(alone[l.meter], left.Minus(usage.Reserved[l.meter])), false
		}
		if left = left.Minus(usage.Reserved[l.meter]); charges[l.meter] > left && refusal == nil {
			refusal = l.exceeded(charges[l.meter], left)
			refusal.Message += " Actions in flight have reserved the rest."
		}
	}
	return refusal, refusal != nil
}

// binding lists the limits that can stop a verdict, in a fixed order that ends with priority fees.
func (g *Guard) binding(v *Verdict) []limit {
	var limits []limit
	if !v.withdrawal {
		for mint := range v.reserveTokens {
			limits = append(limits, tokenLimits(mint, sandbox.TokenRule{SpendLimit: g.tokens.rule(mint).SpendLimit})...)
		}
	}
	if !v.withdrawal && !v.Exit {
		limits = append(limits, g.solLimits(v)...)
	}
	slices.SortFunc(limits, func(a, b limit) int { return strings.Compare(string(a.meter), string(b.meter)) })
	if l, limited := g.caps[sandbox.MeterPriorityFees]; limited && v.reserve[l.meter] > 0 {
		limits = append(limits, l)
	}
	return limits
}

// solLimits lists the limits on the SOL that a verdict reserves, priority fees aside.
func (g *Guard) solLimits(v *Verdict) (limits []limit) {
	for _, meter := range slices.Sorted(maps.Keys(v.reserve)) {
		if mint, buys := strings.CutPrefix(string(meter), string(sandbox.BuyMeter(""))); buys {
			limits = append(limits, tokenLimits(mint, sandbox.TokenRule{BuyLimit: g.tokens.rule(mint).BuyLimit})...)
		} else if l, limited := g.caps[meter]; limited && meter != sandbox.MeterPriorityFees {
			limits = append(limits, l)
		}
	}
	return limits
}

// Settle gives what a landing really spent, violation or not. acquired is how much the sandbox had bought, and still
// had, of each mint before it.
func (*Guard) Settle(v Verdict, acquired map[string]sandbox.Amount) sandbox.Charges {
	return withTokens(&v, v.spent, v.Disposed, func(mint string) sandbox.Amount { return acquired[mint].Plus(v.Bought[mint]) })
}

// withTokens adds the token meters, which count only what the sandbox did not buy.
func withTokens(v *Verdict, sol sandbox.Charges, spent map[string]sandbox.Amount, bought func(mint string) sandbox.Amount) sandbox.Charges {
	charges := maps.Clone(sol)
	if v.withdrawal {
		return charges
	}
	for mint, amount := range spent {
		charges = add(charges, sandbox.TokenMeter(mint), amount.Minus(bought(mint)))
	}
	return charges
}
