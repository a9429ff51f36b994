package guard

import (
	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/sandbox"
)

// floors spreads the worst case of some calls over the sandbox's accounts, by address. The losses of one asset add up
// to no more than the calls reserve of it.
type floors struct{ gains, losses tally }

func (f *floors) least(account solana.PublicKey) sandbox.Delta {
	return sandbox.Change(f.losses.of(account), f.gains.of(account))
}

func floorsOf(e *evidence, calls []callOutlay) (f floors) {
	for i := range calls {
		call := &calls[i]
		f.addFlows(e.scene, call)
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

// addFlows counts what left each account, and what the sandbox moved to itself. What others paid in is not promised.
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
