package guard

import (
	"cmp"
	"fmt"
	"strings"

	"paddock/sandbox"
)

// Section is one part of some rules in plain words: a program, the whole sandbox, or a token.
type Section struct {
	Title string
	Facts []Fact
}

// Fact says what the guard does about one thing. Items, if any, complete its text.
type Fact struct {
	Label, Text string
	Items       []string
}

// String gives the text with its items.
func (f Fact) String() string { return strings.TrimSpace(f.Text + " " + strings.Join(f.Items, ", ")) }

const noLimit = "No limit"

// Describe says what the guard enforces under rules whose defaults are spelled out, as those of [Spell] are.
// It also says what follows from a limit that is left out, which can be anything from no limit to a refusal.
func Describe(rules *sandbox.Rules) []Section {
	g := limitsOf(rules)
	var sections []Section
	for _, rule := range rules.Programs {
		sections = append(sections, g.describeProgram(rule))
	}
	sections = append(sections, g.describeSandbox())
	sections = append(sections, g.describeControls()...)
	listed := listedMints(rules)
	for _, mint := range listed {
		sections = append(sections, g.describeToken("Token "+mint, mint))
	}
	if len(listed) == 0 {
		return append(sections, g.describeToken("Each token", sandbox.AnyMint))
	}
	return append(sections, g.describeToken("Each other token", sandbox.AnyMint))
}

// limitsOf gives a guard that can answer questions about limits, and judge nothing.
func limitsOf(rules *sandbox.Rules) *Guard { return &Guard{rules: rules, tokens: tokenRules(rules)} }

// capsTransfers reports whether a limit on SOL applies to a call that involves no program and buys nothing.
func (g *Guard) capsTransfers() bool { return g.solLimitOn(&callOutlay{}) != "" }

// narrowLimits names the limits on SOL that apply to some calls only.
func (g *Guard) narrowLimits() (labels []string) {
	for _, l := range g.limits([]string{unlistedMint}) {
		if l.unit == sandbox.SOL && (l.program != "" || l.mint != "") {
			labels = append(labels, l.label)
		}
	}
	return labels
}

// unlistedMint stands for any mint that has no rule of its own.
const unlistedMint = "each unlisted mint"

func (g *Guard) describeProgram(rule sandbox.ProgramRule) Section {
	section := Section{Title: cmp.Or(rule.Name, rule.ProgramID), Facts: []Fact{{Label: "Address", Items: []string{rule.ProgramID}}}}
	if !rule.Enabled {
		section.Facts = append(section.Facts, Fact{Label: "Instructions", Text: "None: the program is turned off"})
		return section
	}
	spend := lamportRate(rule.SpendLimit).or(noLimit)
	if rule.SpendLimit == nil && g.capsTransfers() {
		spend = "None of its own; the sandbox's limits apply"
	}
	section.Facts = append(section.Facts,
		listFact("Instructions", rule.Instructions, "None but exits"),
		Fact{Label: "Spend limit", Text: spend},
		listFact("Exits", flatCalls(rule.Exits), "None"),
		listFact("May call", flatCalls(rule.Helpers), "Only the baseline and enabled programs"))
	if rule.Markets != nil {
		section.Facts = append(section.Facts, listFact("Markets", rule.Markets, "None"))
	}
	return section
}

func listFact(label string, items []string, ifEmpty string) Fact {
	if len(items) == 0 {
		return Fact{Label: label, Text: ifEmpty}
	}
	return Fact{Label: label, Items: items}
}

func (g *Guard) describeSandbox() Section {
	limits := g.rules.Limits
	pay := Fact{Label: "May pay", Text: "Any amount of SOL", Items: g.rules.TransferAllowlist}
	if g.capsTransfers() {
		pay.Text = "SOL within the limits above"
	}
	if len(pay.Items) == 0 {
		pay.Text += ", only to the owner"
	} else {
		pay.Text += ", to the owner and to"
	}
	buy := "Any token"
	switch {
	case g.buysNothing():
		buy = "No token, since none is listed"
	case g.rules.OnlyListedTokens:
		buy = "Only listed tokens"
	}
	tip := "None"
	if limits.MaxTipLamports != nil {
		tip = fmt.Sprintf("Up to %s an action, within both fee limits", perAction(limits.MaxTipLamports))
	}
	return Section{Title: "Whole sandbox", Facts: append([]Fact{
		{Label: "Most per action", Text: perAction(limits.PerActionLamports).or(noLimit)},
		{Label: "All outflow", Text: lamportRate(limits.Window).or(noLimit)},
		{Label: "Largest network fee", Text: perAction(limits.MaxNetworkFeeLamports).or(noLimit)},
		{Label: "Priority fees", Text: lamportRate(limits.PriorityFees).or(noLimit)},
		{Label: "Tip to a relay", Text: tip},
		pay,
		{Label: "May buy", Text: buy},
	}, g.optionalFacts()...)}
}

func (g *Guard) buysNothing() bool { return g.rules.OnlyListedTokens && len(listedMints(g.rules)) == 0 }

func (g *Guard) describeToken(title, mint string) Section {
	buy := lamportRate(g.tokens.rule(mint).BuyLimit).or("None of its own")
	if g.rules.OnlyListedTokens && mint == sandbox.AnyMint {
		buy = "Cannot be bought"
	}
	facts := []Fact{{Label: "Buy limit", Text: buy}, {Label: "Spend limit", Text: g.tokenSpending(mint)}}
	if floor := g.tokens.rule(mint).MinSellPrice; floor != nil {
		facts = append(facts, Fact{Label: "Lowest sale price", Text: solText(*floor) + " for one whole token, beyond what the sandbox bought"})
	}
	return Section{Title: title, Facts: facts}
}

// tokenSpending follows checkBounded: a token with no limit of its own is refused wherever a limit on SOL applies, but for a sale.
func (g *Guard) tokenSpending(mint string) string {
	switch limit := g.tokens.rule(mint).SpendLimit; {
	case limit != nil:
		return tokenRate(limit).String() + " sold, sent or spent, beyond what the sandbox bought"
	case g.capsTransfers():
		return "No limit on selling, deposits included. Sending or spending it is refused, since the limits on SOL cannot count it"
	case len(g.narrowLimits()) > 0:
		return "No limit: all of it may be sold or sent, deposits included. Paying with it is refused where a limit on SOL applies"
	}
	return "No limit: all of it may be sold, sent or spent, deposits included"
}
