package guard_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/stretchr/testify/require"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/base/lighthouse"
	"paddock/sandbox"
)

const asserted = `"assertOnChain": true, `

// amended gives the trace that a trial's amendment would have. Lighthouse borrows its memory's rent in each write.
func amended(t *testing.T, rules string, trace *chain.Trace) *chain.Trace {
	t.Helper()
	verdict := guardOf(rules).Judge(trace, false)
	require.Equal(t, sandbox.CodeGuardUnavailable, codeOf(verdict.Refusal), "%v", verdict.Refusal)
	require.NotNil(t, verdict.Amendment())
	var instructions []solana.Instruction
	for _, call := range trace.Calls {
		instructions = append(instructions, solana.NewInstruction(call.Program, nil, call.Data))
	}
	next, own, memory := *trace, trace.Calls, lighthouse.MemoryOf(wallet).Address
	next.Calls, next.Keys = nil, append(slices.Clone(trace.Keys), chain.Key{Address: lighthouse.ID}, chain.Key{Address: memory})
	for _, instruction := range verdict.Amendment()(instructions) {
		call := callOf(instruction)
		if call.Program != lighthouse.ID {
			call.Accounts, call.Inner, own = own[0].Accounts, own[0].Inner, own[1:]
		} else if call.Data[0] == 0 {
			call.Inner = []*chain.Call{newScene().create(memory, rent)}
		}
		next.Calls = append(next.Calls, call)
	}
	return &next
}

func callOf(instruction solana.Instruction) *chain.Call {
	return &chain.Call{Program: instruction.ProgramID(), Accounts: solana.AccountMetaSlice(instruction.Accounts()).GetKeys(), Data: must(instruction.Data())}
}

// requireBracket requires that the trace's assertions are the bracket's, whose bytes another test holds to the SDK.
func requireBracket(t *testing.T, trace *chain.Trace, want lighthouse.Bracket) {
	t.Helper()
	want.Wallet = wallet
	var wanted, got []*chain.Call
	for _, instruction := range slices.Concat(want.Opening(), want.Closing()) {
		wanted = append(wanted, callOf(instruction))
	}
	for _, call := range trace.Calls {
		if call.Program == lighthouse.ID {
			got = append(got, &chain.Call{Program: call.Program, Accounts: call.Accounts, Data: call.Data})
		}
	}
	require.Equal(t, wanted, got)
}

func loses(amount sandbox.Amount) sandbox.Delta { return sandbox.Change(amount, 0) }
func gains(amount sandbox.Amount) sandbox.Delta { return sandbox.Change(0, amount) }

// readOnly makes all but some accounts read-only, as the scene's made-up addresses may look derived.
func (s *scene) readOnly(but ...address) {
	for i := range s.trace.Keys {
		key := &s.trace.Keys[i]
		key.Writable = key.Writable && (key.Before > 0 || key.After > 0 || slices.Contains(but, key.Address))
	}
}

func assertedBuy() *chain.Trace {
	s := newScene()
	open := s.open(wallet, coin)
	buy := s.buy(associated(wallet, coin), sol/20, sol/10)
	s.readOnly()
	return s.run(open, buy)
}

