package guard

import (
	"fmt"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// checkComplete refuses a trace that lacks something which the destination check relies on.
func checkComplete(e *evidence) *sandbox.Refusal {
	if e.Gap != "" {
		return doubt(e.scene, e.Gap)
	}
	if !e.trace.Simulated {
		return nil
	}
	if len(e.trace.Keys) == 0 || e.trace.Keys[0].Address != e.guard.wallet {
		return doubt(e.scene, "the wallet is not its fee payer")
	}
	for _, account := range e.Accounts {
		state, given := e.trace.After[account.Address]
		if account.Writable && (!given || (state == nil && account.Last().After > 0)) {
			return doubt(e.scene, fmt.Sprintf("it lacks the state of %s", account.Address))
		}
		if _, isToken := chain.ParseTokenAccount(state); isToken && !account.Last().IsToken && callsTokenProgram(e.scene) {
			return doubt(e.scene, fmt.Sprintf("the token account %s has no balance entry", account.Address))
		}
	}
	return nil
}

func callsTokenProgram(s *scene) bool {
	return s.First(baseline.Token) != nil || s.First(baseline.Token2022) != nil
}

// checkBalances is a second witness to the calls: the sandbox must not have lost more than they explain.
func checkBalances(e *evidence) *sandbox.Refusal {
	if lost := unexplainedLoss(e.scene, replay.SOL); lost > 0 {
		return doubt(e.scene, fmt.Sprintf("the sandbox loses %d lamports that no call accounts for", lost))
	}
	for _, account := range e.Accounts {
		if e.isOwn(account) && account.IsToken && !account.IsWrappedSOL() && account.TokensAfter < account.TokensBefore {
			if lost := unexplainedLoss(e.scene, account.Mint); lost > 0 {
				return doubt(e.scene, fmt.Sprintf("the sandbox loses %s that no call accounts for", quantity(lost, account.Mint.String())))
			}
		}
	}
	for i := range e.Flows {
		// Until it is initialised, a new token account belongs to whichever program is creating it.
		if flow := &e.Flows[i]; flow.Opens() && flow.To.IsToken && flow.To.After < flow.Amount && e.recipient(flow) == partyAllowed {
			return misdirected(e.scene, flow.Step, flow.To.Address, "funds an account that does not keep the lamports,")
		}
	}
	return nil
}

// unexplainedLoss is how far the sandbox's holding of an asset ends below what the fee and the flows leave.
func unexplainedLoss(s *scene, asset solana.PublicKey) sandbox.Amount {
	had, has := explainedHolding(s, asset)
	return had.Minus(has)
}

// explainedHolding is the sandbox's holding at the start plus what flowed in, and at the end plus what flowed out.
func explainedHolding(s *scene, asset solana.PublicKey) (had, has sandbox.Amount) {
	had, has = holding(s, asset)
	if asset == replay.SOL {
		has = has.Plus(s.fee())
	}
	for i := range s.Flows {
		flow := &s.Flows[i]
		from, to := s.isOwn(flow.From), s.isOwn(flow.To)
		switch {
		case flow.Asset != asset:
		case from && (!to || mayBearFee(flow)):
			has = has.Plus(flow.Amount)
		case to && !from && !flow.WholeBalance && !mayBearFee(flow):
			had = had.Plus(flow.Amount)
		}
	}
	return had, has
}

// holding sums an asset over the sandbox's accounts in the transaction. SOL includes their rent.
func holding(s *scene, asset solana.PublicKey) (before, after sandbox.Amount) {
	for _, account := range s.Accounts {
		for ; account != nil; account = account.Next {
			switch {
			case !s.isOwn(account):
			case asset == replay.SOL:
				before, after = before.Plus(account.Before), after.Plus(account.After)
			case account.IsToken && account.Mint == asset:
				before, after = before.Plus(account.TokensBefore), after.Plus(account.TokensAfter)
			}
		}
	}
	return before, after
}

// mayBearFee reports whether less may arrive than was sent, as with a Token-2022 transfer fee.
func mayBearFee(flow *replay.Flow) bool {
	return flow.Asset != replay.SOL && flow.Step.Program == baseline.Token2022
}

// doubt refuses a trace that does not add up. A trial can be run again; of a landing, nobody knows where value went.
func doubt(s *scene, reason string) *sandbox.Refusal {
	if s.trace.Simulated {
		return sandbox.Refuse(sandbox.CodeGuardUnavailable, "The node's simulation cannot be trusted: %s.", reason).
			WithHint("Try again. If this goes on, the operator needs an RPC node that reports inner instructions, balances and accounts in full.")
	}
	return sandbox.Refuse(sandbox.CodeDestinationNotAllowed, "The transaction does not add up: %s.", reason).
		WithHint("Compare the transaction with another node's record of it.")
}
