package guard_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

func buys(cost, maxCost uint64) func(*scene) *chain.Trace {
	return func(s *scene) *chain.Trace { return s.run(s.buy(s.holds(wallet, coin, 0), cost, maxCost)) }
}

// buysWithUSDC pays 10, and at most 50, for a coin that is quoted in a token.
func buysWithUSDC(s *scene) *chain.Trace {
	own, quote := s.holds(wallet, coin, 0), s.holds(wallet, usdc, 100)
	vault := s.account(named("associatedQuoteBondingCurve"), curve, usdc, 0).Account
	return s.run(s.call("Pump.fun", "buyV2", roles{"baseMint": coin, "quoteMint": usdc, "associatedBaseUser": own, "associatedQuoteUser": quote},
		[]uint64{100, 50}, s.send(quote, vault, 10), s.send(s.holds(curve, coin, 100), own, 100)))
}

func spendLimit(mint any, amount int) string {
	return fmt.Sprintf(`, "tokens": [{"mint": "%s", "spendLimit": {"amount": "%d", "windowSeconds": 60}}]`, mint, amount)
}

func TestGuard_Judge_Limits(t *testing.T) {
	t.Parallel()
	const window, token = sandbox.CodeLimitWindow, sandbox.CodeLimitToken
	withFee := func(total, priority uint64) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace {
			s.trace.Fee, s.trace.PriorityFee, s.key(wallet).After = total, priority, 10*sol-total
			return s.run(s.pay(owner, 1))
		}
	}
	unwrapsTo := func(to address) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(s.close(s.holds(wallet, baseline.WrappedSOL, 1), to)) }
	}
	opensAndBuys := func(s *scene) *chain.Trace {
		return s.run(s.open(wallet, coin), s.buy(associated(wallet, coin), 1, sol-rent+1))
	}
	overspends := func(s *scene) *chain.Trace {
		return s.run(s.buy(s.holds(wallet, coin, 0), 10, 10, s.pay(named("feeRecipient"), 11)))
	}
	sendsTokens := func(s *scene) *chain.Trace {
		return s.run(s.send(s.holds(wallet, usdc, 5), s.holds(friend, usdc, 0), 5))
	}
	const perAction = pumpOnly + `, "limits": {"perActionLamports": "1000000000"}`
	const eachMint = pumpOnly + `, "tokens": [{"mint": "*", "buyLimit": {"lamports": "100", "windowSeconds": 60}}]`
	judge(t, []row{
		{"a maximum at the limit", pumpLimited, buys(1, sol), passes},
		{"a maximum past the limit", pumpLimited, buys(1, sol+1), window},
		{"the largest maximum", pumpLimited, buys(1, 1<<64-1), window},
		{"the rent that a buy needed", pumpLimited, opensAndBuys, window},
		{"spend past the bound", pumpLimited, overspends, window},
		{"spend past the bound, with no limit", pumpOnly, overspends, passes},
		{"all outflow has the fee in it", pumpOnly + "," + windowed, buys(1, sol-fee+1), window},
		{"all outflow, at the limit", pumpOnly + "," + windowed, buys(1, sol-fee), passes},
		{"one action", perAction, buys(1, sol-fee+1), sandbox.CodeLimitPerAction},
		{"one action, at the limit", perAction, buys(1, sol-fee), passes},
		{"wrapping is no spend", pumpOnly + "," + windowed, func(s *scene) *chain.Trace {
			return s.run(s.wrap(s.holds(wallet, baseline.WrappedSOL, 0), 5*sol)...)
		}, passes},
		{"a whole wrapped balance to the allowlist", pumpOnly + "," + windowed, unwrapsTo(friend), window},
		{"a whole wrapped balance, with no limit", pumpOnly, unwrapsTo(friend), passes},
		{"any account's lamports to the allowlist", pumpOnly + "," + windowed, func(s *scene) *chain.Trace {
			return s.run(s.close(s.holds(wallet, coin, 0), friend))
		}, window},
		{"paying in a token under a SOL limit", pumpLimited, buysWithUSDC, token},
		{"paying in a token with no limit at all", pumpOnly, buysWithUSDC, passes},
		{"paying in a token within its limit", pumpLimited + spendLimit(usdc, 50), buysWithUSDC, passes},
		{"paying in a token whose maximum is past its limit", pumpLimited + spendLimit(usdc, 49), buysWithUSDC, token},
		{"sending a token under a cap on all outflow", pumpOnly + "," + windowed, sendsTokens, token},
		{"sending a token under a limit on any mint", pumpOnly + spendLimit("*", 4), sendsTokens, token},
		{"a buy limit on any mint", eachMint, buys(1, 101), token},
		{"a buy limit on any mint, at the limit", eachMint, buys(1, 100), passes},
		{"a mint that is not listed", eachMint + `, "onlyListedTokens": true`, buys(1, 1), token},
		{"a mint that is listed", pumpOnly + `, "onlyListedTokens": true` + spendLimit(coin, 1), buys(1, 1), passes},
		{"the default fee cap", pumpOnly, withFee(1_000_001, 0), sandbox.CodeLimitFee},
		{"the default fee cap, at the limit", pumpOnly, withFee(1_000_000, 995_000), passes},
		{"the priority budget", pumpOnly + `, "limits": {"priorityFees": {"lamports": "9", "windowSeconds": 60}}`, withFee(fee+10, 10), sandbox.CodeLimitFee},
	})
}

func TestGuard_Judge_ReservesTheWorstAndSettlesTheReal(t *testing.T) {
	t.Parallel()
	s, g := newScene(), guardOf(pumpOnly)
	const topUp, creatorFee, cost, most = 650_240, 30, 1000, 5000
	trace := s.run(s.open(wallet, coin), s.buy(associated(wallet, coin), cost, most,
		s.create(named("userVolumeAccumulator"), rent), s.pay(named("creatorVault"), topUp), s.pay(named("creatorVault"), creatorFee)))
	pump, buying := sandbox.ProgramMeter(programID("Pump.fun").String()), sandbox.BuyMeter(coin.String())
	const locked = 2*rent + topUp

	verdict := g.Judge(trace, false)
	require.Equal(t, []sandbox.Amount{most + locked + fee, locked, topUp}, []sandbox.Amount{verdict.MaxOutflow, verdict.RentLocked, verdict.RentUnrecoverable})
	require.Equal(t, sandbox.Debits{sandbox.SOL: most + locked + fee}, verdict.Debits)
	require.Equal(t, map[string]sandbox.Amount{coin.String(): 100}, verdict.Bought)
	require.Equal(t, sandbox.Charges{sandbox.MeterOutflow: most + locked + fee, pump: most + locked, buying: most}, g.Admit(verdict, sandbox.Usage{}).Charges)

	const paid = cost + creatorFee
	require.Equal(t, sandbox.Charges{sandbox.MeterOutflow: paid + locked + fee, pump: paid + locked, buying: paid}, g.Settle(g.Judge(landed(trace), false), nil))
}

func TestGuard_Judge_ALandingsAmountsAreNoViolation(t *testing.T) {
	t.Parallel()
	g, trace := guardOf(pumpOnly+`, "limits": {"perActionLamports": "1"}`), buys(10, 10)(newScene())
	require.Equal(t, sandbox.CodeLimitPerAction, codeOf(g.Judge(trace, false).Refusal))
	require.Nil(t, g.Judge(landed(trace), false).Refusal)
}
