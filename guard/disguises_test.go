package guard_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/base/jupiter"
	"paddock/internal/base/lighthouse"
	"paddock/sandbox"
)

// Hardly any pool has that mint, so an accomplice's would be the best route, and a swap into it would pass for an exit.
func TestGuard_Judge_NoRouteEndsInToken2022sWrappedSOL(t *testing.T) {
	t.Parallel()
	s := newScene()
	source, destination := s.holds(wallet, coin, 100), s.holds(wallet, baseline.WrappedSOL2022, 0)
	in, out := s.holds(curve, coin, 0), s.holds(curve, baseline.WrappedSOL2022, sol)
	s.credit(s.fund(out, rent+sol), destination, 1)
	route := s.call("Jupiter", jupiter.Direct, roles{
		"userTransferAuthority": wallet, "sourceTokenAccount": source, "destinationTokenAccount": destination, "secondDestination": jupiter.ID,
		"sourceMint": coin, "destinationMint": baseline.WrappedSOL2022, "sourceTokenProgram": baseline.Token, "destinationTokenProgram": baseline.Token,
	}, []uint64{100, 1, 0}, s.anchor(orca, "swap", s.send(source, in, 100), s.send(out, destination, 1)))
	route.Accounts = append(route.Accounts, in, out)

	verdict := guardOf(unasserted+withJupiter+`, "limits": {"perActionLamports": "1"}`).Judge(s.run(route), false)
	require.False(t, verdict.Exit)
	require.Contains(t, verdict.Refusal.Message, "Token-2022's wrapped SOL")
}

func TestGuard_Judge_AMoveWithinTheSandboxWidensNoAssertion(t *testing.T) {
	t.Parallel()
	s := newScene()
	wrapped := associated(wallet, baseline.WrappedSOL)
	roundTrip := append(append([]*chain.Call{s.open(wallet, baseline.WrappedSOL)}, s.wrap(wrapped, 9*sol)...), s.close(wrapped, wallet))
	buy := s.buy(s.holds(wallet, coin, 0), sol/20, sol/10, roundTrip...)
	buy.Accounts = append(buy.Accounts, wrapped)
	s.readOnly(wrapped)
	requireBracket(t, amended(t, asserted+pumpOnly, s.run(buy)), lighthouse.Bracket{
		Least: loses(sol / 10), Tokens: []lighthouse.Token{{Address: associated(wallet, coin), Least: gains(100)}}, Unopened: list{wrapped},
	})
}

func TestGuard_Judge_NoAssertionBoundsSOLAtAnUnopenedAddress(t *testing.T) {
	t.Parallel()
	s := newScene()
	wrapped := associated(wallet, baseline.WrappedSOL)
	prefund, buy := s.pay(wrapped, sol), s.buy(s.holds(wallet, coin, 0), sol/20, sol/10)
	buy.Accounts = append(buy.Accounts, wrapped)
	trace := s.run(prefund, buy, s.open(wallet, baseline.WrappedSOL), s.base(baseline.Token, "syncNative", list{wrapped}))
	require.Nil(t, guardOf(pumpOnly).Judge(trace, false).Refusal)
	require.Equal(t, sandbox.CodeGuardInstructionNotAllowlisted, codeOf(guardOf(asserted+pumpOnly).Judge(trace, false).Refusal))
}
