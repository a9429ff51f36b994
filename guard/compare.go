package guard

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/sandbox"
)

// Compare says in plain words what signing next in place of current would change. Warnings name what the change
// loosens, and what it strands: holdings that an agent could no longer sell or unwind.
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
	c.tokens(current, next)
	if holdings != nil {
		c.stranded(permitsOf(current, registry), permitsOf(next, registry), registry, holdings)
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
		if was.Enabled && enabledRule(next, was.ProgramID) == nil {
			c.change(false, "disables %s", was.Name)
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
	default:
		c.change(now.exceeds(was), "changes the limit on %s from %s to %s", what, was, now)
	}
}

func (c *comparison) tokens(current, next *sandbox.Rules) {
	was, now := tokenRules(current), tokenRules(next)
	wasListed, nowListed := listedMints(current), listedMints(next)
	for _, mint := range slices.Concat(wasListed, without(nowListed, wasListed), []string{sandbox.AnyMint}) {
		before, after, name := was.rule(mint), now.rule(mint), mint
		if mint == sandbox.AnyMint {
			name = "each unlisted mint"
		}
		c.limit("buying "+name, lamportRate(before.BuyLimit), lamportRate(after.BuyLimit))
		c.limit("spending "+name, tokenRate(before.SpendLimit), tokenRate(after.SpendLimit))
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

func (c *comparison) stranded(was, now map[solana.PublicKey]*permit, registry *chain.Registry, holdings *sandbox.Holdings) {
	var lostExits []string
	for _, program := range registry.Programs() {
		if was[program.ID].canSell() && !now[program.ID].canSell() {
			lostExits = append(lostExits, program.Name)
		}
	}
	for _, token := range holdings.Tokens {
		if len(lostExits) > 0 && token.AcquiredBySandbox && token.Amount > 0 {
			c.warnings = append(c.warnings, fmt.Sprintf("Strands %s: an agent could no longer sell it through %s. You can still withdraw it.",
				quantity(token.Amount, token.Mint), strings.Join(lostExits, " or ")))
		}
	}
	for _, position := range holdings.Positions {
		program, known := registry.Lookup(position.Program)
		if known && was[program.ID] != nil && !now[program.ID].covers(was[program.ID]) {
			c.warnings = append(c.warnings, fmt.Sprintf("May strand the %s %s: only an agent can unwind it, and these rules allow less of %s.",
				position.Label, position.Account, program.Name))
		}
	}
}

// rate is a limit as an owner reads it. Its amount is zero when there is no limit.
type rate struct {
	amount   sandbox.Amount
	seconds  int64
	lamports bool
}

func perAction(lamports *sandbox.Amount) rate {
	if lamports == nil {
		return rate{}
	}
	return rate{amount: *lamports, lamports: true}
}

func lamportRate(l *sandbox.LamportLimit) rate {
	if l == nil {
		return rate{}
	}
	return rate{amount: l.Lamports, seconds: l.WindowSeconds, lamports: true}
}

func tokenRate(l *sandbox.TokenLimit) rate {
	if l == nil {
		return rate{}
	}
	return rate{amount: l.Amount, seconds: l.WindowSeconds}
}

// exceeds reports whether more can be spent under r than under other, in one of other's windows.
func (r rate) exceeds(other rate) bool {
	windows := int64(1)
	if r.seconds > 0 {
		windows = (other.seconds + r.seconds - 1) / r.seconds
	}
	most := new(big.Int).SetUint64(uint64(r.amount))
	return most.Mul(most, big.NewInt(windows)).Cmp(new(big.Int).SetUint64(uint64(other.amount))) > 0
}

func (r rate) phrase() string {
	if r.amount == 0 {
		return "no spend limit of its own"
	}
	return "a spend limit of " + r.String()
}

func (r rate) String() string {
	text := r.amount.String() + " units"
	if r.lamports {
		text = strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%09d", r.amount/1e9, r.amount%1e9), "0"), ".") + " SOL"
	}
	if r.seconds > 0 {
		text += " in " + period(r.seconds)
	}
	return text
}

func period(seconds int64) string {
	count, unit := seconds, "second"
	switch {
	case seconds%86_400 == 0:
		count, unit = seconds/86_400, "day"
	case seconds%3600 == 0:
		count, unit = seconds/3600, "hour"
	case seconds%60 == 0:
		count, unit = seconds/60, "minute"
	}
	if count != 1 {
		unit += "s"
	}
	return fmt.Sprintf("%d %s", count, unit)
}
