package guard

import (
	"fmt"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/ledger"
	"paddock/internal/baseline"
	"paddock/sandbox"
)

// checkComplete refuses a trace that lacks something which the destination check relies on.
func (j *judgement) checkComplete() *sandbox.Refusal {
	if j.ledger.Gap != "" {
		return j.doubt(j.ledger.Gap)
	}
	if !j.trace.Simulated {
		return nil
	}
	if len(j.trace.Keys) == 0 || j.trace.Keys[0].Address != j.wallet {
		return j.doubt("the wallet is not its fee payer")
	}
	for _, account := range j.ledger.Accounts {
		state, given := j.trace.After[account.Address]
		if account.Writable && (!given || (state == nil && account.Last().After > 0)) {
			return j.doubt(fmt.Sprintf("it lacks the state of %s", account.Address))
		}
		if state != nil && !account.Last().IsToken && isTokenAccount(state) && j.callsTokenProgram() {
			return j.doubt(fmt.Sprintf("the token account %s has no balance entry", account.Address))
		}
	}
	return nil
}

func (j *judgement) callsTokenProgram() bool {
	return j.ledger.First(baseline.Token) != nil || j.ledger.First(baseline.Token2022) != nil
}

// checkBalances is a second witness to the calls: the sandbox must not have lost more than they explain.
func (j *judgement) checkBalances() *sandbox.Refusal {
	if lost := j.unexplainedLoss(ledger.SOL); lost > 0 {
		return j.doubt(fmt.Sprintf("the sandbox loses %d lamports that no call accounts for", lost))
	}
	for _, account := range j.ledger.Accounts {
		if j.isOwn(account) && account.IsToken && !account.IsWrappedSOL() && account.TokensAfter < account.TokensBefore {
			if lost := j.unexplainedLoss(account.Mint); lost > 0 {
				return j.doubt(fmt.Sprintf("the sandbox loses %s that no call accounts for", quantity(lost, account.Mint.String())))
			}
		}
	}
	for i := range j.ledger.Flows {
		// Until it is initialised, a new token account belongs to whichever program is creating it.
		if flow := &j.ledger.Flows[i]; flow.Opens() && j.recipient(flow) == partyAllowed && flow.To.IsToken && flow.To.After < flow.Amount {
			return j.misdirected(flow.Step, flow.To.Address, "funds an account that does not keep the lamports,")
		}
	}
	return nil
}

// unexplainedLoss is how far the sandbox's holding of an asset ends below what the fee and the flows leave.
func (j *judgement) unexplainedLoss(asset solana.PublicKey) sandbox.Amount {
	had, has := j.holding(asset)
	if asset == ledger.SOL {
		has = has.Plus(j.fee())
	}
	for i := range j.ledger.Flows {
		flow := &j.ledger.Flows[i]
		from, to := j.isOwn(flow.From), j.isOwn(flow.To)
		switch {
		case flow.Asset != asset:
		case from && (!to || j.mayBearFee(flow)):
			has = has.Plus(flow.Amount)
		case to && !from && !flow.WholeBalance && !j.mayBearFee(flow):
			had = had.Plus(flow.Amount)
		}
	}
	return had.Minus(has)
}

// holding sums an asset over the sandbox's accounts in the transaction. SOL includes their rent.
func (j *judgement) holding(asset solana.PublicKey) (before, after sandbox.Amount) {
	for _, account := range j.ledger.Accounts {
		for ; account != nil; account = account.Next {
			switch {
			case !j.isOwn(account):
			case asset == ledger.SOL:
				before, after = before.Plus(account.Before), after.Plus(account.After)
			case account.IsToken && account.Mint == asset:
				before, after = before.Plus(account.TokensBefore), after.Plus(account.TokensAfter)
			}
		}
	}
	return before, after
}

// mayBearFee reports whether less may arrive than was sent, as with a Token-2022 transfer fee.
func (*judgement) mayBearFee(flow *ledger.Flow) bool {
	return flow.Asset != ledger.SOL && flow.Step.Program == baseline.Token2022
}

// doubt refuses a trace that does not add up. A trial can be run again; of a landing, nobody knows where value went.
func (j *judgement) doubt(reason string) *sandbox.Refusal {
	if j.trace.Simulated {
		return sandbox.Refuse(sandbox.CodeGuardUnavailable, "The node's simulation cannot be trusted: %s.", reason).
			WithHint("Try again. If this goes on, the operator needs an RPC node that reports inner instructions, balances and accounts in full.")
	}
	return sandbox.Refuse(sandbox.CodeDestinationNotAllowed, "The transaction does not add up: %s.", reason).
		WithHint("Compare the transaction with another node's record of it.")
}
