package guard_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

func TestGuard_Judge_Destinations(t *testing.T) {
	t.Parallel()
	const refused = sandbox.CodeDestinationNotAllowed
	pays := func(to address) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(s.pay(to, sol)) }
	}
	sendsTo := func(holder address, change func(*token)) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace {
			to := s.account(named("not associated"), holder, coin, 0)
			change(to)
			return s.run(s.send(s.holds(wallet, coin, 5), to.Account, 5))
		}
	}
	plain := func(*token) {}
	buyPaying := func(to address) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(s.buy(s.holds(wallet, coin, 0), 10, 20, s.pay(to, 1))) }
	}
	buyCrediting := func(to address) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace {
			call := s.buy(s.holds(wallet, coin, 0), 10, 10)
			s.credit(curve, to, 1)
			return s.run(call)
		}
	}
	buyWithRemaining := func(paid address, remaining ...address) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace {
			call := s.buy(s.holds(wallet, coin, 0), 10, 20, s.pay(paid, 1))
			return s.run(s.raw(call.Program, append(call.Accounts, remaining...), call.Data, call.Inner...))
		}
	}
	metadata := func(given roles) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace {
			return s.run(s.call("Kamino", "initUserMetadata", given, nil, s.create(named("userMetadata"), rent)))
		}
	}
	swap := func(pool address) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(s.swap(pool, s.holds(wallet, baseline.WrappedSOL, 0))) }
	}
	deposit := func(s *scene) *chain.Trace { return s.run(s.deposit(named("market"), 5)) }
	buyback := named("buyback")
	judge(t, []row{
		{"SOL to the owner", pumpOnly, pays(owner), passes},
		{"SOL to the allowlist", pumpOnly, pays(friend), passes},
		{"SOL to a stranger", pumpOnly, pays(stranger), refused},
		{"SOL to a wrapped account that does not exist", pumpOnly, pays(associated(wallet, baseline.WrappedSOL)), refused},
		{"SOL to wrapped SOL", pumpOnly, func(s *scene) *chain.Trace { return s.run(s.wrap(s.holds(owner, baseline.WrappedSOL, 0), 1)...) }, passes},
		{"SOL to wrapped SOL with no sync", pumpOnly, func(s *scene) *chain.Trace { return s.run(s.pay(s.holds(wallet, baseline.WrappedSOL, 0), 1)) }, refused},
		{"SOL to wrapped SOL, synced before", pumpOnly, func(s *scene) *chain.Trace {
			calls := s.wrap(s.holds(wallet, baseline.WrappedSOL, 0), 1)
			return s.run(calls[1], calls[0])
		}, refused},
		{"SOL to wrapped SOL that was handed over", pumpOnly, func(s *scene) *chain.Trace {
			return s.run(s.wrap(s.account(named("handed over"), wallet, baseline.WrappedSOL, 0).Account, 1)...)
		}, refused},
		{"a close to wrapped SOL with no sync", pumpOnly, func(s *scene) *chain.Trace {
			return s.run(s.close(s.holds(wallet, coin, 0), s.holds(wallet, baseline.WrappedSOL, 0)))
		}, refused},
		{"SOL to another token account", pumpOnly, func(s *scene) *chain.Trace { return s.run(s.pay(s.holds(wallet, coin, 0), 1)) }, refused},
		{"tokens to the allowlist", pumpOnly, func(s *scene) *chain.Trace {
			return s.run(s.send(s.holds(wallet, coin, 5), s.holds(friend, coin, 0), 5))
		}, passes},
		{"tokens to an address that is itself on the allowlist", pumpOnly, func(s *scene) *chain.Trace {
			return s.run(s.send(s.holds(wallet, coin, 5), s.account(friend, stranger, coin, 0).Account, 5))
		}, passes},
		{"tokens to the allowlist, not at its associated address", pumpOnly, sendsTo(friend, plain), refused},
		{"tokens to an account that was handed over", pumpOnly, sendsTo(wallet, plain), refused},
		{"tokens to an associated account that its holder gave away", pumpOnly, func(s *scene) *chain.Trace {
			return s.run(s.send(s.holds(wallet, coin, 5), s.account(associated(friend, coin), stranger, coin, 0).Account, 5))
		}, refused},
		{"tokens to an account that a program only initialises", pumpOnly, func(s *scene) *chain.Trace {
			prepared := s.fund(named("prepared"), rent)
			s.tokens = append(s.tokens, &token{TokenBalance: chain.TokenBalance{Account: prepared, Mint: coin, Owner: wallet, Program: baseline.Token}})
			own := s.holds(wallet, coin, 5)
			return s.run(s.buy(own, 1, 1, s.base(baseline.Token, "initializeAccount3", list{prepared, coin}, wallet), s.send(own, prepared, 5)))
		}, refused},
		{"a buy into an account that was handed over", pumpOnly, func(s *scene) *chain.Trace {
			return s.run(s.buy(s.account(named("handed over"), wallet, coin, 0).Account, 1, 1))
		}, refused},
		{"tokens to a stranger", pumpOnly, sendsTo(stranger, plain), refused},
		{"tokens to an account with a delegate", pumpOnly, sendsTo(owner, func(t *token) { t.delegate = stranger }), refused},
		{"tokens to an account with a close authority", pumpOnly, sendsTo(wallet, func(t *token) { t.closeAuthority = stranger }), refused},
		{"tokens to an associated account with a delegate", pumpOnly, func(s *scene) *chain.Trace {
			to := s.holds(owner, coin, 0)
			s.token(to).delegate = stranger
			return s.run(s.send(s.holds(wallet, coin, 5), to, 5))
		}, passes},
		{"an account for the owner", pumpOnly, func(s *scene) *chain.Trace { return s.run(s.open(owner, coin)) }, passes},
		{"an account for a stranger, who has one so far", pumpOnly, func(s *scene) *chain.Trace {
			return s.run(s.base(baseline.AssociatedToken, "createIdempotent", list{wallet, s.holds(stranger, coin, 0), stranger, coin, baseline.System, baseline.Token}))
		}, refused},
		{"an account for the owner that loses its rent", pumpOnly, func(s *scene) *chain.Trace {
			call := s.open(owner, coin)
			s.key(associated(owner, coin)).After--
			return s.run(call)
		}, refused},
		{"a close to a stranger", pumpOnly, func(s *scene) *chain.Trace { return s.run(s.close(s.holds(wallet, coin, 0), stranger)) }, refused},
		{"a protocol role", pumpOnly, buyPaying(named("feeRecipient")), passes},
		{"an account of the call with no role", pumpOnly, buyPaying(named("global")), refused},
		{"a direct credit to a role", pumpOnly, buyCrediting(named("feeRecipient")), passes},
		{"a direct credit to a stranger", pumpOnly, buyCrediting(stranger), refused},
		{"a remaining account with a role", pumpOnly, buyWithRemaining(buyback, friend, buyback), passes},
		{"a remaining account out of place", pumpOnly, buyWithRemaining(buyback, buyback, friend), refused},
		{"a remaining account that is not paid yet", pumpOnly, buyWithRemaining(buyback, friend, buyback, stranger), refused},
		{"a buy for the allowlist", pumpOnly, func(s *scene) *chain.Trace { return s.run(s.buy(s.holds(friend, coin, 0), 1, 1)) }, passes},
		{"a buy for a stranger", pumpOnly, func(s *scene) *chain.Trace { return s.run(s.buy(s.holds(stranger, coin, 0), 1, 1)) }, refused},
		{"no referrer", anyProgram, metadata(nil), passes},
		{"a referrer, who gets nothing yet", anyProgram, metadata(roles{"referrerUserMetadata": stranger}), refused},
		{"a position for a stranger", anyProgram, metadata(roles{"owner": stranger}), refused},
		{"the canonical pool", anyProgram, swap(canonicalPool()), passes},
		{"anyone's pool", anyProgram, swap(named("pool")), refused},
		{"anyone's market", anyProgram, deposit, refused},
		{"a market that the owner chose", `"programs": [{"name": "Kamino", "markets": ["` + named("market").String() + `"]}]`, deposit, passes},
	})
}

