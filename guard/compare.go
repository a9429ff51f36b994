package guard

import (
	"fmt"
	"slices"
	"strings"

	"paddock/chain"
	"paddock/sandbox"
)

// Compare says in plain words what signing next in place of current would change. Warnings name what the change
// loosens, what it makes impossible, and what it strands: holdings that an agent could no longer sell or unwind.
// If next passes an action that current refuses, there is a warning. Those of a first revision name what it leaves open.
// current is nil for a first revision, and holdings may be nil.
func Compare(current, next *sandbox.Rules, registry *chain.Registry, holdings *sandbox.Holdings) (changes, warnings []string) {
	c := comparison{first: current == nil}
	if c.first {
		current = &sandbox.Rules{Version: sandbox.RulesVersion}
	}
	current, next = spelledIfPossible(current, registry), spelledIfPossible(next, registry)
	c.programs(current, next)
	c.list("the transfer allowlist", current.TransferAllowlist, next.TransferAllowlist)
	c.limit("outflow in one action", perAction(current.Limits.PerActionLamports), perAction(next.Limits.PerActionLamports))
	c.limit("all outflow", lamportRate(current.Limits.Window), lamportRate(next.Limits.Window))
	c.limit("the network fee of one action", perAction(current.Limits.MaxNetworkFeeLamports), perAction(next.Limits.MaxNetworkFeeLamports))
	c.limit("priority fees", lamportRate(current.Limits.PriorityFees), lamportRate(next.Limits.PriorityFees))
	c.tip(perAction(current.Limits.MaxTipLamports), perAction(next.Limits.MaxTipLamports))
	c.tokens(limitsOf(current), limitsOf(next))
	c.controls(current, next)
	if c.first {
		c.warnings = limitsOf(next).leftOpen()
	}
	c.warnings = append(c.warnings, limitsOf(next).deadEnds()...)
	if holdings != nil {
		c.warnings = append(c.warnings, stranded(permitsOf(current, registry), permitsOf(next, registry), registry, holdings)...)
	}
	return c.changes, c.warnings
}

// spelledIfPossible keeps as they are rules that were signed for a program which the registry has since lost.
func spelledIfPossible(rules *sandbox.Rules, registry *chain.Registry) *sandbox.Rules {
	if spelled, err := spell(rules, registry); err == nil {
		return spelled
	}
	return rules
}

type comparison struct {
	// first is set when there were no rules, so that nothing counts as loosened.
	first             bool
	changes, warnings []string
}

func (c *comparison) change(loosens bool, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.changes = append(c.changes, strings.ToUpper(text[:1])+text[1:]+".")
	if loosens && !c.first {
		c.warnings = append(c.warnings, "Looser than now: "+text+".")
	}
}

func enabledRule(rules *sandbox.Rules, programID string) *sandbox.ProgramRule {
	if i := slices.IndexFunc(rules.Programs, func(r sandbox.ProgramRule) bool { return r.Enabled && r.ProgramID == programID }); i >= 0 {
		return &rules.Programs[i]
	}
	return nil
}

func (c *comparison) programs(current, next *sandbox.Rules) {
	for _, was := range current.Programs {
		switch {
		case !was.Enabled || enabledRule(next, was.ProgramID) != nil:
		case was.SpendLimit == nil:
			c.change(false, "disables %s", was.Name)
		default:
			c.change(true, "disables %s, whose spend limit also capped the rent of accounts that no program uses", was.Name)
		}
	}
	for _, rule := range next.Programs {
		was := enabledRule(current, rule.ProgramID)
		switch {
		case !rule.Enabled:
		case was == nil:
			c.change(true, "enables %s (%s), with %s", rule.Name, listOrNone(rule.Instructions), lamportRate(rule.SpendLimit).phrase())
		default:
			c.list("the instructions of "+rule.Name, was.Instructions, rule.Instructions)
			c.list("the helpers of "+rule.Name, flatCalls(was.Helpers), flatCalls(rule.Helpers))
			c.list("the exits of "+rule.Name, flatCalls(was.Exits), flatCalls(rule.Exits))
			c.list("the markets of "+rule.Name, was.Markets, rule.Markets)
			c.limit(rule.Name+" spend", lamportRate(was.SpendLimit), lamportRate(rule.SpendLimit))
		}
	}
}

