package guard

import (
	"slices"

	"paddock/guard/internal/replay"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

// No argument bounds rent: the chain's state decides it. The package comment has a worked example.
const (
	// highestRentRate is the most lamports that the network can be set to ask for a byte.
	highestRentRate = 6960
	// accountOverhead is the bytes that every account pays for beyond its data.
	accountOverhead = 128

	tokenAccountSize = 165
	// largestTokenAccountSize has every extension that a Token-2022 mint can require of a new account.
	// An empty mint can be closed, and made again with more of them.
	largestTokenAccountSize = 195
)

func highestRent(size int) sandbox.Amount {
	return sandbox.Amount(accountOverhead+size) * highestRentRate
}

// rentIn is the part of a flow that is rent.
func (o *outlay) rentIn(s *scene, flow *replay.Flow) sandbox.Amount {
	switch to := flow.To; {
	case flow.Prefunds() && to.IsWrappedSOL() && to.Closed == nil && !s.failed():
		return min(flow.Amount, to.After.Minus(to.TokensAfter).Minus(o.rentPaid[to]))
	case flow.Opens(), mayTopUp(s, flow) && !isPayment(s, flow):
		return flow.Amount
	default:
		return 0
	}
}

func mayTopUp(s *scene, flow *replay.Flow) bool {
	caller := s.callerOf(flow.Step)
	return caller != nil && !flow.AsTokens && flow.To != nil &&
		policy.Covers(s.frame(caller).policy.TopUps, caller.Accounts, caller.Data, flow.To.Address)
}

// isPayment tells a payment from a top-up of rent, which looks the same. A call that pays SOL from the wallet pays
// each account once, and any other transfer to that account is a top-up.
func isPayment(s *scene, flow *replay.Flow) bool {
	bounds := boundsOf(s, s.callerOf(flow.Step))
	if bounds.of(replay.SOL) == 0 {
		return false
	}
	var payment *replay.Flow
	for i := range s.Flows {
		other := &s.Flows[i]
		switch {
		case other.Step.Parent != flow.Step.Parent || other.Asset != replay.SOL || !s.isOwn(other.From) || other.Opens():
		case other.AsTokens:
			return false
		case other.To != flow.To:
		// An empty account needs its rent first, however small the payment. For any other, the payment is the largest.
		case payment == nil || (flow.To.Before == 0 && flow.To.Opened == nil) || other.Amount > payment.Amount:
			payment = other
		}
	}
	return payment == flow
}

// endsAtRentMinimum reports whether a trial leaves an account with what is the minimum at some rate. What was taken
// for a payment to it may then have been a top-up, which comes on top of the call's bound.
func endsAtRentMinimum(s *scene, account *replay.Account) bool {
	state := s.trace.After[account.Address]
	return state != nil && account.After <= highestRent(len(state.Data)) && account.After%sandbox.Amount(accountOverhead+len(state.Data)) == 0
}

func (o *outlay) addRent(s *scene, flow *replay.Flow, rent sandbox.Amount, refunded bool) {
	if rent == 0 {
		return
	}
	o.rentPaid = add(o.rentPaid, flow.To, rent)
	call := o.payerOfRent(s, flow.Step, flow.To)
	call.rent = call.rent.Plus(rent)
	if call.root != flow.Step.Root {
		call.rentElsewhere = call.rentElsewhere.Plus(rent)
	}
	if call.root == flow.Step.Root && call.root.Base == nil {
		o.chargePrograms(s, flow.Step, rent)
	} else {
		for _, program := range call.programs {
			o.programs.add(program, rent)
		}
	}
	if flow.To.Closed == nil {
		o.rentLocked = o.rentLocked.Plus(rent)
		if !refunded {
			o.rentUnrecoverable = o.rentUnrecoverable.Plus(rent)
		}
	}
}

// payerOfRent gives the top-level call that an account's rent counts against: the program call that opens or uses it.
// An account that no program uses counts against every program's limit, or junk accounts would meet none.
func (o *outlay) payerOfRent(s *scene, opening *replay.Step, account *replay.Account) *callOutlay {
	opener := o.callOf(opening)
	if opener.root.Base == nil {
		return opener
	}
	for i := range o.calls {
		if user := &o.calls[i]; user.root.Base == nil && user.root.Index > opening.Index && s.moves(user.root, account) {
			return user
		}
	}
	if account.Address != s.guard.wrappedSOL() {
		opener.programs = s.guard.limitedPrograms
	}
	return opener
}

// addRentAtRisk reserves for the accounts that a call opens if they are missing. The trial may have found one open,
// or its address funded, and by the landing someone may have closed it.
func (o *outlay) addRentAtRisk(s *scene) {
	if !s.trace.Simulated {
		return
	}
	// Only the first call that may open an account can find it missing, or the trial shows the opening.
	var seen []*replay.Account
	reserve := func(step *replay.Step, account *replay.Account, more sandbox.Amount) {
		if slices.Contains(seen, account) {
			return
		}
		seen = append(seen, account)
		switch {
		case more == 0:
		case account.Closed == nil || !s.isOwn(account):
			call := o.payerOfRent(s, step, account)
			call.rentAtRisk = call.rentAtRisk.Plus(more)
			if call.root != step.Root {
				call.rentAtRiskElsewhere = call.rentAtRiskElsewhere.Plus(more)
			}
		case account.Before > 0:
			o.rentLent = o.rentLent.Plus(more)
		}
	}
	for _, step := range s.Steps {
		if step.CreatesAssociatedAccount() && step.Named("payer") == s.guard.wallet {
			if account := s.At(step.Named("account"), step); account != nil {
				reserve(step, account, o.moreForAssociated(s, step, account))
			}
		}
	}
	for _, step := range s.Steps {
		p := s.frame(step).policy
		if p == nil {
			continue
		}
		for _, ref := range slices.Concat(p.Opens, p.RefundedRent) {
			address, found := ref.Resolve(step.Accounts, step.Data)
			if account := s.At(address, step); found && account != nil && isOpenedIfMissing(s, step, account) {
				reserve(step, account, moreForProtocol(s, step, account))
			}
		}
	}
}

// moreForAssociated is the most that a create of an associated account can cost beyond what the trial paid.
func (o *outlay) moreForAssociated(s *scene, create *replay.Step, account *replay.Account) sandbox.Amount {
	size := tokenAccountSize
	if create.Named("tokenProgram") == baseline.Token2022 {
		size = largestTokenAccountSize
	}
	state := s.trace.After[account.Address]
	if account.Before > 0 || state == nil {
		return highestRent(size).Minus(o.rentPaid[account])
	}
	// The trial paid in full, at today's rate, so only a larger account can cost more.
	return highestRent(size).Minus(highestRent(len(state.Data)))
}

// isOpenedIfMissing is false for the wrapped SOL accounts that a trade in bare SOL names and has no use for.
func isOpenedIfMissing(s *scene, step *replay.Step, account *replay.Account) bool {
	return !account.IsWrappedSOL() || slices.ContainsFunc(s.Flows, func(flow replay.Flow) bool {
		return flow.Step.Root == step.Root && flow.AsTokens && flow.Asset == replay.SOL
	})
}

// moreForProtocol is the most that a call can charge for opening one of its accounts, beyond what the trial paid.
func moreForProtocol(s *scene, step *replay.Step, account *replay.Account) sandbox.Amount {
	switch state := s.trace.After[account.Address]; {
	case account.Before == 0:
		return 0 // The trial paid in full, or the call has no use for the account.
	case state == nil:
		return account.Before // A later call closes it, so its size does not show. This is what the trial was spared.
	case len(state.Data) == 0:
		return 0
	default:
		most := highestRent(len(state.Data))
		for i := range s.Flows {
			if flow := &s.Flows[i]; flow.Step.Root == step.Root && flow.To == account && flow.Opens() {
				most = most.Minus(flow.Amount)
			}
		}
		return most
	}
}
