package dashboard

import (
	"errors"
	"net/url"
	"strconv"
	"strings"

	"paddock/internal/base/names"
	"paddock/internal/wording"
	"paddock/sandbox"
)

// controlsForm is the builder's controls for approval, trade quality and assertions.
type controlsForm struct {
	ApproveAbove        string
	Unapproved          limitForm
	MaxSlippage, Impact string
	Refused             []string
	// Assert is "true", "false", or empty for the default.
	Assert string
}

func newControlsForm(base *sandbox.Rules) controlsForm {
	form := controlsForm{Unapproved: lamportForm("unapproved", nil)}
	if rule := base.Approval; rule != nil {
		form.ApproveAbove, form.Unapproved = solText(&rule.AboveLamports), lamportForm("unapproved", rule.Window)
	}
	if rule := base.Trading; rule != nil {
		form.MaxSlippage, form.Impact, form.Refused = bpsText(rule.MaxSlippageBps), bpsText(rule.MaxPriceImpactBps), names.Of(rule.RefuseTokensWith)
	}
	if base.AssertOnChain != nil {
		form.Assert = strconv.FormatBool(*base.AssertOnChain)
	}
	return form
}

func bpsText(bps *int) string {
	if bps == nil {
		return ""
	}
	return strconv.Itoa(*bps)
}

// Traits gives each trait's value and label.
func (controlsForm) Traits() (traits [][2]string) {
	spaced := strings.NewReplacer("A", " a", "D", " d", "H", " h", "F", " f")
	for _, trait := range names.Of(sandbox.TokenTraits()) {
		traits = append(traits, [2]string{trait, "A " + spaced.Replace(trait)})
	}
	return traits
}

func (f controlsForm) filled(values url.Values) controlsForm {
	f.ApproveAbove, f.MaxSlippage, f.Impact = nth(values, "approveAbove", 0), nth(values, "maxSlippage", 0), nth(values, "maxImpact", 0)
	f.Unapproved.fill(values, 0)
	f.Refused, f.Assert = values["refuse"], values.Get("assert")
	return f
}

func (r *formReader) controls(form controlsForm, rules *sandbox.Rules) {
	rules.Approval, rules.AssertOnChain = r.approval(form), nil
	if form.Assert != "" {
		rules.AssertOnChain = new(form.Assert == "true")
	}
	trading := sandbox.TradingRule{MaxSlippageBps: r.bps("Most slippage", form.MaxSlippage), MaxPriceImpactBps: r.bps("Most price impact", form.Impact)}
	if was := rules.Trading; was != nil && sameSet(names.Of(was.RefuseTokensWith), form.Refused) {
		trading.RefuseTokensWith = was.RefuseTokensWith
	} else {
		for _, trait := range form.Refused {
			trading.RefuseTokensWith = append(trading.RefuseTokensWith, sandbox.TokenTrait(trait))
		}
	}
	rules.Trading = nil
	if trading.MaxSlippageBps != nil || trading.MaxPriceImpactBps != nil || len(trading.RefuseTokensWith) > 0 {
		rules.Trading = &trading
	}
}

func (r *formReader) approval(form controlsForm) *sandbox.ApprovalRule {
	const label = "Hold actions above"
	window := r.lamportLimit("Without approval", form.Unapproved)
	if form.ApproveAbove == "" {
		if window != nil {
			r.check(label, errors.New("a limit on what goes without approval needs this amount too"))
		}
		return nil
	}
	above, err := wording.ParseSOL(form.ApproveAbove)
	r.check(label, err)
	return &sandbox.ApprovalRule{AboveLamports: above, Window: window}
}

func (r *formReader) bps(label, text string) *int {
	if text == "" {
		return nil
	}
	bps, err := strconv.Atoi(text)
	if err != nil || bps < 0 || bps > 10_000 {
		r.check(label, errors.New("write a whole number from 0 to 10000, where 100 is 1%"))
	}
	return &bps
}
