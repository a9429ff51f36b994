package guard

import (
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/ledger"
	"paddock/internal/baseline"
	"paddock/sandbox"
)

const exitHint = "That call passes as an exit: an action that only sells tokens which the sandbox holds, with the proceeds " +
	"to the sandbox. Send the sell in an action of its own."

// hasExitShape reports whether the top-level calls only sell, with what selling needs, or only close and unwrap.
// It reads no state, so a trial and its landing agree.
func (j *judgement) hasExitShape() bool {
	if j.withdrawal {
		return false
	}
	leaves := false
	for _, step := range j.ledger.Steps {
		switch {
		case step.Parent != nil:
		case j.sells(step), step.IsToken("closeAccount") && step.Named("destination") == j.wallet:
			leaves = true
		case !j.servesExit(step):
			return false
		}
	}
	return leaves
}

func (j *judgement) isListedExit(step *ledger.Step) bool {
	f := j.frames[step.Index]
	return step.Parent == nil && f.policy != nil && slices.Contains(f.permit.exits, f.policy)
}

func (j *judgement) isExitCall(step *ledger.Step) bool { return j.exit && j.isListedExit(step) }

func (j *judgement) sells(step *ledger.Step) bool {
	return j.isListedExit(step) && j.frames[step.Index].policy.Sells != nil
}

// servesExit admits rent only for accounts that a sell uses, since no limit would stop it.
func (j *judgement) servesExit(step *ledger.Step) bool {
	switch {
	case step.Program == baseline.ComputeBudget, step.Program == baseline.Memo, step.IsToken("syncNative"):
		return true
	case step.CreatesAssociatedAccount():
		return step.Named("owner") == j.wallet && j.isUsedBySell(step.Named("account"), nil)
	case !j.isListedExit(step):
		return false
	}
	for _, ref := range j.frames[step.Index].policy.Protocol {
		if address, ok := ref.Resolve(step.Accounts, step.Data); !ok || !j.isUsedBySell(address, protocolRole) {
			return false
		}
	}
	return true
}

// isUsedBySell reports whether a sell names the address among the IDL's accounts and, unless refs is nil, in that role.
func (j *judgement) isUsedBySell(address solana.PublicKey, refs role) bool {
	return slices.ContainsFunc(j.ledger.Steps, func(step *ledger.Step) bool {
		if !j.sells(step) {
			return false
		}
		named := step.Accounts[:min(len(j.frames[step.Index].policy.Accounts), len(step.Accounts))]
		return slices.Contains(named, address) && (refs == nil || j.hasRole(step, address, refs))
	})
}

// confirmExit takes back what was allowed to an exit, if the action only looked like one.
func (j *judgement) confirmExit() *sandbox.Refusal {
	if !j.exit {
		return nil
	}
	j.exit = !slices.ContainsFunc(j.outlay.calls, func(call callOutlay) bool {
		if j.sells(call.root) {
			return !call.isSale || call.costs.total() == 0
		}
		return call.costs.total() > 0
	})
	if j.exit {
		return nil
	}
	return j.first(j.checkPrograms, j.checkInstructions)
}
