package guard_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/sandbox"
)

func TestGuard_Judge_FailedTrials(t *testing.T) {
	t.Parallel()
	const funds, failed = sandbox.CodeInsufficientFunds, sandbox.CodeTrialFailed
	const tooLow = `{"InstructionError":[0,{"Custom":1}]}`
	fails := func(err string, build func(*scene) *chain.Trace) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace {
			trace := build(s)
			trace.Err, trace.After, trace.TokensAfter = json.RawMessage(err), nil, nil
			return trace
		}
	}
	pays := func(to address) func(*scene) *chain.Trace {
		return func(s *scene) *chain.Trace { return s.run(s.pay(to, 11*sol)) }
	}
	judge(t, []row{
		{"no wallet", pumpOnly, fails(`"AccountNotFound"`, pays(owner)), funds},
		{"no fee", pumpOnly, fails(`"InsufficientFundsForFee"`, pays(owner)), funds},
		{"the wallet's rent", pumpOnly, fails(`{"InsufficientFundsForRent":{"account_index":0}}`, pays(owner)), funds},
		{"the recipient's rent", pumpOnly, fails(`{"InsufficientFundsForRent":{"account_index":1}}`, pays(owner)), failed},
		{"the amount", pumpOnly, fails(tooLow, pays(owner)), funds},
		{"the amount, to a stranger", pumpOnly, fails(tooLow, pays(stranger)), sandbox.CodeDestinationNotAllowed},
		{"the amount, beneath a program", pumpOnly, fails(tooLow, buys(11*sol, 12*sol)), funds},
		{"the program's own error for it", pumpOnly, fails(`{"InstructionError":[0,{"Custom":6041}]}`, buys(1, 1)), funds},
		{"slippage", pumpOnly, fails(`{"InstructionError":[0,{"Custom":6002}]}`, buys(1, 1)), failed},
		{"too few tokens for an exit", nothingLeft, fails(tooLow, func(s *scene) *chain.Trace { return s.run(s.sell(s.holds(wallet, coin, 1), 2, 0)) }), failed},
		{"an error of no known shape", pumpOnly, fails(`{"InstructionError":[9]}`, pays(owner)), failed},
		{"a node that is behind", pumpOnly, fails(`"BlockhashNotFound"`, pays(owner)), sandbox.CodeGuardUnavailable},
	})
}

func TestGuard_Settle_AFailedLandingCostsItsFee(t *testing.T) {
	t.Parallel()
	g, trace := guardOf(pumpOnly), landed(buys(sol, sol)(newScene()))
	trace.Err = json.RawMessage(`{"InstructionError":[0,{"Custom":6002}]}`)
	verdict := g.Judge(trace, false)
	require.Nil(t, verdict.Refusal)
	require.Empty(t, verdict.Bought)
	require.Equal(t, sandbox.Charges{sandbox.MeterOutflow: fee}, g.Settle(verdict, nil))
}