func listOrNone(instructions []string) string {
	if len(instructions) == 0 {
		return "exits only"
	}
	return strings.Join(instructions, ", ")
}

func flatCalls(list []sandbox.ProgramCalls) []string {
	var flat []string
	for _, calls := range list {
		for _, instruction := range calls.Instructions {
			flat = append(flat, calls.Name+"."+instruction)
		}
	}
	return flat
}

func without(list, removed []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(entry string) bool { return slices.Contains(removed, entry) })
}

func (c *comparison) list(what string, was, now []string) {
	if added := without(now, was); len(added) > 0 {
		c.change(true, "adds %s to %s", strings.Join(added, ", "), what)
	}
	if removed := without(was, now); len(removed) > 0 {
		c.change(false, "removes %s from %s", strings.Join(removed, ", "), what)
	}
}

func (c *comparison) limit(what string, was, now rate) {
	switch {
	case was == now:
	case was.amount == 0:
		c.change(false, "limits %s to %s", what, now)
	case now.amount == 0:
		c.change(true, "lifts the limit on %s, which was %s", what, was)
	case now.amount <= was.amount && now.seconds < was.seconds:
		c.change(true, "changes the limit on %s from %s to %s, so earlier spending stops counting sooner", what, was, now)
	default:
		c.change(now.amount > was.amount, "changes the limit on %s from %s to %s", what, was, now)
	}
}

// tip differs from a limit in that none is the strictest.
func (c *comparison) tip(was, now rate) {
	switch {
	case was == now:
	case was.amount == 0:
		c.change(true, "lets each action tip a relay of the operator's up to %s", now)
	case now.amount == 0:
		c.change(false, "allows no more tips")
	default:
		c.limit("the tip of one action", was, now)
	}
}

// tokenSpend follows checkBounded. Under a limit on SOL, giving a token a limit of its own is what lets it be spent.
func (c *comparison) tokenSpend(name string, current *Guard, was, now rate) {
	switch narrow := current.narrowLimits(); {
	case was.amount > 0 || now.amount == 0:
		c.limit("spending "+name, was, now)
	case current.capsTransfers():
		c.change(true, "lets %s be sent or spent, up to %s beyond what was bought; until now it could only be sold", name, now)
	case len(narrow) > 0:
		c.change(true, "limits spending %s to %s, and so allows paying with it under the limit on %s, which was refused", name, now, narrow[0])
	default:
		c.limit("spending "+name, was, now)
	}
}

func (c *comparison) tokens(was, now *Guard) {
	current, next := was.rules, now.rules
	wasListed, nowListed := listedMints(current), listedMints(next)
	for _, mint := range slices.Concat(wasListed, without(nowListed, wasListed), []string{unlistedMint}) {
		before, after := was.tokens.rule(mint), now.tokens.rule(mint)
		c.limit("buying "+mint, lamportRate(before.BuyLimit), lamportRate(after.BuyLimit))
		c.tokenSpend(mint, was, tokenRate(before.SpendLimit), tokenRate(after.SpendLimit))
		c.floor(mint, perAction(before.MinSellPrice), perAction(after.MinSellPrice))
	}
	switch {
	case current.OnlyListedTokens && next.OnlyListedTokens:
		c.list("the tokens that may be bought", wasListed, nowListed)
	case next.OnlyListedTokens:
		c.change(false, "lets only listed tokens be bought")
	case current.OnlyListedTokens:
		c.change(true, "lets any token be bought")
	}
}

func listedMints(rules *sandbox.Rules) []string {
	var mints []string
	for _, rule := range rules.Tokens {
		if rule.Mint != sandbox.AnyMint {
			mints = append(mints, rule.Mint)
		}
	}
	return mints
}
