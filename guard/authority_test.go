package guard_test

import (
	"testing"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

func TestGuard_Judge_Authority(t *testing.T) {
	t.Parallel()
	const refused = sandbox.CodeAuthorityChange
	beneath := func(program address, name string, accounts list, args ...any) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace {
			return s.run(s.buy(s.holds(wallet, coin, 0), 10, 10, s.base(program, name, accounts, args...)))
		}
	}
	after := func(change func(s *scene, own *token)) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace {
			own := s.holds(wallet, coin, 0)
			call := s.buy(own, 10, 10)
			change(s, s.token(own))
			return s.run(call)
		}
	}
	own := associated(wallet, coin)
	judge(t, []row{
		{"approve", pumpOnly, beneath(baseline.Token, "approve", list{own, friend, wallet}, 1), refused},
		{"set authority as the close authority", pumpOnly, beneath(baseline.Token, "setAuthority", list{own, curve}, 3, stranger), refused},
		{"approve of a program's own account", pumpOnly, beneath(baseline.Token, "approve", list{named("other"), friend, curve}, 1), sandbox.CodeGuardInstructionNotAllowlisted},
		{"assign the wallet", pumpOnly, beneath(baseline.System, "assign", list{wallet}, stranger), refused},
		{"allocate the wallet", pumpOnly, beneath(baseline.System, "allocate", list{wallet}, 8), refused},
		{"create over the wallet", pumpOnly, beneath(baseline.System, "createAccountAllowPrefund", list{wallet}, 0, 0, stranger), refused},
		{"assign an account with no role", pumpOnly, beneath(baseline.System, "assign", list{stranger}, stranger), refused},
		{"assign a protocol account", pumpOnly, beneath(baseline.System, "assign", list{named("userVolumeAccumulator")}, stranger), passes},
		{"a stranger's nonce as the first call", pumpOnly, func(s *scene) *chain.Trace {
			return s.run(s.base(baseline.System, "advanceNonce", list{named("nonce"), named("sysvar"), stranger}))
		}, refused},
		{"a delegate in the state", pumpOnly, after(func(_ *scene, own *token) { own.delegate = stranger }), refused},
		{"a close authority in the state", pumpOnly, after(func(_ *scene, own *token) { own.closeAuthority = stranger }), refused},
		{"the wallet as its own close authority", pumpOnly, after(func(_ *scene, own *token) { own.closeAuthority = wallet }), passes},
		{"a new owner in the state", pumpOnly, after(func(_ *scene, own *token) { own.Owner = stranger }), refused},
		{"a new owner in a landing's balances", pumpOnly, func(s *scene) *chain.Trace {
			return landed(after(func(_ *scene, own *token) { own.Owner = stranger })(s))
		}, refused},
		{"a wallet that is no longer the System program's", pumpOnly, func(s *scene) *chain.Trace {
			trace := s.run(s.pay(friend, 1))
			trace.After[wallet].Owner = stranger
			return trace
		}, refused},
		{"emptying an account that came with a delegate", pumpOnly, func(s *scene) *chain.Trace {
			planted := s.account(named("planted"), wallet, coin, 5)
			planted.delegate = stranger
			return s.run(s.send(planted.Account, s.holds(wallet, coin, 0), 5))
		}, passes},
	})
}
