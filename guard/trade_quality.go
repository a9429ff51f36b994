package guard

import (
	"cmp"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/guard/internal/replay"
	"paddock/internal/base/names"
	"paddock/sandbox"
)

// This file is the rule trade-quality. It judges trials alone: what a landing does is held by the arguments.

// tradeTerms is what a trial's trades leave to be decided with facts from outside the trace.
type tradeTerms struct {
	// unlessBought refuses the action if it parts with more of a refusal's mint than the sandbox bought.
	unlessBought []*sandbox.Refusal
	// unvetted lists the mints that the action acquires, if the rules refuse any trait.
	unvetted []solana.PublicKey
	// unlimitedInput is a token that is traded for another, and that has no spendLimit.
	unlimitedInput string
}

func (g *Guard) trading() *sandbox.TradingRule {
	return cmp.Or(g.rules.Trading, &sandbox.TradingRule{})
}

// checkTrades refuses what no purchase could excuse.
func checkTrades(e *evidence) *sandbox.Refusal {
	if !e.trace.Simulated {
		return nil
	}
	for i := range e.trades {
		t := &e.trades[i]
		if t.stated && t.hasNoSOLSide() && e.frame(t.root).policy.Swaps != nil && e.guard.tokens.rule(t.from.String()).MinSellPrice != nil {
			refusal := refuseStep(e.scene, t.root, sandbox.CodeTradePriceFloor, "%s has a minSellPrice, which is in SOL, and this swap has no SOL side.", t.from)
			refusal.Mint = t.from.String()
			return refusal.WithHint("Swap it for SOL, and then SOL for %s.", t.to)
		}
		if refusal := checkSlippage(e.scene, t); refusal != nil {
			return refusal
		}
		if !t.call.isSale {
			if refusal := checkImpact(e, t); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

func checkSlippage(s *scene, t *trade) *sandbox.Refusal {
	most := s.guard.trading().MaxSlippageBps
	if most == nil {
		return nil
	}
	bps := slippageBps(t)
	if bps <= sandbox.Amount(*most) {
		return nil
	}
	refusal := refuseStep(s, t.root, sandbox.CodeTradeSlippage, "The arguments of %s let it land at a price %s worse than its trial's, and the rules allow %s.",
		describe(s, t.root), percent(new(int(bps))), percent(most))
	refusal.Attempted, refusal.Cap = &bps, new(sandbox.Amount(*most))
	if !t.stated {
		return refusal.WithHint("No argument of that instruction bounds its price. Use the swap action.")
	}
	return refusal.WithHint("Give slippageBps of at most %d, or bounds that close to the trial, which paid %d and received %d.", *most, t.paid, t.received)
}

// slippageBps is how far the worst price that the arguments allow is below the trial's. It is rounded down, since
// programs round too.
func slippageBps(t *trade) sandbox.Amount {
	if !t.stated {
		return wholeBps
	}
	trial, worst := product(t.received, t.mostIn), product(t.leastOut, t.paid)
	if worst.Cmp(trial) >= 0 {
		return 0
	}
	gap := new(big.Int).Sub(trial, worst)
	return quotient(gap.Mul(gap, big.NewInt(wholeBps)), trial)
}

func checkImpact(e *evidence, t *trade) *sandbox.Refusal {
	most := e.guard.trading().MaxPriceImpactBps
	if most == nil {
		return nil
	}
	bps := impactBps(e, t)
	if bps <= sandbox.Amount(*most) {
		return nil
	}
	refusal := refuseStep(e.scene, t.root, sandbox.CodeTradePriceImpact, "%s has a price impact of %s, and the rules allow %s.",
		describe(e.scene, t.root), percent(new(int(bps))), percent(most))
	refusal.Attempted, refusal.Cap = &bps, new(sandbox.Amount(*most))
	return refusal.WithHint("Trade less at once. A quote gives the price impact of any amount.")
}

// checkFloor goes by the arguments alone, since an accomplice can set the price that the trial sees.
func checkFloor(s *scene, t *trade, mint solana.PublicKey) *sandbox.Refusal {
	floor := s.guard.tokens.rule(mint.String()).MinSellPrice
	if floor == nil {
		return nil
	}
	if !t.stated || t.from != mint || t.to != replay.SOL {
		return refuseStep(s, t.root, sandbox.CodeTradePriceFloor, "%s has a minSellPrice, and no argument of %s says how much SOL it brings.", mint, describe(s, t.root)).
			WithHint("Sell it for SOL, with the swap action.")
	}
	unit := wholeToken(s.trace, mint)
	owed := product(*floor, t.mostIn)
	needed := quotient(owed.Add(owed, unit).Sub(owed, big.NewInt(1)), unit)
	if t.leastOut >= needed {
		return nil
	}
	refusal := refuseStep(s, t.root, sandbox.CodeTradePriceFloor, "The sale may bring as little as %d lamports, and the minSellPrice of %s asks for %d.", t.leastOut, mint, needed)
	if t.received < needed {
		return refusal.WithHint("The market gives %d now. Wait for a better price, sell only what the sandbox bought, or ask the owner for a lower floor.", t.received)
	}
	return refusal.WithHint("Give a minimum output, such as a swap's minOut, of at least %d.", needed)
}

// wholeToken is one token in raw units.
func wholeToken(trace *chain.Trace, mint solana.PublicKey) *big.Int {
	var decimals int64
	for _, balance := range slices.Concat(trace.TokensBefore, trace.TokensAfter) {
		if balance.Mint == mint {
			decimals = int64(balance.Decimals)
		}
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(decimals), nil)
}

func tradeTermsOf(e *evidence) (terms tradeTerms) {
	if !e.trace.Simulated || e.failed() {
		return terms
	}
	for i := range e.trades {
		t := &e.trades[i]
		for _, mint := range t.call.tokens() {
			refusal := checkFloor(e.scene, t, mint)
			if refusal == nil && t.call.isSale {
				refusal = checkImpact(e, t)
			}
			if refusal != nil {
				refusal.Mint = mint.String()
				terms.unlessBought = append(terms.unlessBought, refusal)
			}
			if !t.call.isSale && e.guard.tokens.rule(mint.String()).SpendLimit == nil {
				terms.unlimitedInput = mint.String()
			}
		}
		if len(e.guard.trading().RefuseTokensWith) > 0 {
			terms.unvetted = append(terms.unvetted, t.call.acquires...)
		}
	}
	return terms
}

// checkBought applies the bounds that spare what the sandbox bought. Actions in flight may be selling those very units.
func checkBought(v *Verdict, usage sandbox.Usage) (refusal *sandbox.Refusal, wait bool) {
	for _, objection := range v.trades.unlessBought {
		mint := objection.Mint
		if v.reserveTokens[mint] <= usage.Acquired[mint].Minus(usage.InFlight[mint]) {
			continue
		}
		refusal = new(*objection)
		if v.reserveTokens[mint] > usage.Acquired[mint] {
			refusal.Message += " The sandbox did not buy " + quantity(v.reserveTokens[mint]-usage.Acquired[mint], mint) + "."
			refusal.Attempted, refusal.Cap, refusal.Remaining = new(v.reserveTokens[mint]-usage.Acquired[mint]), nil, new(sandbox.Amount(0))
			return refusal, false
		}
		refusal.Message += " Actions in flight may be selling what the sandbox bought."
	}
	return refusal, refusal != nil
}

// UnlimitedInput names a token that the action trades for another and that no spendLimit caps, or is empty.
// A budget counts only SOL, so it must refuse such an action.
func (v Verdict) UnlimitedInput() string { return v.trades.unlimitedInput }

// MintsToVet lists the mints that must each pass [Guard.VetMint] before the action is signed. A trace does not show them.
func (v Verdict) MintsToVet() []solana.PublicKey { return v.trades.unvetted }

// VetMint is the rules' refuseTokensWith. A trait that a mint lacks cannot be added while the mint has a supply.
func (g *Guard) VetMint(mint solana.PublicKey, account *chain.Account) *sandbox.Refusal {
	token, isMint := chain.DescribeToken(account, nil, time.Time{})
	if !isMint {
		return sandbox.Refuse(sandbox.CodeGuardUnavailable, "The node does not show %s as a mint.", mint).WithHint("Try again.")
	}
	refused := slices.DeleteFunc(token.Traits, func(trait sandbox.TokenTrait) bool { return !slices.Contains(g.trading().RefuseTokensWith, trait) })
	if len(refused) == 0 {
		return nil
	}
	refusal := sandbox.Refuse(sandbox.CodeTradeTokenRefused, "The rules refuse tokens with %s, which %s has.", strings.Join(names.Of(refused), " and "), mint)
	refusal.Mint = mint.String()
	return refusal.WithHint("Choose another token. Look one up first to see its traits.")
}
