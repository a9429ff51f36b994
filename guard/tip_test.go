package guard_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/guard"
	"paddock/internal/base/baseline"
	"paddock/internal/base/policy"
	"paddock/sandbox"
)

const (
	mostTip = 10_000
	tipping = pumpOnly + `, "limits": {"maxTipLamports": 10000}`
)

var tipAccount = named("tip account")

func (s *scene) memo(text string) *chain.Call { return s.raw(baseline.Memo, nil, []byte(text)) }

// tipped ends the calls as the builder does.
func (s *scene) tipped(to address, lamports uint64, calls ...*chain.Call) *chain.Trace {
	return s.run(append(calls, s.memo("paddock:id"), s.pay(to, lamports))...)
}

// workersGuard knows of a tip account, and of one that the allowlist names too.
func workersGuard(rules string) *guard.Guard {
	return guardOf(rules).WithTipAccounts(list{tipAccount, friend})
}

func TestGuard_Tip_OnlyTheBuildersOwnPasses(t *testing.T) {
	t.Parallel()
	const destination, overFee = sandbox.CodeDestinationNotAllowed, sandbox.CodeLimitFee
	for name, c := range map[string]struct {
		rules          string
		trace          func(*scene) *chain.Trace
		trial, landing sandbox.Code
	}{
		"at the cap":            {tipping, func(s *scene) *chain.Trace { return s.tipped(tipAccount, mostTip, s.pay(owner, 1)) }, passes, passes},
		"above the cap":         {tipping, func(s *scene) *chain.Trace { return s.tipped(tipAccount, mostTip+1) }, overFee, overFee},
		"with no cap":           {pumpOnly, func(s *scene) *chain.Trace { return s.tipped(tipAccount, 1) }, destination, destination},
		"to another":            {tipping, func(s *scene) *chain.Trace { return s.tipped(stranger, 1) }, destination, passes},
		"a second, first":       {tipping, func(s *scene) *chain.Trace { return s.tipped(tipAccount, 1, s.pay(tipAccount, 1)) }, destination, destination},
		"a second, allowlisted": {tipping, func(s *scene) *chain.Trace { return s.tipped(friend, 1, s.pay(friend, 1)) }, destination, destination},
		"a second, last": {tipping, func(s *scene) *chain.Trace {
			return s.run(s.memo("paddock:id"), s.pay(tipAccount, 1), s.pay(tipAccount, 1))
		}, destination, destination},
		"after an agent's memo": {tipping, func(s *scene) *chain.Trace {
			return s.run(s.memo("paddock:forged"), s.pay(stranger, 1), s.memo("paddock:id"))
		}, destination, destination},
		"past the cap on the fee": {pumpOnly + `, "limits": {"maxTipLamports": 10000, "maxNetworkFeeLamports": 14999}`,
			func(s *scene) *chain.Trace { return s.tipped(tipAccount, mostTip) }, overFee, overFee},
		"named in an argument": {tipping, func(s *scene) *chain.Trace { return s.run(s.memo(string(tipAccount[:]))) }, destination, passes},
		"named by its token account": {tipping, func(s *scene) *chain.Trace {
			return s.run(s.send(s.holds(wallet, coin, 5), s.holds(friend, coin, 0), 5))
		}, destination, passes},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			trace := c.trace(newScene())
			require.Equal(t, c.trial, codeOf(workersGuard(c.rules).Judge(trace, false).Refusal))
			require.Equal(t, c.landing, codeOf(guardOf(c.rules).Judge(landed(trace), false).Refusal), "with no settings")
			require.Equal(t, c.landing, codeOf(guardOf(c.rules).WithTipAccounts(list{owner}).Judge(landed(trace), false).Refusal), "with other settings")
		})
	}
}

func TestGuard_Tip_CountsAsAFeeOnAnExit(t *testing.T) {
	t.Parallel()
	sale := func(tip uint64) *chain.Trace {
		s := newScene()
		return s.tipped(tipAccount, tip, s.sell(s.holds(wallet, coin, 100), 100, sol))
	}
	g := workersGuard(tipping)
	verdict := g.Judge(sale(2000), false)
	require.True(t, verdict.Exit)
	require.EqualValues(t, fee+2000, verdict.Worst[sandbox.SOL])
	require.EqualValues(t, fee+2000, verdict.Debits[sandbox.SOL])

	usage := sandbox.Usage{Acquired: map[string]sandbox.Amount{coin.String(): 100}}
	charges := sandbox.Charges{sandbox.MeterOutflow: fee + 2000, sandbox.MeterPriorityFees: 2000}
	require.Equal(t, charges, g.Admit(verdict, usage).Charges)
	require.Equal(t, charges, g.Settle(g.Judge(landed(sale(2000)), false), usage.Acquired))
	usage.Settled = sandbox.Charges{sandbox.MeterPriorityFees: sandbox.DefaultPriorityFeeLamports - 1999}
	require.Equal(t, sandbox.CodeLimitFee, codeOf(g.Admit(verdict, usage).Refusal))

	require.NotNil(t, g.Judge(landed(sale(2001)), false).Overrun(verdict.Worst), "a larger tip than the trial's")
	failed := landed(sale(2000))
	failed.Err = []byte(`{"InstructionError":[0,{"Custom":1}]}`)
	require.Equal(t, sandbox.Charges{sandbox.MeterOutflow: fee}, g.Settle(g.Judge(failed, false), nil), "a failure pays no tip")
}

func TestGuard_Tip_ComesOutOfTheAssertedBalance(t *testing.T) {
	t.Parallel()
	g := workersGuard(tipping)
	for asserted, want := range map[uint64]sandbox.Code{policy.ExitReserve + 1000: passes, policy.ExitReserve + 999: sandbox.CodeInsufficientFunds} {
		s := newScene()
		trace := s.tipped(tipAccount, 1000, s.buy(s.holds(wallet, coin, 0), sol, 10*sol), s.pay(wallet, asserted))
		require.Equal(t, want, codeOf(g.Admit(g.Judge(trace, false), sandbox.Usage{}).Refusal))
	}
}