func TestGuard_Judge_AssertionsStateTheWorstCase(t *testing.T) {
	t.Parallel()
	own, late := associated(wallet, coin), associated(wallet, usdc)
	for name, c := range map[string]struct {
		trace func(*scene) *chain.Trace
		want  lighthouse.Bracket
	}{
		"a buy loses its maximum, and the account's rent is paid outside": {
			func(*scene) *chain.Trace { return assertedBuy() },
			lighthouse.Bracket{Least: loses(sol / 10), Tokens: []lighthouse.Token{{Address: own, Least: gains(100)}}},
		},
		"rent at risk in a create gives the program no more": {
			func(s *scene) *chain.Trace {
				buy := s.buy(s.holds(wallet, coin, 0), sol/20, sol/10)
				reopen := s.reopen(wallet, coin)
				s.readOnly()
				return s.run(reopen, buy)
			},
			lighthouse.Bracket{Least: loses(sol / 10), Tokens: []lighthouse.Token{{Address: own, Least: gains(100)}}},
		},
		"an empty derived address must stay empty": {
			func(s *scene) *chain.Trace {
				buy := s.buy(s.holds(wallet, coin, 0), sol/20, sol/10)
				buy.Accounts[1] = s.fund(late, 1)
				s.readOnly()
				return s.run(buy)
			},
			lighthouse.Bracket{Least: loses(sol / 10), Tokens: []lighthouse.Token{{Address: own, Least: gains(100)}}, Unopened: list{late}},
		},
		"an account that was handed over keeps its mint and delegate": {
			func(s *scene) *chain.Trace {
				s.account(named("handed"), wallet, coin, 100).delegate = stranger
				sell := s.sell(named("handed"), 60, sol)
				s.readOnly()
				return s.run(sell)
			},
			lighthouse.Bracket{Tokens: []lighthouse.Token{{Address: named("handed"), Least: loses(60), Delegate: &stranger, Mint: coin, Program: baseline.Token}}},
		},
		"a sale gains its minimum, though no call pays it": {
			func(s *scene) *chain.Trace {
				sell := s.sell(s.holds(wallet, coin, 100), 60, sol)
				binary.LittleEndian.PutUint64(sell.Data[16:], sol/2)
				s.readOnly()
				return s.run(sell)
			},
			lighthouse.Bracket{Least: gains(sol / 2), Tokens: []lighthouse.Token{{Address: own, Least: loses(60)}}},
		},
		"baseline calls alone are enclosed whole": {
			func(s *scene) *chain.Trace {
				return s.run(s.pay(friend, sol), s.send(s.holds(wallet, coin, 100), s.holds(friend, coin, 0), 7))
			},
			lighthouse.Bracket{Least: loses(sol), Tokens: []lighthouse.Token{{Address: own, Least: loses(7)}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bare := c.trace(newScene())
			trace, g := amended(t, asserted+anyProgram, bare), guardOf(asserted+anyProgram)
			requireBracket(t, trace, c.want)
			verdict := g.Judge(trace, false)
			require.Nil(t, verdict.Refusal)
			require.Equal(t, guardOf(anyProgram).Judge(bare, false).Worst, verdict.Worst, "assertions cost nothing")
			require.Nil(t, g.Judge(landed(trace), false).Refusal)
			require.Equal(t, sandbox.CodeGuardProgramNotAllowlisted, codeOf(guardOf(anyProgram).Judge(trace, false).Refusal), "without the rule")
		})
	}
}

func TestGuard_Judge_AnyChangeToTheAssertionsIsRefused(t *testing.T) {
	t.Parallel()
	g, honest := guardOf(asserted+pumpOnly), amended(t, asserted+pumpOnly, assertedBuy())
	refuses := func(what string, calls []*chain.Call) {
		t.Helper()
		trace := *honest
		trace.Calls = calls
		require.NotNil(t, g.Judge(&trace, false).Refusal, what)
	}
	for i, call := range honest.Calls {
		if call.Program != lighthouse.ID {
			continue
		}
		with := func(changed ...*chain.Call) []*chain.Call {
			return slices.Replace(slices.Clone(honest.Calls), i, i+1, changed...)
		}
		refuses("left out", with())
		refuses("repeated", with(call, call))
		refuses("moved first", append([]*chain.Call{call}, with()...))
		for at := range call.Data {
			changed := *call
			changed.Data = slices.Clone(call.Data)
			changed.Data[at]++
			refuses("a byte changed", with(&changed))
		}
		for at := range call.Accounts {
			changed := *call
			changed.Accounts = slices.Replace(slices.Clone(call.Accounts), at, at+1, curve)
			refuses("an account changed", with(&changed))
		}
		paying := *call
		paying.Inner = []*chain.Call{newScene().pay(curve, 1)}
		refuses("Lighthouse pays someone", with(&paying))
	}
}

func TestGuard_Judge_AWithdrawalNeedsNoAssertions(t *testing.T) {
	t.Parallel()
	s := newScene()
	require.Nil(t, guardOf(asserted+pumpOnly).Judge(s.run(s.pay(owner, sol)), true).Refusal)
}
