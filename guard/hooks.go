package guard

import (
	"bytes"
	"slices"

	"github.com/gagliardetto/solana-go"

	"paddock/guard/internal/replay"
	"paddock/sandbox"
)

// A transfer hook is a stranger's code in the middle of the transaction. What it does in a trial looks like the
// transaction's own doing, such as opening an account for the wallet or paying its rent, and at the landing it may do
// otherwise. So no other call may rest on an account that a hook can change.

// checkHookReach goes by the message, since a hook can be idle in the trial, or be set only afterwards.
// The owner's withdrawal pays derived addresses alone, and must not be stopped by what a hook asks for.
func checkHookReach(e *evidence) *sandbox.Refusal {
	if !e.trace.Simulated || e.guard.forOwner {
		return nil
	}
	for _, transfer := range e.Steps {
		for _, address := range hookReach(e.scene, transfer) {
			if i := slices.IndexFunc(e.Steps, func(step *replay.Step) bool { return restsOn(e.scene, step, address) }); i >= 0 {
				return refuseStep(e.scene, transfer, sandbox.CodeGuardInstructionNotAllowlisted, "The action calls %s with %s, which a transfer hook could change and %s uses.",
					describe(e.scene, transfer), address, describe(e.scene, e.Steps[i])).WithHint("Send that transfer in an action of its own.")
			}
		}
	}
	return nil
}

// hookReach lists the accounts that a hook beneath the step could change. It gets the transfer's own read-only,
// and can only add lamports to the owner's wallet.
func hookReach(s *scene, step *replay.Step) (reach []solana.PublicKey) {
	if !s.mayCallHook(step) {
		return nil
	}
	own := len(step.Op.Accounts)
	for _, address := range step.Accounts[own:] {
		if account := s.First(address); account != nil && account.Writable && address != s.guard.owner && !slices.Contains(step.Accounts[:own], address) {
			reach = append(reach, address)
		}
	}
	return reach
}

// restsOn reports whether the judgement of a top-level call may depend on the state of an account.
func restsOn(s *scene, step *replay.Step, address solana.PublicKey) bool {
	switch {
	case step.Parent != nil:
		return false
	case s.mayCallHook(step):
		return slices.Contains(step.Accounts[:len(step.Op.Accounts)], address)
	case step.CreatesAssociatedAccount():
		return step.Named("account") == address || step.Named("mint") == address
	default:
		return slices.Contains(step.Accounts, address) || bytes.Contains(step.Data, address[:])
	}
}
