package guard

import (
	"cmp"
	"fmt"
	"strings"

	"paddock/internal/base/names"
	"paddock/sandbox"
)

// This file describes and compares the rules on approval, trade quality and assertions.

// describeControls gives a section for each control that the rules use.
func (g *Guard) describeControls() (sections []Section) {
	if rule := g.rules.Approval; rule != nil {
		sections = append(sections, Section{Title: "Approval", Facts: []Fact{
			{Label: "Waits for the owner", Text: "An action that may cost more than " + solText(rule.AboveLamports) +
				", or whose cost has no bound in SOL. Exits and withdrawals never wait"},
			{Label: "Without approval", Text: lamportRate(rule.Window).or("No limit on the sum of smaller actions")},
		}})
	}
	if rule := g.rules.Trading; rule != nil {
		sections = append(sections, Section{Title: "Trade quality", Facts: []Fact{
			{Label: "Most slippage", Text: percent(rule.MaxSlippageBps)},
			{Label: "Most price impact", Text: percent(rule.MaxPriceImpactBps)},
			listFact("Refuses tokens with", names.Of(rule.RefuseTokensWith), "Nothing"),
		}})
	}
	return sections
}

// optionalFacts describes the settings of the whole sandbox that most rules leave out.
func (g *Guard) optionalFacts() (facts []Fact) {
	if loss := g.rules.Limits.Loss; loss != nil {
		facts = append(facts, Fact{Label: "Loss limit", Text: lamportRate(loss).String() + ", then exits only until the owner resumes"})
	}
	switch {
	case assertsOnChain(g.rules):
		facts = append(facts, Fact{Label: "On-chain assertions", Text: "An action fails on chain if it takes more than was reserved"})
	case g.rules.AssertOnChain != nil:
		facts = append(facts, Fact{Label: "On-chain assertions", Text: "None: enabled programs are trusted to follow their policy"})
	}
	return facts
}

func assertsOnChain(rules *sandbox.Rules) bool {
	return rules.AssertOnChain != nil && *rules.AssertOnChain
}

func solText(lamports sandbox.Amount) string { return perAction(&lamports).String() }

func percent(bps *int) string {
	if bps == nil {
		return noLimit
	}
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%02d", *bps/100, *bps%100), "0"), ".") + "%"
}

func (c *comparison) controls(current, next *sandbox.Rules) {
	c.limit("loss", lamportRate(current.Limits.Loss), lamportRate(next.Limits.Loss))
	c.approval(current.Approval, next.Approval)
	was, now := cmp.Or(current.Trading, &sandbox.TradingRule{}), cmp.Or(next.Trading, &sandbox.TradingRule{})
	c.bps("slippage", was.MaxSlippageBps, now.MaxSlippageBps)
	c.bps("price impact", was.MaxPriceImpactBps, now.MaxPriceImpactBps)
	if added := without(names.Of(now.RefuseTokensWith), names.Of(was.RefuseTokensWith)); len(added) > 0 {
		c.change(false, "refuses tokens with %s", strings.Join(added, ", "))
	}
	if removed := without(names.Of(was.RefuseTokensWith), names.Of(now.RefuseTokensWith)); len(removed) > 0 {
		c.change(true, "no longer refuses tokens with %s", strings.Join(removed, ", "))
	}
	switch {
	case assertsOnChain(current) == assertsOnChain(next):
	case assertsOnChain(next):
		c.change(false, "has the chain assert each action's bounds")
	default:
		c.change(true, "no longer has the chain assert each action's bounds")
	}
}

func (c *comparison) approval(was, now *sandbox.ApprovalRule) {
	switch {
	case was == nil && now == nil:
		return
	case now == nil:
		c.change(true, "no longer holds actions for approval, as it did above %s", solText(was.AboveLamports))
		return
	case was == nil:
		c.change(false, "holds actions above %s for approval", solText(now.AboveLamports))
		was = &sandbox.ApprovalRule{}
	case was.AboveLamports != now.AboveLamports:
		c.change(now.AboveLamports > was.AboveLamports, "holds actions for approval above %s, instead of %s",
			solText(now.AboveLamports), solText(was.AboveLamports))
	}
	c.limit("outflow without approval", lamportRate(was.Window), lamportRate(now.Window))
}

// bps differs from a limit in that zero is the strictest, and not none.
func (c *comparison) bps(what string, was, now *int) {
	switch {
	case percent(was) == percent(now):
	case was == nil:
		c.change(false, "limits %s to %s", what, percent(now))
	case now == nil:
		c.change(true, "lifts the limit on %s, which was %s", what, percent(was))
	default:
		c.change(*now > *was, "changes the limit on %s from %s to %s", what, percent(was), percent(now))
	}
}

// floor differs from a limit in that less is looser.
func (c *comparison) floor(name string, was, now rate) {
	switch {
	case was == now:
	case was.amount == 0:
		c.change(false, "sells deposits of %s for no less than %s a token", name, now)
	case now.amount == 0:
		c.change(true, "lifts the lowest sale price of %s, which was %s a token", name, was)
	default:
		c.change(now.amount < was.amount, "changes the lowest sale price of %s from %s to %s a token", name, was, now)
	}
}

// controlDeadEnds names the controls that are set so tight as to stop nearly everything.
func (g *Guard) controlDeadEnds() (warnings []string) {
	if rule := g.rules.Approval; rule != nil && rule.AboveLamports < leastNetworkFee {
		warnings = append(warnings, "The amount for approval is below the base fee, so every action but exits and withdrawals waits for you.")
	}
	if loss := g.rules.Limits.Loss; loss != nil && loss.Lamports < leastNetworkFee {
		warnings = append(warnings, "The loss limit is below the base fee, so the first action stops the sandbox.")
	}
	if rule := g.rules.Trading; rule != nil {
		if rule.MaxSlippageBps != nil && *rule.MaxSlippageBps == 0 {
			warnings = append(warnings, "With no slippage allowed, a trade fails whenever the price moves against it, even a sale or a liquidation.")
		}
		if rule.MaxPriceImpactBps != nil && *rule.MaxPriceImpactBps == 0 {
			warnings = append(warnings, "With no price impact allowed, nearly every purchase is refused.")
		}
	}
	return warnings
}
