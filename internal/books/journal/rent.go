package journal

import (
	"slices"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
)

// ownRent is the change in the lamports of the sandbox's token accounts, wrapped SOL aside.
func (s *scene) ownRent() (rent int64) {
	kept := func(balance chain.TokenBalance, lamports int64) int64 {
		switch {
		case balance.Owner != s.wallet:
			return 0
		case baseline.IsWrappedSOL(balance.Mint):
			return lamports - int64(balance.Amount)
		}
		return lamports
	}
	for _, balance := range s.trace.TokensAfter {
		rent += kept(balance, s.at(balance.Account).after)
	}
	for _, balance := range s.trace.TokensBefore {
		rent -= kept(balance, s.at(balance.Account).before)
	}
	return rent
}

// takeRent removes the moves that pay the rent of others' accounts, and gives their sum.
func (s *scene) takeRent(registry *chain.Registry) (rent int64) {
	var others []move
	for i, m := range s.moves {
		to := s.at(m.other)
		switch {
		case !m.out || !m.mint.IsZero() || m.wrapped:
			others = append(others, m)
		case to.opened && to.after == 0:
			// The account was closed again, so its rent came back.
		case to.opened && m.caller != nil && s.isFirstPayment(i), s.isTopUp(registry, i):
			to.rent += int64(m.amount)
			rent += int64(m.amount)
		default:
			others = append(others, m)
		}
	}
	s.moves = others
	return rent
}

func (s *scene) isFirstPayment(i int) bool {
	return !slices.ContainsFunc(s.moves[:i], func(m move) bool {
		return m.out && m.other == s.moves[i].other && m.caller == s.moves[i].caller
	})
}

// isTopUp tells a top-up of rent from a payment, which looks the same, as the guard does. A purchase in bare SOL pays
// each account once, and any other transfer to an account that the policy names is a top-up.
func (s *scene) isTopUp(registry *chain.Registry, i int) bool {
	m := s.moves[i]
	rules := policyOf(registry, m.caller)
	if rules == nil {
		return false
	}
	if call := rules.Match(m.caller.Data); call == nil || !policy.Covers(call.TopUps, m.caller.Accounts, m.caller.Data, m.other) {
		return false
	}
	payment, buys := -1, false
	for j, other := range s.moves {
		switch {
		case other.caller != m.caller:
		case !other.out:
			buys = buys || !other.mint.IsZero()
		case other.wrapped || !other.mint.IsZero():
			return true
		case other.other != m.other:
		// An empty account needs its rent first, however small the payment. For any other, the payment is the largest.
		case payment < 0 || s.at(m.other).before == 0 || other.amount > s.moves[payment].amount:
			payment = j
		}
	}
	return !buys || payment != i
}

func policyOf(registry *chain.Registry, call *chain.Call) *policy.Policy {
	if call == nil {
		return nil
	}
	if program, known := registry.ByID(call.Program); known {
		return program.Policy()
	}
	return nil
}

// closedRent is what others' accounts held that the transaction closes.
func (s *scene) closedRent() (rent int64) {
	for address, closed := range s.accounts {
		if closed.after == 0 && !s.isOwn(address) {
			rent += max(0, closed.before+min(0, closed.received))
		}
	}
	return rent
}
