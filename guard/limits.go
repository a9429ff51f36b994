package guard

import (
	"slices"
	"strings"

	"paddock/sandbox"
)

// limit caps one meter over a rolling window.
type limit struct {
	meter   sandbox.Meter
	code    sandbox.Code
	label   string
	program string
	mint    string
	// unit is the mint whose units the meter counts, or SOL.
	unit    string
	cap     sandbox.Amount
	seconds int64
}

func lamportLimit(meter sandbox.Meter, code sandbox.Code, label string, rule *sandbox.LamportLimit) limit {
	return limit{meter: meter, code: code, label: label, unit: sandbox.SOL, cap: rule.Lamports, seconds: rule.WindowSeconds}
}

func (l *limit) window() sandbox.Window { return sandbox.Window{Meter: l.meter, Seconds: l.seconds} }

// limits lists the rules' limits, with those for any mint applied to each of mints that has no rule of its own.
func (g *Guard) limits(mints []string) []limit {
	var limits []limit
	for _, rule := range g.rules.Programs {
		if rule.Enabled && rule.SpendLimit != nil {
			l := lamportLimit(sandbox.ProgramMeter(rule.ProgramID), sandbox.CodeLimitWindow, strings.TrimSpace(rule.Name+" spend"), rule.SpendLimit)
			l.program = rule.ProgramID
			limits = append(limits, l)
		}
	}
	if rule := g.rules.Limits.Window; rule != nil {
		limits = append(limits, lamportLimit(sandbox.MeterOutflow, sandbox.CodeLimitWindow, "all outflow", rule))
	}
	for _, rule := range g.rules.Tokens {
		if rule.Mint != sandbox.AnyMint {
			limits = append(limits, tokenLimits(rule.Mint, rule)...)
		}
	}
	for _, mint := range slices.Compact(slices.Sorted(slices.Values(mints))) {
		if !g.tokens.lists(mint) {
			limits = append(limits, tokenLimits(mint, g.tokens.rule(mint))...)
		}
	}
	if rule := g.rules.Limits.PriorityFees; rule != nil {
		limits = append(limits, lamportLimit(sandbox.MeterPriorityFees, sandbox.CodeLimitFee, "priority fees", rule))
	}
	return limits
}

func tokenLimits(mint string, rule sandbox.TokenRule) []limit {
	var limits []limit
	if rule.BuyLimit != nil {
		l := lamportLimit(sandbox.BuyMeter(mint), sandbox.CodeLimitToken, "buying "+mint, rule.BuyLimit)
		l.mint = mint
		limits = append(limits, l)
	}
	if rule.SpendLimit != nil {
		limits = append(limits, limit{
			meter: sandbox.TokenMeter(mint), code: sandbox.CodeLimitToken, label: "spending " + mint, mint: mint, unit: mint,
			cap: rule.SpendLimit.Amount, seconds: rule.SpendLimit.WindowSeconds,
		})
	}
	return limits
}

// Windows lists the sums that [Guard.Limits] needs. Limits on any mint are applied to each of mints.
func (g *Guard) Windows(mints []string) []sandbox.Window {
	var windows []sandbox.Window
	for _, l := range g.limits(mints) {
		windows = append(windows, l.window())
	}
	return windows
}

// Limits says how much is left of each limit. Those on any mint are listed for each of mints, and once, unused,
// under [sandbox.AnyMint] for a mint that the sandbox has not touched.
func (g *Guard) Limits(mints []string, usage sandbox.Usage) []sandbox.LimitStatus {
	limits := g.limits(mints)
	for _, l := range tokenLimits(sandbox.AnyMint, g.tokens.rule(sandbox.AnyMint)) {
		l.label = strings.Replace(l.label, sandbox.AnyMint, "any other mint", 1)
		limits = append(limits, l)
	}
	statuses := make([]sandbox.LimitStatus, len(limits))
	for i, l := range limits {
		used, reserved := usage.Settled[l.meter], usage.Reserved[l.meter]
		statuses[i] = sandbox.LimitStatus{
			Meter: l.meter, Label: l.label, Program: l.program, Mint: l.mint, Cap: l.cap, WindowSeconds: l.seconds,
			Used: used, Reserved: reserved, Remaining: l.cap.Minus(used).Minus(reserved),
		}
	}
	return statuses
}

// tokenTable holds the rules' tokens by mint.
type tokenTable map[string]sandbox.TokenRule

func tokenRules(rules *sandbox.Rules) tokenTable {
	table := tokenTable{}
	for _, rule := range rules.Tokens {
		table[rule.Mint] = rule
	}
	return table
}

func (t tokenTable) lists(mint string) bool {
	_, listed := t[mint]
	return listed
}

// rule gives a mint's own rule, or else that for any mint, or else an empty one.
func (t tokenTable) rule(mint string) sandbox.TokenRule {
	if t.lists(mint) {
		return t[mint]
	}
	return t[sandbox.AnyMint]
}

func (l *limit) exceeded(attempted, remaining sandbox.Amount) *sandbox.Refusal {
	refusal := sandbox.Refuse(l.code, "The limit on %s is %s in %s; %d are left, and the action may take %d.",
		l.label, quantity(l.cap, l.unit), period(l.seconds), remaining, attempted)
	refusal.Program, refusal.Mint = l.program, l.mint
	refusal.Attempted, refusal.Cap, refusal.Remaining = &attempted, new(l.cap), &remaining
	switch {
	case l.meter == sandbox.MeterPriorityFees:
		return refusal.WithHint("Set computeUnitPriceMicroLamports to 0: actions still pass at the base fee.")
	case remaining == 0 && attempted > l.cap:
		return refusal.WithHint("Nothing is left, and waiting will not make this much fit. Ask the owner for a higher limit, or ask for less later.")
	case remaining == 0:
		return refusal.WithHint("Nothing is left. Wait for earlier spending to leave the window, or ask the owner for a higher limit.")
	case attempted > l.cap:
		return refusal.WithHint("The action may take at most %s; waiting will not make this much fit. %s", quantity(remaining, l.unit), worstCaseHint)
	}
	return refusal.WithHint("The action may take at most %s, until earlier spending leaves the window. %s", quantity(remaining, l.unit), worstCaseHint)
}
