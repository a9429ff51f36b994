package guard_test

import (
	"testing"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

func TestGuard_Judge_Programs(t *testing.T) {
	t.Parallel()
	const refused = sandbox.CodeGuardProgramNotAllowlisted
	fees, farms := programID("Pump Fees"), mustAddress("FarmsPZpWu9i7Kky8tPN37rs2TpmMrAZrC7S7vJa91Hr")
	buyWith := func(inner func(s *scene) *chain.Call) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(s.buy(s.holds(wallet, coin, 0), 10, 10, inner(s))) }
	}
	askFees := buyWith(func(s *scene) *chain.Call { return s.anchor(fees, "get_fees") })
	judge(t, []row{
		{"a helper beneath its program", pumpOnly, askFees, passes},
		{"a program that is not listed", `"programs": []`, askFees, refused},
		{"a program that is switched off", `"programs": [{"name": "Pump.fun", "enabled": false}]`, askFees, refused},
		{"a helper that the rules leave out", `"programs": [{"name": "Pump.fun", "helpers": []}]`, askFees, refused},
		{"a helper at the top", pumpOnly, func(s *scene) *chain.Trace { return s.run(s.anchor(fees, "get_fees")) }, refused},
		{"another program's helper", anyProgram, buyWith(func(s *scene) *chain.Call { return s.anchor(farms, "set_stake_delegated") }), refused},
		{"a helper with no IDL", anyProgram, func(s *scene) *chain.Trace {
			return s.run(s.deposit(mainMarket, 5, s.anchor(farms, "set_stake_delegated")))
		}, passes},
		{"a stranger beneath a helper", pumpOnly, buyWith(func(s *scene) *chain.Call {
			return s.anchor(fees, "get_fees", s.anchor(stranger, "drain"))
		}), refused},
		{"a Token-2022 hook beneath the agent's own transfer", pumpOnly, func(s *scene) *chain.Trace { return s.run(s.sendThroughHook()) }, passes},
		{"a Token-2022 hook beneath a program", pumpOnly, buyWith((*scene).sendThroughHook), refused},
		{"a hook that pays a stranger from the wallet", pumpOnly, func(s *scene) *chain.Trace {
			transfer := s.sendThroughHook()
			transfer.Inner[0].Inner = []*chain.Call{s.pay(stranger, 1)}
			return s.run(transfer)
		}, sandbox.CodeDestinationNotAllowed},
		{"a call beneath Token, which has no hooks", pumpOnly, func(s *scene) *chain.Trace {
			transfer := s.send(s.holds(wallet, coin, 5), s.holds(owner, coin, 0), 5)
			transfer.Inner = []*chain.Call{s.anchor(stranger, "execute")}
			return s.run(transfer)
		}, refused},
		{"a second signer", pumpOnly, func(s *scene) *chain.Trace {
			s.key(friend).Signer = true
			return s.run(s.pay(friend, 1))
		}, sandbox.CodeForeignSigner},
	})
}

func (s *scene) sendThroughHook() *chain.Call {
	own := s.holds(wallet, usdc, 5)
	transfer := s.base(baseline.Token2022, "transferChecked", list{own, usdc, own, wallet}, 0, 0)
	transfer.Inner = []*chain.Call{s.anchor(stranger, "execute")}
	return transfer
}
