package guard

import (
	"slices"

	"paddock/guard/internal/ledger"
	"paddock/sandbox"
)

// checkLimits is the part of the rules fee-cap, token-cap, outflow-cap and window-cap that needs no usage:
// a limit can hold only if the action's arguments bound what it spends, in something that a limit counts.
func (j *judgement) checkLimits() *sandbox.Refusal {
	if fee, most := j.fee(), j.MaxNetworkFee(); fee > most {
		refusal := sandbox.Refuse(sandbox.CodeLimitFee, "The network fee is %d lamports, and the rules allow %d for one action.", fee, most)
		refusal.Attempted, refusal.Cap = &fee, &most
		return refusal.WithHint("Lower computeUnitPriceMicroLamports or computeUnitLimit, or leave both out.")
	}
	if j.withdrawal {
		return nil
	}
	for i := range j.outlay.calls {
		call := &j.outlay.calls[i]
		if refusal := j.checkListed(call); refusal != nil {
			return refusal
		}
		if refusal := j.checkBounded(call); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (j *judgement) checkListed(call *callOutlay) *sandbox.Refusal {
	for _, mint := range call.buys {
		if j.rules.OnlyListedTokens && !j.tokens.lists(mint.String()) {
			refusal := j.refuse(call.root, sandbox.CodeLimitToken, "The rules let the sandbox buy only the tokens that they list, and %s is not one.", mint)
			refusal.Mint = mint.String()
			return refusal.WithHint("Buy a mint from the rules' tokens. Only the owner can add one.")
		}
	}
	return nil
}

func (j *judgement) checkBounded(call *callOutlay) *sandbox.Refusal {
	solCode := j.solLimitOn(call)
	if solCode != "" && !call.isBounded(tallyEntry{ledger.SOL, call.costs.of(ledger.SOL).Minus(call.mayBeRent)}) {
		return j.unbounded(call, solCode, sandbox.SOL)
	}
	for _, spent := range slices.Concat(call.costs, call.bounds) {
		if spent.key == ledger.SOL {
			continue
		}
		mint := spent.key.String()
		switch limited := j.tokens.rule(mint).SpendLimit != nil; {
		case limited && !call.isBounded(spent):
			return j.unbounded(call, sandbox.CodeLimitToken, mint)
		case !limited && solCode != "" && !call.isSale:
			refusal := j.refuse(call.root, sandbox.CodeLimitToken, "%s spends %s under a limit that counts only SOL, and that token has no limit of its own.",
				j.describe(call.root), quantity(spent.amount, mint))
			refusal.Mint, refusal.Attempted = mint, new(spent.amount)
			return refusal.WithHint("Pay in SOL, or ask the owner to give the mint a spendLimit under the rules' tokens.")
		}
	}
	return nil
}

// isBounded reports whether the call's arguments keep a landing from spending more than was reserved for it.
func (c *callOutlay) isBounded(spent tallyEntry) bool {
	if c.root.Base != nil {
		return spent.key != ledger.SOL || !c.emptiesWrapped
	}
	return spent.amount <= c.bounds.of(spent.key)
}

// solLimitOn gives the code of a limit on the SOL that a call spends, or nothing if there is none.
func (j *judgement) solLimitOn(call *callOutlay) sandbox.Code {
	for _, program := range call.programs {
		if _, limited := j.caps[sandbox.ProgramMeter(program.String())]; limited {
			return sandbox.CodeLimitWindow
		}
	}
	switch {
	case j.rules.Limits.Window != nil:
		return sandbox.CodeLimitWindow
	case j.rules.Limits.PerActionLamports != nil:
		return sandbox.CodeLimitPerAction
	}
	for _, mint := range call.buys {
		if j.tokens.rule(mint.String()).BuyLimit != nil {
			return sandbox.CodeLimitToken
		}
	}
	return ""
}

func (j *judgement) unbounded(call *callOutlay, code sandbox.Code, mint string) *sandbox.Refusal {
	refusal := j.refuse(call.root, code, "No argument of %s bounds how much %s it spends, so a limit could not hold when it lands.",
		j.describe(call.root), mint)
	if mint != sandbox.SOL {
		refusal.Mint = mint
	}
	if call.root.Base != nil {
		return refusal.WithHint("Close the account to the sandbox's own wallet, then transfer an exact amount.")
	}
	return refusal.WithHint("Use an instruction whose arguments cap its cost.")
}

func (g *Guard) checkPerAction(v *Verdict) *sandbox.Refusal {
	most := g.rules.Limits.PerActionLamports
	if most == nil || v.Exit || v.withdrawal || v.MaxOutflow <= *most {
		return nil
	}
	refusal := sandbox.Refuse(sandbox.CodeLimitPerAction, "The action may cost %d lamports, and the rules allow %d for one action.", v.MaxOutflow, *most)
	refusal.Attempted, refusal.Cap = new(v.MaxOutflow), new(*most)
	return refusal.WithHint("Lower the amount by at least %d lamports. %s", v.MaxOutflow-*most, worstCaseHint)
}

const worstCaseHint = "What counts is the most that the arguments allow (a buy's maximum cost, say), with rent."
