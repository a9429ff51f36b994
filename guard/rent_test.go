package guard_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/sandbox"
)

// highestTokenRent is a token account's rent at 6,960 lamports a byte.
const highestTokenRent = 2_039_280

func TestGuard_Judge_ReservesTheRentOfAnyState(t *testing.T) {
	t.Parallel()
	wrapped := associated(wallet, baseline.WrappedSOL)
	for name, c := range map[string]struct {
		trace func(*scene) *chain.Trace
		want  sandbox.Amount
	}{
		"an account that the trial opens": {func(s *scene) *chain.Trace { return s.run(s.open(friend, coin)) }, rent},
		"an account that is open so far": {func(s *scene) *chain.Trace {
			s.holds(friend, coin, 0)
			return s.run(s.reopen(friend, coin), s.reopen(friend, coin))
		}, highestTokenRent},
		"an address that is funded so far": {func(s *scene) *chain.Trace {
			s.fund(associated(friend, coin), 1)
			return s.run(s.open(friend, coin))
		}, highestTokenRent},
		"an account that is closed to the wallet again": {func(s *scene) *chain.Trace {
			s.holds(wallet, baseline.WrappedSOL, 0)
			return s.run(s.reopen(wallet, baseline.WrappedSOL), s.close(wrapped, wallet))
		}, 0},
		"an account that the program opens again": {func(s *scene) *chain.Trace {
			accumulator := s.fund(named("userVolumeAccumulator"), 1_346_200)
			trace := s.run(s.buy(s.holds(wallet, coin, 0), 10, 10))
			trace.After[accumulator].Data = make([]byte, 137)
			return trace
		}, 10 + 1_844_400},
		"a top-up that looks like a payment": {func(s *scene) *chain.Trace {
			return s.run(s.buy(s.holds(wallet, coin, 0), 10, sol, s.pay(named("creatorVault"), 650_240)))
		}, sol + 650_240},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			verdict := guardOf(pumpOnly).Judge(c.trace(newScene()), false)
			require.Nil(t, verdict.Refusal)
			require.Equal(t, c.want+fee, verdict.MaxOutflow)
			require.Equal(t, c.want+fee, verdict.Worst[sandbox.SOL])
		})
	}
}

func TestGuard_Judge_AccountsThatNothingUses(t *testing.T) {
	t.Parallel()
	const tight = `"programs": [{"name": "Pump.fun", "spendLimit": {"lamports": "1000000", "windowSeconds": 60}}]`
	listed := pumpOnly + `, "onlyListedTokens": true` + spendLimit(coin, 1)
	opens := func(holder, mint address) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(s.open(holder, mint)) }
	}
	judge(t, []row{
		{"past a program's limit", tight, opens(wallet, usdc), sandbox.CodeLimitWindow},
		{"the owner's, past a program's limit", tight, opens(owner, usdc), sandbox.CodeLimitWindow},
		{"within a program's limit", pumpLimited, opens(wallet, usdc), passes},
		{"the wrapped SOL account", tight, opens(wallet, baseline.WrappedSOL), passes},
		{"a mint that is not listed", listed, opens(wallet, usdc), sandbox.CodeLimitToken},
		{"a mint that is not listed, sent to itself", listed, func(s *scene) *chain.Trace {
			return s.run(s.open(wallet, usdc), s.send(associated(wallet, usdc), associated(wallet, usdc), 0))
		}, sandbox.CodeLimitToken},
		{"a mint that is listed", listed, opens(wallet, coin), passes},
		{"a deposit on its way to the owner", listed, func(s *scene) *chain.Trace {
			return s.run(s.open(owner, usdc), s.send(s.holds(wallet, usdc, 5), associated(owner, usdc), 5))
		}, passes},
	})
	g, pump := guardOf(pumpLimited), sandbox.ProgramMeter(programID("Pump.fun").String())
	require.EqualValues(t, rent, g.Settle(g.Judge(landed(opens(wallet, usdc)(newScene())), false), nil)[pump])
}

func TestVerdict_Overrun(t *testing.T) {
	t.Parallel()
	g := guardOf(pumpOnly)
	worst := g.Judge(buys(10, 50)(newScene()), false).Worst
	overrun := func(trace func(*scene) *chain.Trace, worst sandbox.Debits) sandbox.Code {
		return codeOf(g.Judge(landed(trace(newScene())), false).Overrun(worst))
	}
	require.Equal(t, passes, overrun(buys(50, 50), worst))
	require.Equal(t, sandbox.CodeLimitPerAction, overrun(buys(51, 50), worst))
	require.Equal(t, sandbox.CodeLimitToken, overrun(buysWithUSDC, worst))
	require.Equal(t, passes, overrun(buys(51, 50), nil), "an older release stored no worst case")

	s := newScene()
	emptied := g.Judge(s.run(s.close(s.holds(wallet, baseline.WrappedSOL, 1), friend)), false)
	require.EqualValues(t, uint64(math.MaxUint64), emptied.Worst[sandbox.SOL], "anyone can add to what a close releases")
}
