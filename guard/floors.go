package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/sandbox"
)

// floors spreads the worst case of some calls over the sandbox's accounts, by address.
// The gains are what the sandbox moved to itself, and the minimums what its trades must bring.
type floors struct{ gains, minimums, losses tally }

func (f *floors) least(account solana.PublicKey) sandbox.Delta {
	return sandbox.Change(f.losses.of(account), f.gains.of(account).Plus(f.minimums.of(account)))
}

// holdToReserved makes the watched accounts together lose no more of an asset than the calls reserve of it.
// No limit counts a move within the sandbox, and an assertion cannot follow every such move to its end. A program could
// otherwise make one in its trial, and take the same amount in the landing.
func (f *floors) holdToReserved(watched []*replay.Account, calls []callOutlay) {
	for _, loser := range watched {
		if f.losses.of(loser.Address) <= f.gains.of(loser.Address) && loser.IsToken {
			continue
		}
		asset := assetIn(loser)
		var lost, covered sandbox.Amount
		for _, account := range watched {
			if assetIn(account) == asset {
				lost, covered = lost.Plus(f.losses.of(account.Address)), covered.Plus(f.gains.of(account.Address))
			}
		}
		for i := range calls {
			covered = covered.Plus(calls[i].worstWithin(asset))
		}
		f.gains.add(loser.Address, lost.Minus(covered))
	}
}

func floorsOf(e *evidence, calls []callOutlay) (f floors) {
	for i := range calls {
		call := &calls[i]
		f.addFlows(e.scene, call)
		f.addMinimum(e, call)
		// What the arguments allow beyond the trial's cost comes from the account that paid.
		for _, bound := range call.bounds {
			if payer := payerOf(e.scene, call, bound.key); payer != nil {
				f.losses.add(payer.Address, bound.amount.Minus(call.costs.of(bound.key)))
			}
		}
		f.losses.add(e.guard.wallet, call.rentAtRisk.Minus(call.rentAtRiskElsewhere))
	}
	return f
}

// addFlows counts what left each account, and what the sandbox moved to itself. Of what others paid in, only a minimum is promised.
func (f *floors) addFlows(s *scene, call *callOutlay) {
	for i := range s.Flows {
		flow := &s.Flows[i]
		if flow.Step.Root != call.root || !isBalanceOf(s, flow.From, flow) {
			continue
		}
		f.losses.add(flow.From.Address, flow.Amount)
		if isBalanceOf(s, flow.To, flow) && !flow.WholeBalance && !flow.Prefunds() && !mayBearFee(flow) {
			f.gains.add(flow.To.Address, flow.Amount)
		}
	}
}

// addMinimum promises the least that a trade's arguments let it give, if all of that goes to one account of the sandbox.
// A transfer fee can take the trial's own output below that minimum.
func (f *floors) addMinimum(e *evidence, call *callOutlay) {
	i := slices.IndexFunc(e.trades, func(t trade) bool { return t.root == call.root && t.stated })
	if i < 0 {
		return
	}
	t := &e.trades[i]
	var paid []solana.PublicKey
	for i := range e.Flows {
		flow := &e.Flows[i]
		if flow.Step.Root == t.root && flow.Asset == t.to && flow.AsTokens && !e.isOwn(flow.From) && e.recipient(flow) != partyStranger &&
			!slices.Contains(paid, flow.To.Address) {
			paid = append(paid, flow.To.Address)
		}
	}
	if paid == nil && t.to == replay.SOL && call.isSale {
		paid = append(paid, e.guard.wallet) // A program pays bare lamports with no call.
	}
	if len(paid) == 1 {
		f.minimums.add(paid[0], min(t.leastOut, t.received))
	}
}

// isBalanceOf reports whether a flow changes the balance that a bracket watches in one of the sandbox's accounts.
func isBalanceOf(s *scene, account *replay.Account, flow *replay.Flow) bool {
	return s.isOwn(account) && assetIn(account) == flow.Asset
}

func assetIn(account *replay.Account) solana.PublicKey {
	if account.IsToken {
		return replay.AssetOf(account.Mint)
	}
	return replay.SOL
}

// payerOf gives the account from which a call takes an asset: the first that paid in the trial, or else that could.
func payerOf(s *scene, call *callOutlay, asset solana.PublicKey) *replay.Account {
	if asset == replay.SOL && !call.paysWrapped {
		return s.First(s.guard.wallet)
	}
	for i := range s.Flows {
		if flow := &s.Flows[i]; flow.Step.Root == call.root && flow.Asset == asset && isBalanceOf(s, flow.From, flow) && flow.From.IsToken {
			return flow.From
		}
	}
	for _, address := range call.root.Accounts {
		if account := s.At(address, call.root); s.isOwn(account) && account.IsToken && assetIn(account) == asset {
			return account
		}
	}
	return nil
}
