package sandbox

import (
	"fmt"
	"slices"

	"paddock/internal/base/names"
)

const wholeBps = 10_000

// ApprovalRule holds an agent's costly actions for the owner to approve. Exits and withdrawals never wait.
type ApprovalRule struct {
	// AboveLamports is the most that an action may cost without approval.
	AboveLamports Amount `json:"aboveLamports"`
	// Window caps what may go without approval in all, so that splitting an amount does not get round the rule.
	Window *LamportLimit `json:"window,omitempty"`
}

// TradingRule bounds the quality of each trade. A nil bound is none.
type TradingRule struct {
	// MaxSlippageBps is how much worse than its trial a trade's own arguments may let it land.
	MaxSlippageBps *int `json:"maxSlippageBps,omitempty"`
	// MaxPriceImpactBps is how far a trade may move the price. It never stops the sale of what the sandbox bought.
	MaxPriceImpactBps *int `json:"maxPriceImpactBps,omitempty"`
	// RefuseTokensWith keeps the sandbox from buying a token that has one of these.
	RefuseTokensWith []TokenTrait `json:"refuseTokensWith,omitempty"`
}

// TokenTrait is a power that a token's issuer has over its holders.
type TokenTrait string

// The traits that rules can refuse.
const (
	TraitFreezeAuthority   TokenTrait = "freezeAuthority"
	TraitMintAuthority     TokenTrait = "mintAuthority"
	TraitPermanentDelegate TokenTrait = "permanentDelegate"
	TraitTransferHook      TokenTrait = "transferHook"
	TraitTransferFee       TokenTrait = "transferFee"
)

// TokenTraits lists every trait.
func TokenTraits() []TokenTrait {
	return []TokenTrait{TraitFreezeAuthority, TraitMintAuthority, TraitPermanentDelegate, TraitTransferHook, TraitTransferFee}
}

// respelled gives each known trait its own spelling, and keeps the others for the validator to name.
func respelled(written []TokenTrait) (traits []TokenTrait) {
	for _, trait := range written {
		for _, known := range TokenTraits() {
			if names.Fold(string(trait)) == names.Fold(string(known)) {
				trait = known
			}
		}
		traits = append(traits, trait)
	}
	return traits
}

func (v *rulesValidator) trading(rule *TradingRule) {
	if rule == nil {
		return
	}
	v.bps("trading.maxSlippageBps", rule.MaxSlippageBps)
	v.bps("trading.maxPriceImpactBps", rule.MaxPriceImpactBps)
	seen := map[string]bool{}
	for i, trait := range rule.RefuseTokensWith {
		place := fmt.Sprintf("trading.refuseTokensWith[%d]", i)
		if !slices.Contains(TokenTraits(), trait) {
			v.fail(place, "%.60q is not %s", trait, names.OneOf(TokenTraits()))
		}
		v.once(place, string(trait), string(trait), seen)
	}
}

func (v *rulesValidator) bps(place string, bps *int) {
	if bps != nil && (*bps < 0 || *bps > wholeBps) {
		v.fail(place, "must be from 0 to %d, in hundredths of a percent", wholeBps)
	}
}
