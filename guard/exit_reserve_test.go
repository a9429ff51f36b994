package guard_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

const exitReserve = 10_000_000

// buysKeeping ends a buy with the transfer to itself that fails unless the wallet still has some lamports.
func buysKeeping(cost, maxCost, kept uint64) func(*scene) *chain.Trace {
	return func(s *scene) *chain.Trace {
		return s.run(s.buy(s.holds(wallet, coin, 0), cost, maxCost), s.pay(wallet, kept), s.base(baseline.Memo, "memo", nil, "id"))
	}
}

func TestGuard_Admit_LeavesEnoughToSellWhatWasBought(t *testing.T) {
	t.Parallel()
	const most, short = 10*sol - fee - exitReserve, sandbox.CodeInsufficientFunds
	pays := func(lamports uint64) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(s.pay(friend, lamports)) }
	}
	holds := sandbox.Usage{HoldsBought: true}
	buying := sandbox.Usage{Reserved: sandbox.Charges{sandbox.BuyMeter(coin.String()): 1}, InFlight: sandbox.Debits{sandbox.SOL: 1}}
	for name, c := range map[string]struct {
		trace func(*scene) *chain.Trace
		usage sandbox.Usage
		want  sandbox.Code
		wait  bool
	}{
		"the largest buy":                    {buys(1, most), sandbox.Usage{}, passes, false},
		"a buy that may take one more":       {buys(1, most+1), sandbox.Usage{}, short, false},
		"a buy that the chain holds to it":   {buysKeeping(1, 50*sol, exitReserve), sandbox.Usage{}, passes, false},
		"a buy that the chain holds to less": {buysKeeping(1, 50*sol, exitReserve-1), sandbox.Usage{}, short, false},
		"the largest payment":                {pays(most), holds, passes, false},
		"a payment of one more":              {pays(most + 1), holds, short, false},
		"with nothing bought":                {pays(most + 1), sandbox.Usage{}, passes, false},
		"with a buy in flight":               {pays(most), buying, short, true},
		"a wrap of one more": {func(s *scene) *chain.Trace {
			return s.run(s.wrap(s.holds(wallet, baseline.WrappedSOL, 0), most+1)...)
		}, holds, short, false},
		"a payment after the assertion": {func(s *scene) *chain.Trace {
			return s.run(s.pay(wallet, exitReserve), s.pay(friend, most+1))
		}, holds, short, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := guardOf(pumpOnly)
			admission := g.Admit(g.Judge(c.trace(newScene()), false), c.usage)
			require.Equal(t, c.want, codeOf(admission.Refusal))
			require.Equal(t, c.wait, admission.Wait)
		})
	}
}

func TestGuard_Admit_AWithdrawalThatStrandsTokensPassesWithAWarning(t *testing.T) {
	t.Parallel()
	g := guardOf(pumpOnly)
	warnings := func(lamports uint64, usage sandbox.Usage) []string {
		s := newScene()
		admission := g.Admit(g.Judge(s.run(s.pay(owner, lamports)), true), usage)
		require.Nil(t, admission.Refusal)
		return admission.Warnings
	}
	require.Len(t, warnings(10*sol-fee, sandbox.Usage{HoldsBought: true}), 1)
	require.Empty(t, warnings(10*sol-fee-exitReserve, sandbox.Usage{HoldsBought: true}))
	require.Empty(t, warnings(10*sol-fee, sandbox.Usage{}))
}
