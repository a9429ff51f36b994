package guard_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// nothingLeft are rules that allow a sell only as an exit.
const nothingLeft = `"programs": [{"name": "Pump.fun", "instructions": ["buy"], "spendLimit": {"lamports": "1", "windowSeconds": 60}}],
	"limits": {"perActionLamports": "1", "window": {"lamports": "1", "windowSeconds": 60}}`

func TestGuard_Judge_Exits(t *testing.T) {
	t.Parallel()
	const unlisted, notEnabled = sandbox.CodeGuardInstructionNotAllowlisted, sandbox.CodeGuardProgramNotAllowlisted
	own, wrapped := associated(wallet, coin), associated(wallet, baseline.WrappedSOL)
	sellAnd := func(more func(s *scene) *chain.Call) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(s.sell(s.holds(wallet, coin, 100), 100, 5), more(s)) }
	}
	memo := sellAnd(func(s *scene) *chain.Call { return s.base(baseline.Memo, "memo", nil, "id") })
	extends := func(account address) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace {
			return s.run(s.call("PumpSwap", "extendAccount", roles{"account": account}, nil, s.pay(account, 1000)),
				s.open(wallet, baseline.WrappedSOL), s.swap(canonicalPool(), wrapped), s.close(wrapped, wallet))
		}
	}
	judge(t, []row{
		{"a sell", nothingLeft, memo, passes},
		{"a sell and a close", nothingLeft, sellAnd(func(s *scene) *chain.Call { return s.close(own, wallet) }), passes},
		{"unwrapping alone", nothingLeft, func(s *scene) *chain.Trace { return s.run(s.close(s.holds(wallet, baseline.WrappedSOL, sol), wallet)) }, passes},
		{"a sell in the pool, with all that it needs", nothingLeft, extends(canonicalPool()), passes},
		{"rent for another pool", nothingLeft, extends(named("pool")), notEnabled},
		{"exits that the rules leave out", `"programs": [{"name": "Pump.fun", "instructions": [], "exits": []}]`, memo, unlisted},
		{"a sell and a buy", nothingLeft, sellAnd(func(s *scene) *chain.Call { return s.buy(own, 1, 1) }), unlisted},
		{"a sell and a transfer", nothingLeft, sellAnd(func(s *scene) *chain.Call { return s.pay(owner, 1) }), unlisted},
		{"a sell and a close to the owner", nothingLeft, sellAnd(func(s *scene) *chain.Call { return s.close(own, owner) }), unlisted},
		{"a sell and an unrelated account", nothingLeft, sellAnd(func(s *scene) *chain.Call { return s.open(wallet, usdc) }), unlisted},
		{"a sell that names an account and does not use it", nothingLeft, func(s *scene) *chain.Trace {
			own, vault := s.holds(wallet, coin, 100), s.account(named("associatedBaseBondingCurve"), curve, coin, 0).Account
			return s.run(s.open(wallet, usdc), s.call("Pump.fun", "sellV2",
				roles{"baseMint": coin, "associatedBaseUser": own, "associatedQuoteUser": associated(wallet, usdc)}, []uint64{1, 0}, s.send(own, vault, 1)))
		}, unlisted},
		{"a sell from an account that was handed over", nothingLeft, func(s *scene) *chain.Trace {
			return s.run(s.sell(s.account(named("handed over"), wallet, coin, 100).Account, 100, 5))
		}, passes},
		{"a sell of nothing", nothingLeft, func(s *scene) *chain.Trace { return s.run(s.sell(s.holds(wallet, coin, 0), 0, 0)) }, unlisted},
		{"a sell that also takes SOL", nothingLeft, func(s *scene) *chain.Trace {
			return s.run(s.sell(s.holds(wallet, coin, 100), 100, 5, s.pay(named("feeRecipient"), sol)))
		}, unlisted},
		{"proceeds to the allowlist", nothingLeft, func(s *scene) *chain.Trace {
			return s.run(s.swap(canonicalPool(), s.holds(friend, baseline.WrappedSOL, 0)))
		}, notEnabled},
		{"tokens that were not bought, under a limit", nothingLeft + spendLimit(coin, 99), memo, sandbox.CodeLimitToken},
	})
}

func TestGuard_Judge_Withdrawals(t *testing.T) {
	t.Parallel()
	for name, g := range map[string]*guard.Guard{"agent": guardOf(nothingLeft), "owner": guard.ForOwner(registry(), wallet, owner)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene()
			verdict := g.Judge(s.run(s.pay(owner, 5*sol), s.open(owner, coin), s.send(s.holds(wallet, coin, 5), associated(owner, coin), 5)), true)
			require.Equal(t, sandbox.Amount(fee), g.Admit(verdict, sandbox.Usage{}).Charges[sandbox.MeterOutflow])
			require.Equal(t, sandbox.Charges{sandbox.MeterOutflow: fee}, g.Settle(verdict, nil))
			require.Equal(t, map[string]sandbox.Amount{coin.String(): 5}, verdict.Disposed)

			s = newScene()
			require.Equal(t, sandbox.CodeDestinationNotAllowed, codeOf(g.Judge(s.run(s.pay(friend, 1)), true).Refusal))
			require.Equal(t, sandbox.CodeGuardProgramNotAllowlisted, codeOf(g.Judge(buys(1, 1)(newScene()), true).Refusal))
		})
	}
}

func TestGuard_Judge_AWithdrawalTakesDepositedUnitsFirst(t *testing.T) {
	t.Parallel()
	g := guard.ForOwner(registry(), wallet, owner)
	s := newScene()
	verdict := g.Judge(landed(s.run(s.send(s.holds(wallet, coin, 150), s.holds(owner, coin, 0), 50))), true)
	require.Equal(t, map[string]sandbox.Amount{coin.String(): 100}, verdict.Kept)

	s = newScene()
	verdict = g.Judge(landed(s.run(s.send(s.account(named("handed over"), wallet, coin, 50).Account, s.holds(owner, coin, 0), 50))), true)
	require.EqualValues(t, uint64(math.MaxUint64), verdict.Kept[coin.String()], "nothing that was bought is in such an account")
}

func TestGuard_Judge_OnlyTheOwnerReclaims(t *testing.T) {
	t.Parallel()
	reclaim := func(user address) *chain.Trace {
		s := newScene()
		s.credit(s.fund(named("userVolumeAccumulator"), rent), user, rent)
		return s.run(s.call("Pump.fun", "closeUserVolumeAccumulator", roles{"user": user}, nil))
	}
	owners := guard.ForOwner(registry(), wallet, owner)
	require.Nil(t, owners.Judge(reclaim(wallet), true).Refusal)
	require.Equal(t, sandbox.CodeDestinationNotAllowed, codeOf(owners.Judge(reclaim(stranger), true).Refusal))
	require.Equal(t, sandbox.CodeGuardProgramNotAllowlisted, codeOf(guardOf(pumpOnly).Judge(reclaim(wallet), true).Refusal))
}
