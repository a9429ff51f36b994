package guard

import (
	"fmt"
	"strings"

	"paddock/guard/internal/replay"
	"paddock/internal/baseline"
	"paddock/internal/policy"
	"paddock/sandbox"
)

// walletOutcome is what an action does to the wallet's own lamports, which pay for selling.
type walletOutcome struct {
	// least is the lowest balance that the action can leave, if nothing else lands first.
	least sandbox.Amount
	// spends is set when the action takes more than its fee from the wallet, and buys when it buys a token.
	spends, buys bool
}

func walletOutcomeOf(e *evidence) walletOutcome {
	wallet := e.First(e.guard.wallet)
	if wallet == nil {
		return walletOutcome{}
	}
	outcome := walletOutcome{least: wallet.After}
	for i := range e.outlay.calls {
		call := &e.outlay.calls[i]
		outcome.least = outcome.least.Minus(call.worst(replay.SOL).Minus(call.costs.of(replay.SOL))).Minus(call.rentAtRisk)
		outcome.buys = outcome.buys || len(call.buys) > 0
	}
	outcome.spends = outcome.least.Plus(e.fee()) < wallet.Before
	outcome.least = max(outcome.least, assertedBalance(e.scene))
	return outcome
}

// assertedBalance is what the chain itself makes the wallet keep. A transfer from the wallet to itself moves nothing,
// and fails if the wallet has less, so the builder ends with one when a buy's bound could take too much.
func assertedBalance(s *scene) sandbox.Amount {
	for i := len(s.Steps) - 1; i >= 0; i-- {
		if step := s.Steps[i]; step.Program != baseline.Memo {
			if !assertsBalance(s, step) {
				return 0
			}
			return sandbox.Amount(step.Args[0].Number)
		}
	}
	return 0
}

func assertsBalance(s *scene, step *replay.Step) bool {
	return step.Parent == nil && step.Is(baseline.System, baseline.Transfer) && step.Named("from") == s.guard.wallet && step.Named("to") == s.guard.wallet
}

// checkExitReserve keeps an agent's spending from leaving too little SOL to sell what the sandbox bought.
// Tokens that were only sent to it reserve nothing.
func checkExitReserve(v *Verdict, usage sandbox.Usage) (refusal *sandbox.Refusal, wait bool) {
	if v.Exit || v.withdrawal || (!v.wallet.spends && !v.wallet.buys) {
		return nil, false
	}
	holds, inFlight := usage.HoldsBought || v.wallet.buys, usage.InFlight[sandbox.SOL]
	switch {
	case holds && v.wallet.least < policy.ExitReserve:
		return leavesTooLittle(v.balances[sandbox.SOL], policy.ExitReserve-v.wallet.least), false
	case (holds || isBuying(usage)) && v.wallet.least.Minus(inFlight) < policy.ExitReserve:
		return takenInFlight(sandbox.SOL, inFlight, v.balances[sandbox.SOL]), true
	}
	return nil, false
}

func isBuying(usage sandbox.Usage) bool {
	for meter := range usage.Reserved {
		if strings.HasPrefix(string(meter), string(sandbox.BuyMeter(""))) {
			return true
		}
	}
	return false
}

// leavesTooLittle takes a shortfall of zero for one that is not known.
func leavesTooLittle(balance, shortfall sandbox.Amount) *sandbox.Refusal {
	refusal := sandbox.Refuse(sandbox.CodeInsufficientFunds,
		"The action could leave the wallet with less than %d lamports, which it keeps for selling what it bought.", policy.ExitReserve)
	refusal.BalanceLamports = &balance
	if shortfall == 0 {
		return refusal.WithHint("Spend less, sell a token first, or ask the owner for more SOL.")
	}
	refusal.ShortfallLamports = &shortfall
	return refusal.WithHint("Spend at least %d lamports less, sell a token first, or ask the owner for more SOL.", shortfall)
}

// strandingWarnings is for a withdrawal, which may take the exit reserve too.
func strandingWarnings(v *Verdict, usage sandbox.Usage) []string {
	left := v.wallet.least.Minus(usage.InFlight[sandbox.SOL])
	if !v.withdrawal || !v.wallet.spends || len(v.Disposed) > 0 || left >= policy.ExitReserve || (!usage.HoldsBought && !isBuying(usage)) {
		return nil
	}
	return []string{fmt.Sprintf("The sandbox still holds tokens that it bought, and this leaves it %d lamports. Selling them can take up to %d, "+
		"so they may be stranded until the wallet gets more SOL.", left, policy.ExitReserve)}
}
