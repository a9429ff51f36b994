package guard

import (
	"bytes"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/chain"
	"paddock/internal/base/baseline"
	"paddock/internal/base/lighthouse"
	"paddock/sandbox"
)

// Under assertOnChain, Lighthouse's calls enclose an action's, so that the chain holds a landing to the trial's worst
// case. The scene leaves those calls out. brackets.go works out from the rest what they must assert, and a trial passes
// only if it has exactly that.

func (g *Guard) asserts() bool { return assertsOnChain(g.rules) }

// withoutAssertions gives the trace less its calls of Lighthouse. One that does more than open the memory stays in,
// and is refused like a call of any unknown program.
func (g *Guard) withoutAssertions(trace *chain.Trace) *chain.Trace {
	if !g.asserts() {
		return trace
	}
	bare := *trace
	bare.Calls = slices.DeleteFunc(slices.Clone(trace.Calls), g.isAssertion)
	return &bare
}

func (g *Guard) isAssertion(call *chain.Call) bool {
	return g.asserts() && call.Program == lighthouse.ID && !slices.ContainsFunc(call.Inner, func(inner *chain.Call) bool { return !g.opensMemory(inner) })
}

func (g *Guard) opensMemory(call *chain.Call) bool {
	op, memory := baseline.ByID(baseline.System).Match(call.Data), lighthouse.MemoryOf(g.wallet).Address
	if call.Program != baseline.System || op == nil {
		return false
	}
	switch op.Name {
	case baseline.CreateAccount, baseline.Transfer:
		return slices.Equal(call.Accounts, []solana.PublicKey{g.wallet, memory})
	case baseline.Allocate, baseline.Assign:
		return slices.Equal(call.Accounts, []solana.PublicKey{memory})
	}
	return false
}

// checkMemoryUnnamed keeps the noted balances from the calls that they bound.
func checkMemoryUnnamed(e *evidence) *sandbox.Refusal {
	if !e.guard.asserts() {
		return nil
	}
	memory := lighthouse.MemoryOf(e.guard.wallet).Address
	for _, step := range e.Steps {
		if slices.Contains(step.Accounts, memory) {
			return misdirected(e.scene, step, memory, "is given the memory of the wallet's assertions,").WithHint("Leave the account out.")
		}
	}
	return nil
}

// hasBrackets reports whether the trial's calls of Lighthouse are those of the brackets, each in its place.
func hasBrackets(s *scene, brackets []bracket) bool {
	calls := s.trace.Calls[budgetCalls(s):]
	// A nil stands for one of the action's own calls.
	own := len(s.guard.withoutAssertions(s.trace).Calls) - budgetCalls(s)
	return slices.EqualFunc(enclose(make([]solana.Instruction, own), brackets), calls, func(want solana.Instruction, call *chain.Call) bool {
		if want == nil {
			return call.Program != lighthouse.ID
		}
		data, err := want.Data()
		return err == nil && call.Program == lighthouse.ID && bytes.Equal(call.Data, data) &&
			slices.EqualFunc(want.Accounts(), call.Accounts, func(meta *solana.AccountMeta, address solana.PublicKey) bool { return meta.PublicKey == address })
	})
}

// budgetCalls counts the calls that [chain.Compile] puts before an action's.
func budgetCalls(s *scene) (count int) {
	for count < len(s.trace.Calls) && s.trace.Calls[count].Program == baseline.ComputeBudget {
		count++
	}
	return count
}

// enclose puts the brackets' calls around an action's instructions.
func enclose(instructions []solana.Instruction, brackets []bracket) []solana.Instruction {
	var all []solana.Instruction
	next := 0
	for i := range brackets {
		b := &brackets[i]
		all = slices.Concat(all, instructions[next:b.from], b.Opening(), instructions[b.from:b.to], b.Closing())
		next = b.to
	}
	return append(all, instructions[next:]...)
}

// checkAssertionsRan explains a trial that failed for want of Lighthouse, or of the rent that it borrows.
func checkAssertionsRan(e *evidence) *sandbox.Refusal {
	if !slices.ContainsFunc(e.trace.Calls, e.guard.isAssertion) {
		return nil
	}
	f := failureOf(e.trace.Err)
	inLighthouse := f.call >= 0 && f.call < len(e.trace.Calls) && e.guard.isAssertion(e.trace.Calls[f.call])
	switch {
	case f.name == "ProgramAccountNotFound", f.name == "InvalidProgramForExecution", inLighthouse && bytes.Contains(e.trace.Err, []byte("UnsupportedProgramId")):
		refusal := sandbox.Refuse(sandbox.CodeTrialFailed, "The rules have assertOnChain, and the Lighthouse program, %s, is not on this chain.", lighthouse.ID)
		refusal.Program = lighthouse.ID.String()
		return refusal.WithHint("The owner can sign rules with assertOnChain set to false, or the operator can deploy Lighthouse. Withdrawals work without it.")
	case inLighthouse && f.custom != nil && *f.custom == codeBalanceTooLow:
		return sandbox.Refuse(sandbox.CodeInsufficientFunds, "The wallet has too little SOL for the rent that its assertions borrow while the action runs.").
			WithHint("%s", fundsHint(e.scene, false))
	}
	return nil
}

// ownCallIndex turns the index of one of the trace's calls into that among the action's own. It is -1 for an assertion.
func ownCallIndex(s *scene, index int) int {
	if index < 0 || index >= len(s.trace.Calls) || s.guard.isAssertion(s.trace.Calls[index]) {
		return -1
	}
	return len(slices.DeleteFunc(slices.Clone(s.trace.Calls[:index]), s.guard.isAssertion))
}
