package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// These are the parts of the rules fee-cap, token-cap, outflow-cap and window-cap that need no usage.

func checkFee(e *evidence) *sandbox.Refusal {
	fee, most := e.fee(), e.guard.MaxNetworkFee()
	if fee <= most {
		return nil
	}
	subject := "The network fee"
	if e.tip.Lamports > 0 {
		subject += " with the tip"
	}
	refusal := sandbox.Refuse(sandbox.CodeLimitFee, "%s is %d lamports, and the rules allow %d for one action.", subject, fee, most)
	refusal.Attempted, refusal.Cap = &fee, &most
	return refusal.WithHint("%s", feeHint(most, fee-e.priorityFee()))
}

// checkListedTokens is onlyListedTokens. It covers opening an account for nothing too: the mint's issuer could
// freeze that with dust in it, and the rent would be lost.
func checkListedTokens(e *evidence) *sandbox.Refusal {
	if !e.guard.rules.OnlyListedTokens || e.withdrawal {
		return nil
	}
	for i := range e.outlay.calls {
		call := &e.outlay.calls[i]
		verb, mints := "buy", call.acquires
		if call.root.CreatesAssociatedAccount() && !isPaidInto(e.scene, e.At(call.root.Named("account"), call.root)) {
			verb, mints = "open accounts for", []solana.PublicKey{call.root.Named("mint")}
		}
		for _, mint := range mints {
			if !baseline.IsWrappedSOL(mint) && !e.guard.tokens.lists(mint.String()) {
				refusal := refuseStep(e.scene, call.root, sandbox.CodeLimitToken, "The rules let the sandbox %s only the tokens that they list, and %s is not one.", verb, mint)
				refusal.Mint = mint.String()
				return refusal.WithHint("%s", e.guard.listedTokensHint())
			}
		}
	}
	return nil
}

// isPaidInto reports whether an account gets tokens from a transfer, or is used by a program's call.
func isPaidInto(s *scene, account *replay.Account) bool {
	return account != nil && slices.ContainsFunc(s.Flows, func(flow replay.Flow) bool {
		if flow.Step.Root.Base == nil {
			return flow.AsTokens && flow.Touches(account)
		}
		return flow.AsTokens && flow.To == account && flow.From != account && flow.Amount > 0
	})
}

// checkBounded refuses spending that a limit could not hold: what no argument bounds, or no limit counts.
func checkBounded(e *evidence) *sandbox.Refusal {
	if e.withdrawal {
		return nil
	}
	for i := range e.outlay.calls {
		call := &e.outlay.calls[i]
		solCode := e.guard.solLimitOn(call)
		if solCode != "" && !call.isBounded(replay.SOL) {
			return refuseUnbounded(e.scene, call, solCode, sandbox.SOL)
		}
		for _, token := range call.tokens() {
			mint := token.String()
			switch limited := e.guard.tokens.rule(mint).SpendLimit != nil; {
			case limited && !call.isBounded(token):
				return refuseUnbounded(e.scene, call, sandbox.CodeLimitToken, mint)
			case !limited && solCode != "" && !call.isSale:
				refusal := refuseStep(e.scene, call.root, sandbox.CodeLimitToken, "%s spends %s under a limit that counts only SOL, and that token has no limit of its own.",
					describe(e.scene, call.root), quantity(call.worst(token), mint))
				refusal.Mint, refusal.Attempted = mint, new(call.worst(token))
				return refusal.WithHint("No amount of it passes until the owner gives the mint a spendLimit under the rules' tokens.")
			}
		}
	}
	return nil
}

// solLimitOn gives the code of a limit on the SOL that a call spends, or nothing if there is none.
func (g *Guard) solLimitOn(call *callOutlay) sandbox.Code {
	isLimited := func(program solana.PublicKey) bool { return slices.Contains(g.limitedPrograms, program) }
	switch {
	case g.rules.Limits.Window != nil || slices.ContainsFunc(call.programs, isLimited):
		return sandbox.CodeLimitWindow
	case g.rules.Limits.PerActionLamports != nil:
		return sandbox.CodeLimitPerAction
	}
	for _, mint := range call.acquires {
		if g.tokens.rule(mint.String()).BuyLimit != nil {
			return sandbox.CodeLimitToken
		}
	}
	return ""
}

func refuseUnbounded(s *scene, call *callOutlay, code sandbox.Code, mint string) *sandbox.Refusal {
	refusal := refuseStep(s, call.root, code, "No argument of %s bounds how much %s it spends, so a limit could not hold when it lands.",
		describe(s, call.root), mint)
	if mint != sandbox.SOL {
		refusal.Mint = mint
	}
	if call.root.Base != nil {
		return refusal.WithHint("Close the account to the sandbox's own wallet, then transfer an exact amount.")
	}
	return refusal.WithHint("Use an instruction whose arguments cap its cost.")
}
