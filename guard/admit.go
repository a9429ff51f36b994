package guard

import (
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
	for _, l := range g.binding(&v) {
		windows = append(windows, l.window())
	}
	return windows, slices.Sorted(maps.Keys(v.worstTokens))
}

// binding lists the limits that can stop a verdict, in a fixed order that ends with priority fees.
func (g *Guard) binding(v *Verdict) []limit {
	var limits []limit
	if !v.withdrawal {
		for mint := range v.worstTokens {
			limits = append(limits, tokenLimits(mint, sandbox.TokenRule{SpendLimit: g.tokens.rule(mint).SpendLimit})...)
		}
	}
	if !v.withdrawal && !v.Exit {
		for meter := range v.worst {
			if mint, buys := strings.CutPrefix(string(meter), string(sandbox.BuyMeter(""))); buys {
				limits = append(limits, tokenLimits(mint, sandbox.TokenRule{BuyLimit: g.tokens.rule(mint).BuyLimit})...)
			} else if l, limited := g.caps[meter]; limited && meter != sandbox.MeterPriorityFees {
				limits = append(limits, l)
			}
		}
	}
	slices.SortFunc(limits, func(a, b limit) int { return strings.Compare(string(a.meter), string(b.meter)) })
	if l, limited := g.caps[sandbox.MeterPriorityFees]; limited && v.worst[l.meter] > 0 {
		limits = append(limits, l)
	}
	return limits
}

// Admit weighs a verdict against the sandbox's usage. The caller holds the sandbox's lock from reading the usage
// until it has reserved the charges. With no usage, Admit says whether the transaction alone fits the limits.
func (g *Guard) Admit(v Verdict, usage sandbox.Usage) Admission {
	switch {
	case v.Refusal != nil:
		return Admission{Refusal: v.Refusal}
	case v.worst == nil || v.failed:
		return Admission{Refusal: sandbox.Refuse(sandbox.CodeTrialFailed, "The transaction did not succeed.").
			WithHint("An action that would fail is refused before it is signed.")}
	}
	if refusal := g.checkPerAction(&v); refusal != nil {
		return Admission{Refusal: refusal}
	}
	// alone is the charge if nothing in flight lands. Those in flight may be selling the very tokens that were bought.
	alone := withTokens(&v, v.worst, v.worstTokens, func(mint string) sandbox.Amount { return usage.Acquired[mint] })
	charges := withTokens(&v, v.worst, v.worstTokens, func(mint string) sandbox.Amount {
		return usage.Acquired[mint].Minus(usage.InFlight[mint])
	})
	var waitsOn *sandbox.Refusal
	for _, l := range g.binding(&v) {
		left := l.cap.Minus(usage.Settled[l.meter])
		if alone[l.meter] > left {
			return Admission{Refusal: l.exceeded(alone[l.meter], left.Minus(usage.Reserved[l.meter]))}
		}
		if left = left.Minus(usage.Reserved[l.meter]); charges[l.meter] > left && waitsOn == nil {
			waitsOn = l.exceeded(charges[l.meter], left)
			waitsOn.Message += " Actions in flight have reserved the rest."
		}
	}
	if waitsOn == nil {
		waitsOn = checkInFlight(&v, usage.InFlight)
	}
	if waitsOn != nil {
		return Admission{Refusal: waitsOn, Wait: true}
	}
	return Admission{Charges: charges}
}

// Settle gives what a landing really spent, violation or not. acquired is how much the sandbox had bought, and still
// had, of each mint before it.
func (*Guard) Settle(v Verdict, acquired map[string]sandbox.Amount) sandbox.Charges {
	return withTokens(&v, v.actual, v.Disposed, func(mint string) sandbox.Amount { return acquired[mint].Plus(v.Bought[mint]) })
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

func (l *limit) exceeded(attempted, remaining sandbox.Amount) *sandbox.Refusal {
	refusal := sandbox.Refuse(l.code, "The limit on %s is %s in %s; %d are left, and the action may take %d.",
		l.label, quantity(l.cap, l.unit), period(l.seconds), remaining, attempted)
	refusal.Program, refusal.Mint = l.program, l.mint
	refusal.Attempted, refusal.Cap, refusal.Remaining = &attempted, new(l.cap), &remaining
	switch {
	case l.meter == sandbox.MeterPriorityFees:
		return refusal.WithHint("Set computeUnitPriceMicroLamports to 0: actions still pass at the base fee.")
	case remaining == 0:
		return refusal.WithHint("Nothing is left. Wait for earlier spending to leave the window, or ask the owner for a higher limit.")
	case attempted > l.cap:
		return refusal.WithHint("Lower the amount by at least %d; waiting will not make it fit. %s", attempted-remaining, worstCaseHint)
	}
	return refusal.WithHint("Lower the amount by at least %d, or wait for earlier spending to leave the window. %s", attempted-remaining, worstCaseHint)
}