func TestGuard_Judge_TracesThatDoNotAddUp(t *testing.T) {
	t.Parallel()
	damaged := func(damage func(*chain.Trace)) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace {
			trace := s.run(s.pay(friend, sol), s.send(s.holds(wallet, coin, 5), s.holds(friend, coin, 0), 5))
			damage(trace)
			return trace
		}
	}
	const doubted = sandbox.CodeGuardUnavailable
	judge(t, []row{
		{"whole", pumpOnly, damaged(func(*chain.Trace) {}), passes},
		{"a SOL transfer is missing", pumpOnly, damaged(func(t *chain.Trace) { t.Calls = t.Calls[1:] }), doubted},
		{"a token transfer is missing", pumpOnly, damaged(func(t *chain.Trace) { t.Calls = t.Calls[:1] }), doubted},
		{"the token balances are missing", pumpOnly, damaged(func(t *chain.Trace) { t.TokensBefore, t.TokensAfter = nil, nil }), doubted},
		{"the wallet's state is missing", pumpOnly, damaged(func(t *chain.Trace) { delete(t.After, wallet) }), doubted},
		{"the fee is missing", pumpOnly, damaged(func(t *chain.Trace) { t.Fee = 0 }), doubted},
		{"a landing lacks a transfer", pumpOnly, damaged(func(t *chain.Trace) { t.Simulated, t.Calls = false, t.Calls[1:] }), sandbox.CodeDestinationNotAllowed},
	})
}

func TestGuard_Judge_WhatAPayeeDoesToItsOwnAccountIsNoViolation(t *testing.T) {
	t.Parallel()
	g, s := guardOf(pumpOnly), newScene()
	givenAway := s.account(associated(friend, coin), stranger, coin, 0).Account
	require.Nil(t, g.Judge(landed(s.run(s.send(s.holds(wallet, coin, 5), givenAway, 5))), false).Refusal)

	s = newScene()
	own, vault := s.holds(wallet, coin, 100), s.account(named("associatedBaseBondingCurve"), curve, coin, 0).Account
	closed := roles{"baseMint": coin, "quoteMint": usdc, "associatedBaseUser": own, "associatedQuoteUser": associated(friend, usdc)}
	require.Nil(t, g.Judge(landed(s.run(s.call("Pump.fun", "sellV2", closed, []uint64{1, 0}, s.send(own, vault, 1)))), false).Refusal)
}
