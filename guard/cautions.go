package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// This file warns of what rules do that their owner is unlikely to mean, whatever they replace.

// leastNetworkFee is the base fee of an action, which has one signature.
const leastNetworkFee sandbox.Amount = 5000

// deadEnds names the settings under which a whole kind of action can never pass.
func (g *Guard) deadEnds() (warnings []string) {
	if most := g.rules.Limits.MaxNetworkFeeLamports; most != nil && *most < leastNetworkFee {
		warnings = append(warnings, fmt.Sprintf("The largest network fee, %s, is below the base fee of %s, so every action of an agent is refused, even a sale.",
			perAction(most), perAction(new(leastNetworkFee))))
	}
	for _, outflow := range []rate{perAction(g.rules.Limits.PerActionLamports), lamportRate(g.rules.Limits.Window)} {
		if outflow.amount > 0 && outflow.amount < leastNetworkFee {
			warnings = append(warnings, fmt.Sprintf("The limit of %s on outflow is below the base fee, so only exits and withdrawals can pass.", outflow))
		}
	}
	if g.buysNothing() {
		warnings = append(warnings, `No token can be bought: only listed tokens may be, and none is listed. The mint "*" lists none.`)
	}
	for _, rule := range g.rules.Programs {
		if rule.Enabled && rule.Markets != nil && len(rule.Markets) == 0 {
			warnings = append(warnings, fmt.Sprintf(`%s has no market, so nothing can be done in it. List some under its "markets".`, rule.Name))
		}
	}
	return append(warnings, g.controlDeadEnds()...)
}

// leftOpen names the ways to lose funds under a first revision, which has nothing to be compared with.
func (g *Guard) leftOpen() (warnings []string) {
	for _, rule := range g.rules.Programs {
		if rule.Enabled && rule.SpendLimit == nil && g.rules.Limits.Window == nil {
			warnings = append(warnings, rule.Name+" has no spend limit, and the sandbox has none on all outflow.")
		}
	}
	for _, address := range g.rules.TransferAllowlist {
		warnings = append(warnings, "An agent can send funds to "+address+", from where you cannot take them back.")
	}
	if len(g.rules.TransferAllowlist) > 0 && !g.capsTransfers() {
		warnings = append(warnings, "Nothing limits transfers to the allowlist: an agent can send it all the SOL, and all of each token that has no spend limit, deposits included.")
	}
	if tip := g.rules.Limits.MaxTipLamports; tip != nil {
		warnings = append(warnings, fmt.Sprintf("Each action may tip a relay of the operator's up to %s.", perAction(tip)))
	}
	return warnings
}

// stranded names the holdings that an agent could sell or unwind under the permits was, and cannot under now.
func stranded(was, now map[solana.PublicKey]*permit, registry *chain.Registry, holdings *sandbox.Holdings) (warnings []string) {
	var lostExits []string
	for _, program := range registry.Programs() {
		if !now[program.ID].keepsExitsOf(was[program.ID]) {
			lostExits = append(lostExits, program.Name)
		}
	}
	if len(lostExits) > 0 {
		warnings = strandedTokens(holdings.Tokens, strings.Join(lostExits, " or "))
	}
	for _, position := range holdings.Positions {
		program, known := registry.Lookup(position.Program)
		if known && was[program.ID] != nil && !now[program.ID].covers(was[program.ID]) {
			warnings = append(warnings, fmt.Sprintf("May strand the %s %s: only an agent can unwind it, and these rules allow less of %s.",
				position.Label, position.Account, program.Name))
		}
	}
	return warnings
}

// strandedTokens gives deposited tokens one warning in all, since anyone can send a wallet hundreds.
func strandedTokens(tokens []sandbox.TokenHolding, venues string) (warnings []string) {
	const named = 5
	var deposited []string
	for _, token := range tokens {
		switch {
		case token.Amount == 0 || token.Mint == baseline.WrappedSOL.String():
		case token.AcquiredBySandbox:
			warnings = append(warnings, fmt.Sprintf("Strands %s: an agent could no longer sell it through %s. You can still withdraw it.",
				quantity(token.Amount, token.Mint), venues))
		default:
			deposited = append(deposited, quantity(token.Amount, token.Mint))
		}
	}
	if len(deposited) == 0 {
		return warnings
	}
	if more := len(deposited) - named; more > 0 {
		deposited = append(deposited[:named], fmt.Sprintf("and %d more", more))
	}
	return slices.Insert(warnings, 0, fmt.Sprintf("May strand what was deposited (%s): an agent could no longer sell any of it through %s. You can still withdraw it.",
		strings.Join(deposited, ", "), venues))
}
