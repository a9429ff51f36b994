package guard

import (
	"maps"
	"slices"

	"paddock/guard/internal/replay"
	"paddock/sandbox"
)

// debitsOf works out the most that an action takes from each balance that it sees. It cannot take more than is there.
func debitsOf(e *evidence, tokens map[string]sandbox.Amount) (debits, balances sandbox.Debits) {
	debits, balances = sandbox.Debits{}, sandbox.Debits{}
	needs := map[string]sandbox.Amount{sandbox.SOL: walletNeed(e)}
	maps.Copy(needs, tokens)
	for i := range e.outlay.calls {
		add(needs, sandbox.SOL, e.outlay.calls[i].rentAtRisk)
	}
	add(needs, sandbox.SOL, e.outlay.rentLent)
	for i := range e.Flows {
		if flow := &e.Flows[i]; e.isOwn(flow.From) && flow.From.IsWrappedSOL() {
			add(needs, flow.From.Mint.String(), flow.Amount)
		}
	}
	for _, account := range e.Accounts {
		switch {
		case account.Address == e.guard.wallet:
			balances[sandbox.SOL] = account.Before
		case e.isOwn(account):
			add(balances, account.Mint.String(), account.TokensBefore)
		}
	}
	for key, need := range needs {
		add(debits, key, min(need, balances[key]))
	}
	return debits, balances
}

// walletNeed is the most that the wallet itself pays out in the trial's state, what it wraps and the rent that it
// gets back included.
func walletNeed(e *evidence) sandbox.Amount {
	need := e.fee()
	for i := range e.Flows {
		if flow := &e.Flows[i]; flow.From != nil && flow.From.Address == e.guard.wallet && flow.To != flow.From {
			need = need.Plus(flow.Amount)
		}
	}
	for i := range e.outlay.calls {
		if call := &e.outlay.calls[i]; !call.paysWrapped {
			need = need.Plus(call.bounds.of(replay.SOL).Minus(call.costs.of(replay.SOL)))
		}
	}
	return need
}

// checkInFlight holds an action back while those in flight may take what its trial counted on.
func checkInFlight(v *Verdict, inFlight sandbox.Debits) *sandbox.Refusal {
	for _, key := range slices.Sorted(maps.Keys(v.Debits)) {
		need, balance := v.Debits[key].Plus(inFlight[key]), v.balances[key]
		if key == sandbox.SOL {
			need = need.Plus(highestRent(0)) // The wallet keeps its own rent.
		}
		if inFlight[key] > 0 && need > balance {
			return takenInFlight(key, inFlight[key], balance)
		}
	}
	return nil
}

func takenInFlight(key string, taken, balance sandbox.Amount) *sandbox.Refusal {
	refusal := sandbox.Refuse(sandbox.CodeInsufficientFunds, "Actions in flight may take %s, which leaves too little for this one.",
		quantity(taken, key)).WithHint("Try again once they have landed, or spend less.")
	if key == sandbox.SOL {
		refusal.BalanceLamports = &balance
	} else {
		refusal.Mint = key
	}
	return refusal
}
