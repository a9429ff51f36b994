package guard

import (
	"fmt"
	"strings"

	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

// walletOutcome is what an action does to the wallet's own lamports, which pay for selling.
type walletOutcome struct {
	// least is the lowest balance that the action can leave, if nothing else lands first. It counts on no proceeds.
	least sandbox.Amount
	// spends is set when the action takes more than its fee from the wallet, and buys when it buys a token.
	spends, buys bool
	// collects is set when the trial brings the sandbox something, and loses when it leaves the wallet poorer.
	collects, loses bool
}

func walletOutcomeOf(e *evidence) walletOutcome {
	wallet := e.First(e.guard.wallet)
	if wallet == nil {
		return walletOutcome{}
	}
	outcome := walletOutcome{loses: wallet.After < wallet.Before, collects: wallet.After.Plus(e.fee()) > wallet.Before}
	// What the wallet wraps comes back if the account is closed to it, less what calls may take from there.
	takes, comesBack := walletNeed(e), sandbox.Amount(0)
	for i := range e.Flows {
		switch flow := &e.Flows[i]; {
		case !e.isOwn(flow.To):
		case flow.From == wallet && flow.To.Closed != nil && flow.To.Closed.Named("destination") == wallet.Address:
			comesBack = comesBack.Plus(flow.Amount)
		case !e.isOwn(flow.From) && flow.Amount > 0:
			outcome.collects = true
		}
	}
	for i := range e.outlay.calls {
		call := &e.outlay.calls[i]
		takes, outcome.buys = takes.Plus(call.rentAtRisk), outcome.buys || len(call.buys) > 0
		if call.paysWrapped {
			comesBack = comesBack.Minus(call.worst(replay.SOL))
		}
	}
	takes = takes.Minus(comesBack)
	outcome.spends, outcome.least = takes > e.fee(), max(wallet.Before.Minus(takes), assertedBalance(e.scene))
	return outcome
}

// assertedBalance is what the chain itself makes the wallet keep. A transfer from the wallet to itself moves nothing,
// and fails if the wallet has less, so the builder ends with one when a buy's bound could take too much. A tip comes after it.
func assertedBalance(s *scene) sandbox.Amount {
	for i := len(s.Steps) - 1; i >= 0; i-- {
		if step := s.Steps[i]; step.Program != baseline.Memo {
			if !assertsBalance(s, step) {
				return 0
			}
			return sandbox.Amount(step.Args[0].Number).Minus(s.tip.Lamports)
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
	holds, inFlight := usage.HoldsBought || v.wallet.buys, usage.InFlight[sandbox.SOL]
	if !isHeldToReserve(v) {
		return nil, false
	}
	switch {
	case holds && v.wallet.least < policy.ExitReserve:
		refusal = leavesTooLittle(v.balances[sandbox.SOL], policy.ExitReserve-v.wallet.least)
		if v.Exit {
			refusal.Hint = "This exit returns less than its priority fee. Set computeUnitPriceMicroLamports to 0."
		}
		return refusal, false
	case (holds || isBuying(usage)) && v.wallet.least.Minus(inFlight) < policy.ExitReserve:
		return takenInFlight(sandbox.SOL, inFlight, v.balances[sandbox.SOL]), true
	}
	return nil, false
}

// isHeldToReserve is false for a withdrawal, and for what gets value out at no more than the base fee: an exit,
// or taking back a deposit. Such an action may pay a priority fee too, out of what it brings.
func isHeldToReserve(v *Verdict) bool {
	switch {
	case v.withdrawal:
		return false
	case v.reserve[sandbox.MeterPriorityFees] > 0 && v.wallet.loses:
		return true
	default:
		return !v.Exit && (v.wallet.spends || v.wallet.buys || !v.wallet.collects)
	}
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
		return refusal.WithHint("Spend less, sell a token if the sandbox holds one, or ask the owner for more SOL.")
	}
	refusal.ShortfallLamports = &shortfall
	return refusal.WithHint("Spend at least %d lamports less, sell a token if the sandbox holds one, or ask the owner for more SOL.", shortfall)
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
